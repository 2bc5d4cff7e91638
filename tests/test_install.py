"""The package as a stranger gets it. Slow, and it needs a package index: it runs where CI is set."""

import os
import subprocess
import sys

import pytest

from pytest_gpucert.record.store import read_record
from tests.runs import ROOT

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI"), reason="installs into new venvs; set CI=1 to run it"
)


def call(*argv, cwd=None):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "PYTHON"))
    }
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, env=environment, text=True, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(tmp_path):
    """Through the sdist, as an index would build it."""
    call(sys.executable, "-m", "build", "--installer=uv", "--outdir", tmp_path / "dist", ROOT)
    return next((tmp_path / "dist").glob("*.whl"))


@pytest.mark.parametrize("source", [wheel, lambda _: f"git+file://{ROOT}"], ids=["wheel", "git"])
def test_a_new_venv_certifies_this_host_from_an_empty_folder(tmp_path, source):
    venv, empty = tmp_path / "nccl" / "venv", tmp_path / "empty"  # -k must not see that folder's name
    empty.mkdir()
    call(sys.executable, "-m", "uv", "venv", "--python", sys.executable, venv)
    call(sys.executable, "-m", "uv", "pip", "install", "--python", venv, source(tmp_path))
    call(venv / "bin/pytest", "--gpucert-baseline=host.yaml", cwd=empty)
    (folder,) = (empty / "gpucert-results").iterdir()
    record = read_record(folder)
    assert (record.verdict, record.origin) == ("PASSED", "live")
    assert "suites/test_inventory.py::test_host" in [check.id for check in record.checks]
    assert {check.tool for check in record.checks if check.check.endswith(".cpu")} == {"builtin"}
    assert call(venv / "bin/gpucert", "verify", folder, "--baseline", "host.yaml").startswith("VERIFIED")
    listed = call(
        venv / "bin/pytest", "--gpucert-baseline=host", "--co", "-q", "-k", "not (nccl or gpu)", cwd=empty
    )
    assert listed.count("suites/") == len(record.checks)
    rewritten = venv.glob("lib/*/site-packages/pytest_gpucert/**/*-pytest-*.pyc")
    assert {file.name.split(".")[0] for file in rewritten if "suites" not in file.parts} == {"__init__"}


@pytest.mark.parametrize("extra", ["cuda12", "cuda13"])
def test_the_cuda_extras_have_wheels_for_arm(extra):
    options = ("--python-platform=aarch64-manylinux_2_35", "--python-version=3.10", "--only-binary=:all:")
    pins = call(
        sys.executable, "-m", "uv", "pip", "compile", *options, "--extra", extra, ROOT / "pyproject.toml"
    )
    assert f"cupy-{extra}x==" in pins
    assert f"nvidia-nccl-cu{extra[-2:]}==" in pins
