"""All that imports pytest. Until one of its options is given, the plugin does nothing and loads nothing."""

import argparse
import gc
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec, PathFinder

import pytest

_OPTIONS = {
    "baseline": ("X", "certify this node against a baseline: a path, a shipped name, or auto"),
    "level": ("LEVEL", "inspect (no load), quick, standard (default) or full"),
    "out": ("DIR", "where the record goes (default: a new folder under gpucert-results/)"),
    "engine": ("ENGINE", "auto (default: the vendor's tool if it is found), vendor or builtin"),
    "site": ("FILE", "tool paths, containers, launcher, models and environment"),
    "replay": ("DIR", "judge a record's evidence again, with no hardware"),
    "amend": ("DIR", "fold this run into a copy of an earlier record of this node or cluster"),
    "burn-in": ("DURATION", "also hold a sustained load for this long, such as 2h"),
    "gpus": ("GPUS", "test only these GPUs: indices like 0,3, UUIDs, or visible"),
    "hosts": ("HOSTS", "certify a cluster: a list like gpu[01-32], a hostfile, slurm or kubernetes"),
}


_ACTIVE = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("gpucert", "GPU node certification")
    for name, (metavar, text) in _OPTIONS.items():
        group.addoption(f"--gpucert-{name}", metavar=metavar, help=text)
    # Private: the release under which `verify` and a cluster's replay have evidence replayed.
    group.addoption("--gpucert-as-of", help=argparse.SUPPRESS)
    # Private: `verify` and `doctor` take a site file, and must not run the tests that it lists.
    group.addoption("--gpucert-shipped-only", action="store_true", help=argparse.SUPPRESS)
    if config := pluginmanager.getplugin("pytestconfig"):
        config.add_cleanup(lambda: _after_a_failed_start(config, parser))


@pytest.hookimpl(wrapper=True, tryfirst=True)  # a wrapper, to come before pytest's capture
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser
) -> Generator[None, object, object]:
    given = vars(early_config.known_args_namespace)
    if any(given[f"gpucert_{name}".replace("-", "_")] is not None for name in _OPTIONS):
        _activate(early_config, parser)
    return (yield)


class _PlainImports:
    """pytest rewrites each module of an installed plugin: for a second of every run, in a read-only venv."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_gpucert.") else None


def _activate(config: pytest.Config, parser: pytest.Parser) -> None:
    sys.meta_path.insert(0, _PlainImports)
    config.add_cleanup(lambda: sys.meta_path.remove(_PlainImports))
    from pytest_gpucert.plugin.signals import Signals
    from pytest_gpucert.plugin.streams import protect_streams

    config.stash[_ACTIVE] = True
    held, signals = ExitStack(), Signals()
    config.add_cleanup(held.close)
    held.enter_context(signals.handled())
    protect_streams(lambda: signals.received)
    # What is imported stays to the end, and searching it for garbage costs a fifth of the start-up.
    gc.disable()
    from pytest_gpucert.plugin.startup import activate

    gc.freeze()
    gc.enable()
    activate(config, parser, signals, held)


def _after_a_failed_start(config: pytest.Config, parser: pytest.Parser) -> None:
    """A plugin that loads after this one can stop pytest before it has read our options."""
    typed = map(str, config.invocation_params.args)
    if _ACTIVE not in config.stash and any(word.startswith("--gpucert-out") for word in typed):
        from pytest_gpucert.plugin.startup import clear_old_output

        clear_old_output(config, parser)
