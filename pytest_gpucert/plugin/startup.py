"""From the options to a running certification, in the controller and in each worker."""

import ctypes
import os
import pickle
import signal
import sys
import tempfile
import traceback
from argparse import Namespace
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.files.shipped import SUITES
from pytest_gpucert.files.text import new_folder, printable, user_path
from pytest_gpucert.judging.verdict import EXIT_INCOMPLETE, EXIT_INTERRUPTED
from pytest_gpucert.plugin import fixtures
from pytest_gpucert.plugin.certification import Certification, prepare, runner_for
from pytest_gpucert.plugin.collection import Collection
from pytest_gpucert.plugin.options import Options, read_options, split_arguments
from pytest_gpucert.plugin.outcomes import Outcomes
from pytest_gpucert.plugin.outputs import Outputs, withdraw
from pytest_gpucert.plugin.recorder import Recorder
from pytest_gpucert.plugin.signals import Signals
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import Record
from pytest_gpucert.running.fork_server import ForkServer
from pytest_gpucert.running.process import Executor
from pytest_gpucert.site.schema import read_site

# The project's tests put a simulated machine here. Its records say so, and never verify.
EXECUTOR = pytest.StashKey[Executor]()

_CONTROLLER = "GPUCERT_CONTROLLER"
_PR_SET_PDEATHSIG = 1


def activate(config: pytest.Config, parser: pytest.Parser, signals: Signals, held: ExitStack) -> None:
    """What is put on `held` is let go once the record is closed."""
    given, typed = config.known_args_namespace, _typed(config, parser)
    outputs = None
    with _usage_errors():
        if controller := os.environ.pop(_CONTROLLER, None):
            _end_with(int(controller))
        elif not _only_lists(typed):
            outputs = _claim_named_outputs(given, held)
            if _only_lists(given):
                raise BadInput(
                    "addopts or PYTEST_ADDOPTS has an option such as --collect-only, so no check would run"
                )
        if not (split_arguments(given.file_or_dir)[0] or _site_has_tests(given)):
            given.confcutdir = str(SUITES)  # ignore any conftest.py above the suites
    config.pluginmanager.register(signals, "gpucert-signals")
    config.pluginmanager.register(Startup(typed, outputs, signals, held), "gpucert-startup")


def clear_old_output(config: pytest.Config, parser: pytest.Parser) -> None:
    """For a run that never got as far as `activate`. Its own error is the one to show."""
    with suppress(pytest.UsageError, BadInput, OSError), ExitStack() as held:
        typed = _typed(config, parser)
        if not _only_lists(typed):
            _claim_named_outputs(typed, held)


class Startup:
    def __init__(self, typed: Namespace, outputs: Outputs | None, signals: Signals, held: ExitStack) -> None:
        self.typed, self.outputs, self.signals, self.held = typed, outputs, signals, held
        self.certification: Certification | None = None
        self.recorder: Recorder | None = None
        self.fork_server = ForkServer()
        held.callback(self.fork_server.close)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_cmdline_main")
    def pytest_cmdline_main_to_its_end(self) -> Generator[None, int, int]:
        """pytest finishes only a session that has started. However it ends, the record is closed."""
        self.held = self.held.pop_all()  # pytest's own clean-up comes too early
        with self.held:
            try:
                try:
                    code = yield
                finally:
                    self.signals.ignore()
            except pytest.UsageError:
                raise
            except KeyboardInterrupt:
                code = EXIT_INTERRUPTED
            except Exception:  # noqa: BLE001 - Python would exit 1, which means FAILED
                if not self.signals.received:
                    traceback.print_exc()
                code = pytest.ExitCode.INTERNAL_ERROR
            return self._close(self.outputs, code) if self.outputs and not self.outputs.closed else code

    def _close(self, outputs: Outputs, code: int) -> int:
        if self.recorder:
            return self.recorder.close(code)
        interrupted = self.signals.received or code == EXIT_INTERRUPTED
        why = "interrupted before the first test" if interrupted else "pytest ended before the first test"
        if outputs.running and not outputs.in_place:
            now = datetime.now(timezone.utc)
            try:
                outputs.close(replace(outputs.running, verdict="INCOMPLETE", summary=why, finished=now))
            except OSError as problem:
                why = f"the record could not be written: {problem}"
        sys.stderr.write(f"INCOMPLETE: {printable(why)}\n")
        if interrupted:
            return EXIT_INTERRUPTED
        return code if code == pytest.ExitCode.INTERNAL_ERROR else EXIT_INCOMPLETE

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        if hasattr(config, "workerinput"):
            self.certification = pickle.loads(config.workerinput["gpucert"])
        elif not (config.option.help or config.option.version):
            with _usage_errors():
                self._prepare(config)
        # We write JUnit from the record, and --lf must not keep pytest from collecting the rest.
        config.option.xmlpath, config.option.lf = None, False

    def _prepare(self, config: pytest.Config) -> None:
        options = self._following_the_move(read_options(config.option, self.typed))
        prepare = _preparation(options)
        if _only_lists(config.option):
            scratch = self.held.enter_context(tempfile.TemporaryDirectory())
            self.signals.allow()
            self.certification = prepare(options, Path(scratch), _executor(config), lambda _: None)
            return
        outputs = self.outputs = self.outputs or _claim(
            _fresh_folder(), config.option, self.held, is_new=True
        )

        def announce(record: Record) -> None:
            outputs.announce(record)
            self.signals.allow()

        if not (options.replay or options.hosts or _executor(config) or options.level == "inspect"):
            self.fork_server.start({})  # it imports while the snapshot is taken
        self.certification = prepare(options, outputs.folder, _executor(config), announce)
        self.signals.defer()
        outputs.announce(self.certification.record)
        # pytest-html would write a green page before the record. We take the page, and write it in its turn.
        config.option.htmlpath, config.option.self_contained_html = os.devnull, True
        if config.pluginmanager.hasplugin("xdist"):
            _choose_workers(config.option, self.certification.record)

    def _following_the_move(self, options: Options) -> Options:
        """A record can be amended or replayed in place: it has just been moved aside."""
        if not (self.outputs and self.outputs.in_place and (aside := self.outputs.aside)):
            return options
        return replace(options, replay=options.replay and aside, amend=options.amend and aside)

    def pytest_configure(self, config: pytest.Config) -> None:
        if (certification := self.certification) is None:
            return
        now, recorder = certification, Recorder
        if now.record.hosts:
            from pytest_gpucert.plugin.cluster import ClusterCollection, ClusterRecorder

            recorder = ClusterRecorder
            config.pluginmanager.register(ClusterCollection(now, config), "gpucert-collection")
        else:
            executor = _executor(config) or self._real_executor(now, config)
            config.stash[fixtures.CERTIFICATION] = now
            config.stash[fixtures.RUNNER] = runner_for(now.options, now.folder, now.site, executor)
            config.stash[fixtures.COLLECTION] = collection = Collection(now, config)
            config.pluginmanager.register(collection, "gpucert-collection")
            config.pluginmanager.register(fixtures, "gpucert-fixtures")
        config.pluginmanager.register(Outcomes(certification), "gpucert-outcomes")
        if self.outputs:
            self.recorder = recorder(certification, self.outputs, self.signals, config)
            config.pluginmanager.register(self.recorder, "gpucert-recorder")

    def _real_executor(self, now: Certification, config: pytest.Config) -> Executor:
        checks = (now.baseline.checks[name].check for name in now.required)
        loads_gpus = now.node.gpus and any(check.uses_gpus and not check.inspects for check in checks)
        if loads_gpus and not (now.options.replay or _only_lists(config.option)):
            self.fork_server.start(now.site.environment)
            with suppress(AttributeError, OSError):  # pytest's cache is turned off, or cannot be written
                self.fork_server.kernel_cache = config.cache.mkdir("gpucert-kernels")
        return self.fork_server

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.fork_server.stop()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        self.fork_server.close()  # each worker has its own
        os.environ[_CONTROLLER] = str(os.getpid())
        self.held.callback(os.environ.pop, _CONTROLLER, None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["gpucert"] = pickle.dumps(self.certification)


def _typed(config: pytest.Config, parser: pytest.Parser) -> Namespace:
    """The command line alone, without `addopts`."""
    return parser.parse_known_args([str(argument) for argument in config.invocation_params.args])


def _site_has_tests(given: Namespace) -> bool:
    file = user_path(given.gpucert_site or "")
    return file.is_file() and bool(read_site(file).tests)  # a pipe can be read only once


def _end_with(controller: int) -> None:
    """A worker must not outlive a controller that was killed, even while the worker was starting."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != controller:
        os._exit(EXIT_INTERRUPTED)


def _claim_named_outputs(given: Namespace, held: ExitStack) -> Outputs | None:
    if given.gpucert_out:
        folder = user_path(given.gpucert_out)
        return _claim(folder, given, held, is_new=not os.path.lexists(folder))
    for copy in _copies(given).values():
        withdraw(copy)
    return None


def _claim(folder: Path, given: Namespace, held: ExitStack, is_new: bool) -> Outputs:
    source = given.gpucert_replay or given.gpucert_amend
    in_place = bool(source) and os.path.realpath(store.folder_of(user_path(source))) == os.path.realpath(
        folder
    )
    outputs = Outputs(folder.absolute(), _copies(given), in_place, is_new)
    held.callback(outputs.release)
    outputs.clear()
    return outputs


def _preparation(
    options: Options,
) -> Callable[[Options, Path, Executor | None, Callable[[Record], None]], Certification]:
    """One node's run loads nothing of a cluster's."""
    if options.hosts is None and not (options.earlier and options.earlier.hosts):
        return prepare
    from pytest_gpucert.plugin.cluster import prepare_cluster

    return prepare_cluster


def _choose_workers(option: Namespace, record: Record) -> None:
    if record.hosts:  # its tests share one ClusterRun, which has its own threads
        option.numprocesses = 0
        return
    gpus = len(record.nodes[0].only(record.gpus).gpus)
    measures = record.origin != "replay" and record.level != "inspect"
    if option.numprocesses is None and gpus > 1 and measures and not option.usepdb:
        option.numprocesses = gpus
    if option.numprocesses:
        option.dist = "load"


def _fresh_folder() -> Path:
    return new_folder(Path("gpucert-results"), store.stamp(datetime.now()))


def _copies(option: Namespace) -> dict[str, Path]:
    given = {store.JUNIT: getattr(option, "xmlpath", None), store.REPORT: getattr(option, "htmlpath", None)}
    return {name: user_path(os.path.expandvars(path)).absolute() for name, path in given.items() if path}


def _only_lists(option: Namespace) -> bool:
    flags = ("collectonly", "help", "version", "showfixtures", "show_fixtures_per_test", "markers")
    return any(getattr(option, flag, False) for flag in flags)


def _executor(config: pytest.Config) -> Executor | None:
    return config.stash.get(EXECUTOR, None)


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except (BadInput, OSError) as problem:
        raise pytest.UsageError(printable(str(problem))) from None
