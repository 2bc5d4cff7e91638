"""Real servers and probes, over a `cupy` that only notes who imported it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from pytest_gpucert.hardware import telemetry
from pytest_gpucert.running.command import KERNEL_CACHE, Command, Evidence
from pytest_gpucert.running.exit_status import explain
from pytest_gpucert.running.fork_server import ForkServer
from tests.processes import eventually, hanging, is_alive, pids_in

CUPY = "import os; IMPORTER = os.getpid(); STATE = []"
DRIVER = r"""
#include <stdlib.h>
int cuInit(int flags) { return system("sleep 0.2; echo $PPID >> $HOLDERS"); }
"""
PROBE = """
import json, os, sys, cupy
exec(sys.argv[1])
seen = {"importer": cupy.IMPORTER, "pid": os.getpid(), "state": cupy.STATE, "stdin": sys.stdin.read()}
print(json.dumps({**seen, "folder": os.getcwd(), "environment": dict(os.environ)}))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    (folder / "cupy.py").write_text(CUPY)
    (folder / "a_probe.py").write_text(PROBE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield {"PYTHONPATH": str(folder)}


@pytest.fixture(scope="module")
def shared_server(site):
    server = ForkServer()
    yield server
    server.close()


@pytest.fixture
def server(shared_server, site):
    shared_server.start(site)
    return shared_server


@pytest.fixture
def run(server, site, tmp_path):
    def run(code="", **changes):
        argv = (sys.executable, "-m", "a_probe", code)
        command = replace(
            Command("probe", "builtin", argv, 60, gpus=("GPU-0",), needs_cuda_extra=True), **changes
        )
        return Evidence(tmp_path, command, server(command, tmp_path, site))

    return run


def seen(evidence):
    assert explain(evidence) is None
    return json.loads(next(evidence.lines()))


def test_each_probe_is_a_monitored_process_of_its_own_with_the_imports_done(run, server, tmp_path):
    server.kernel_cache = tmp_path / "kernels"
    first = seen(run("cupy.STATE.append(1)", env={"OWN": "own"}))
    second = seen(run(gpus=("GPU-1",)))
    assert first["importer"] == second["importer"] not in (first["pid"], second["pid"])
    assert (first["state"], second["state"]) == ([1], [])
    assert [each["environment"].get("OWN") for each in (first, second)] == ["own", None]
    assert [each["environment"]["CUDA_VISIBLE_DEVICES"] for each in (first, second)] == ["GPU-0", "GPU-1"]
    assert first["environment"][KERNEL_CACHE] == str(tmp_path / "kernels")
    assert (first["folder"], first["stdin"]) == (str(tmp_path), "")
    assert json.loads((tmp_path / telemetry.FILE).read_text().splitlines()[-1])["closing"]


def test_any_other_command_starts_afresh(run):
    found = seen(run(gpus=(), needs_cuda_extra=False))
    assert found["importer"] == found["pid"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sys.exit(3)", "exited with code 3"),
        ("raise ValueError('no device')", "exited with code 1: ValueError: no device"),
        ("os.kill(os.getpid(), 11)", "was killed by SIGSEGV"),
    ],
)
def test_a_bad_ending_is_told_and_costs_the_next_probe_nothing(run, code, message):
    assert message in explain(run(code)).message
    found = seen(run())
    assert found["importer"] != found["pid"]


def test_a_probe_can_start_itself_again(run):
    found = seen(run("os.execv(sys.executable, [*sys.orig_argv[:-1], ''])"))
    assert found["importer"] == found["pid"]


def test_a_deadline_ends_the_whole_tree(run, tmp_path):
    seen(run())
    assert explain(run(f"os.system({hanging(tmp_path / 'pids')!r})", deadline=2)).cause == "timed-out"
    assert not any(map(is_alive, pids_in(tmp_path / "pids")))


def test_probes_still_run_once_the_server_has_died(run):
    os.kill(importer := seen(run())["importer"], signal.SIGKILL)
    assert eventually(lambda: not is_alive(importer))
    found = seen(run())
    assert found["importer"] == found["pid"]


def test_closing_ends_the_server(run, server):
    importer = seen(run())["importer"]
    server.close()
    assert not is_alive(importer)


def test_a_stopped_server_ends_by_itself_and_probes_still_run(run, server):
    importer = seen(run())["importer"]
    server.stop()
    assert eventually(lambda: not is_alive(importer))
    found = seen(run())
    assert found["importer"] == found["pid"]


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_the_driver_is_open_before_the_first_probe_of_a_gpu_and_until_the_end(run, server, site, tmp_path):
    build = ["gcc", "-xc", "-shared", "-fPIC", "-o", tmp_path / "libcuda.so.1", "-"]
    subprocess.run(build, input=DRIVER, text=True, check=True)
    holders = tmp_path / "holders"
    server.start({**site, "LD_LIBRARY_PATH": str(tmp_path)})
    look = f"cupy.STATE += open({str(holders)!r}).read().split()"
    found = [seen(run(look, gpus=(gpu,), env={"HOLDERS": str(holders)}))["state"] for gpu in "aab"]
    assert list(map(len, found)) == [1, 1, 2]
    assert all(map(is_alive, found[-1]))
    server.close()
    assert not any(map(is_alive, found[-1]))


def test_nothing_outlives_a_run_that_is_killed(site, tmp_path):
    pids = tmp_path / "pids"
    code = f"open('server', 'w').write(str(cupy.IMPORTER)); os.system({hanging(pids)!r})"
    script = f"""
import pathlib, sys
from pytest_gpucert.running.fork_server import Command, ForkServer
(server := ForkServer()).start({{}})
argv = (sys.executable, "-m", "a_probe", {code!r})
server(Command("probe", "builtin", argv, 60, gpus=("GPU-0",), needs_cuda_extra=True), pathlib.Path(), {{}})
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, **site}
    ) as pytest_:
        try:
            pids_in(pids)
        finally:
            pytest_.kill()
    everyone = [*pids_in(pids), int((tmp_path / "server").read_text())]
    assert eventually(lambda: not any(map(is_alive, everyone)))
