"""Records made by hand, for the corners that a simulated run does not reach."""

import json
from datetime import date, datetime, timedelta, timezone

from pytest_gpucert.hardware.node import Gpu, Nic, Node, NumaNode
from pytest_gpucert.record.schema import (
    AppliedLimit,
    BaselineRecord,
    CheckRecord,
    Finding,
    Judged,
    Record,
    Waived,
)
from pytest_gpucert.results import Measurement, fault

START = datetime(2026, 3, 4, 5, 6, tzinfo=timezone.utc)

# Markup of HTML, XML, rich and the terminal. All of it is inert.
MARKUP = "<u id='injected'>\"]]>&amp;[bold red]x[/]:smile:\x1b[31m\x00"
SPELT_OUT = "<u id='injected'>\"]]>&amp;[bold red]x[/]:smile:\\x1b[31m\\x00"


def node(gpus=4, hostname="tray-07", name="NVIDIA GB200"):
    return Node(
        hostname,
        "aarch64",
        "6.8.0",
        driver_state="ok",
        driver="580.95.05",
        gpus=tuple(
            Gpu(n, f"GPU-{n:08}", name, f"00{n}8:01:00.0", "10de:2941", f"16500{n}", numa_node=2 * n // gpus)
            for n in range(gpus)
        ),
        numa_nodes=tuple(NumaNode(n, (n,), (n,), 2**38) for n in range(2)),
        nics=(Nic("mlx5_0", numa_node=0),),
    )


def judged(value, minimum=68.9, metric="rate", unit="TFLOP/s", peak=80.0, **limit):
    applied = AppliedLimit(f"minimum {minimum}", min=minimum, **limit)
    return Judged(metric, value, unit, {}, applied, peak, "ok" if value >= minimum else "bad")


def check(name, *parts, measured=None, **fields):
    bad = measured is not None and measured.status == "bad"
    defaults = {
        "id": f"suites/test_{name.split('.')[0]}.py::test_it[{'-'.join([*parts, name.split('.')[-1]])}]",
        "outcome": "failed" if bad else "passed",
        "message": f"{'-'.join(parts)} {name}: {'too slow' if bad else 'fine'}",
        "measurements": (measured,) if measured else (),
        "problems": (fault("slow", "too slow"),) if bad else (),
    }
    return CheckRecord(check=name, parts=parts, **defaults | fields)


def gemms(*rates):
    return tuple(check("gemm.fp32", f"gpu{n}", measured=judged(rate)) for n, rate in enumerate(rates))


def waived(reason="RMA 1234 open"):
    waiver = Waived("GPU-00000003", reason, date(2027, 1, 31))
    return check("gemm.fp64", "gpu3", measured=judged(40), outcome="waived", waiver=waiver)


def finding(test, **fields):
    defaults = {
        "severity": "fault",
        "cause": "slow",
        "title": "Slower than the baseline",
        "parts": test.parts,
        "where": f"{'-'.join(test.parts)} (serial 165003)",
        "evidence": (test.message,),
        "action": "Check its cooling.",
        "retest": "pytest --gpucert-baseline=gb200.yaml -k gpu3",
        "tests": (test.id,),
    }
    return Finding(**defaults | fields)


def record(*checks, **fields):
    failed = [test for test in checks if test.outcome == "failed"]
    defaults = {
        "format": 1,
        "verdict": "FAILED" if failed else "PASSED",
        "summary": f"{len(failed)} of {len(checks)} checks failed",
        "level": "standard",
        "origin": "live",
        "version": "0.1.0",
        "started": START,
        "finished": START + timedelta(seconds=200),
        "baseline": BaselineRecord("gb200.yaml", "5f" * 32, {"node": {"gpu": "gb200"}}),
        "nodes": (node(),),
        "checks": checks,
        "findings": tuple(map(finding, failed)),
    }
    return Record(**defaults | fields)


def running():
    return record(verdict="RUNNING", summary="the run has not finished", nodes=(), finished=None)


def write_evidence(folder, name, stdout="", argv=("tool", "--flag"), ending=None):
    place = folder / "evidence" / name
    place.mkdir(parents=True)
    command = {"name": name, "tool": "", "argv": argv, "deadline": 9, "env": {"NCCL_DEBUG": "INFO"}}
    run = {"question": {"check": name}, "command": command, "started": START.isoformat()}
    (place / "run.json").write_text(json.dumps(run | {"ending": ending or {"how": "exited"}}))
    (place / "stdout.txt").write_text(stdout)
    (place / "stderr.txt").write_text("")


def marked_up(folder):
    """A record with markup wherever text comes from hardware, tools or users."""
    write_evidence(folder, "gemm", stdout=f"output {MARKUP}", argv=("tool", f"argument {MARKUP}"))
    slow = check(
        "gemm.fp32",
        "gpu0",
        id=f"suites/test_gemm.py::test_gemm[{MARKUP}]",
        measured=judged(10, source=f"source {MARKUP}"),
        message=f"message {MARKUP}",
        problems=(fault("slow", f"problem {MARKUP}"),),
        conditions={"library": MARKUP},
        curve=(Measurement("rate", 1, "TFLOP/s", {"size": 8, "kind": MARKUP}),),
        evidence=("gemm",),
    )
    return record(
        slow,
        waived(f"reason {MARKUP}"),
        nodes=(node(hostname=f"host {MARKUP}", name=f"name {MARKUP}"),),
        baseline=BaselineRecord(f"baseline {MARKUP}", "", {}),
        summary=f"summary {MARKUP}",
        environment={"NCCL_X": f"variable {MARKUP}"},
    )
