"""`gpucert doctor`: what is on this node, which checks can run, and how to get what is missing."""

from collections import Counter
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from pytest_gpucert.baseline.merge import locate
from pytest_gpucert.cli.child import scratch_run
from pytest_gpucert.cli.output import AsJson, Output, SiteFile, answer
from pytest_gpucert.hardware.node import Node
from pytest_gpucert.phrases import as_lines
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import CheckRecord, Record
from pytest_gpucert.running.command import BUILTIN
from pytest_gpucert.running.runner import read_run
from pytest_gpucert.units import show_size


@dataclass(frozen=True)
class Readiness:
    check: str
    tool: str
    problem: str | None


def doctor(
    baseline: Annotated[str, typer.Option(help="The baseline to prepare for.")] = "auto",
    level: Annotated[str, typer.Option(help="The level to prepare for.")] = "standard",
    engine: Annotated[str, typer.Option(help="auto, vendor or builtin.")] = "auto",
    site: SiteFile = None,
    as_json: AsJson = False,
    output: Output = None,
) -> None:
    """Say what is on this node, which checks can run, and how to get what is missing. Loads no GPU."""
    baseline = baseline if baseline == "auto" else str(locate(baseline).absolute())
    options = (f"--gpucert-baseline={baseline}", f"--gpucert-level={level}", f"--gpucert-engine={engine}")
    with scratch_run("-p", "pytest_gpucert.plugin.rehearsal", *options, site=site) as folder:
        record = store.read_record(folder)
        rows = [_readiness(check, record.nodes[0], folder) for check in record.checks if _counts(check)]
    # One row a check: its first problem, if it has any.
    checks = list({row.check: row for row in [*rows, *reversed([r for r in rows if r.problem])]}.values())
    ready = not any(row.problem for row in checks)
    data = {"ready": ready, "baseline": record.baseline.name, "node": record.nodes[0], "checks": checks}
    answer(data, _text(record, checks), as_json, output, good=ready)


def _counts(check: CheckRecord) -> bool:
    return not check.id.startswith("suites/test_spread.py")


def _readiness(check: CheckRecord, node: Node, folder: Path) -> Readiness:
    if not check.evidence:  # an inspection, which has really been made, or a check with nothing to run on
        problems = (each.message for each in check.problems if each.severity in ("fault", "error"))
        return Readiness(check.check, "", None if check.outcome == "waived" else next(problems, None))
    run = read_run(folder / store.EVIDENCE / check.evidence[0])
    if run.ending.how in ("unavailable", "busy"):
        return Readiness(check.check, "", run.ending.reason)
    if run.command.tool != BUILTIN:
        return Readiness(check.check, run.command.argv[0], None)
    return Readiness(check.check, "built-in", _missing_extra(check.check, node) if run.command.gpus else None)


def _missing_extra(check: str, node: Node) -> str | None:
    """A newer driver runs an older CUDA, but not the other way round."""
    newest = 12 if (node.cuda or "").startswith("12.") else 13
    needs = {
        "nccl": "nvidia-nccl-cu{}",
        "gemm": "nvmath-python",
        "lu": "nvmath-python",
        "memory": "nvmath-python",
    }
    packages = ["cupy-cuda{}x", *filter(None, [needs.get(check.partition(".")[0])])]
    if check.startswith(("llm.", "mlperf.", "training.")):  # their jobs look for PyTorch themselves
        return None
    if any(all(_installed(name.format(major)) for name in packages) for major in range(12, newest + 1)):
        return None
    return f"the CUDA libraries are missing; in the project's folder, run: pip install '.[cuda{newest}]'"


def _installed(package: str) -> bool:
    return any(metadata.distributions(name=package))


def _text(record: Record, checks: list[Readiness]) -> str:
    node = record.nodes[0]
    kinds = Counter(gpu.name for gpu in node.gpus)
    driver = f"{node.driver}, CUDA {node.cuda}" if node.driver_state == "ok" else node.driver_state
    facts = {
        "node": f"{node.hostname} ({node.architecture}, Linux {node.kernel})",
        "CPU": f"{node.cpu_model or 'unknown'}; NUMA nodes: {len(node.numa_nodes)}",
        "memory": show_size(node.memory) if node.memory else "not available",
        "GPUs": ", ".join(f"{count} x {name}" for name, count in kinds.items()) or "none",
        "driver": driver,
        "baseline": f"{record.baseline.name}, {record.level} level",
    }
    lines = [f"{name:10}{value}" for name, value in facts.items()]
    groups: dict[tuple[bool, str], list[str]] = {}
    for row in checks:
        groups.setdefault((bool(row.problem), row.problem or row.tool or "inspection"), []).append(row.check)
    for (blocked, why), names in sorted(groups.items(), key=lambda group: group[0][0]):
        lines += ["", f"not ready: {why}" if blocked else f"ready ({why}):", f"  {', '.join(names)}"]
    return as_lines(lines)
