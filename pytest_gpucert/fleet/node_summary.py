"""A compact summary of one node's record, whether on its own or within a cluster's."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

from pytest_gpucert.checks.cluster.scopes import NODE
from pytest_gpucert.errors import BadInput
from pytest_gpucert.fleet.node_status import NodeStatus, node_statuses
from pytest_gpucert.fleet.outliers import NodeValues, ValueReader
from pytest_gpucert.fleet.record_summary import CheckFields, FindingFields, RecordSummary, read_summary
from pytest_gpucert.fleet.versions import Versions, hardware_of, versions_of
from pytest_gpucert.grouping import grouped
from pytest_gpucert.record.schema import (
    ACCEPTED,
    WORST_FIRST,
    Coverage,
    Origin,
    Outcome,
    Replacement,
    Verdict,
)
from pytest_gpucert.record.store import EVIDENCE, REPORT, refuse_edited
from pytest_gpucert.results import Severity

Outcomes = Mapping[str, Outcome]  # the worst of each check


@dataclass(frozen=True)
class Run:
    """One certification of one node."""

    host: str
    verdict: Verdict
    summary: str
    origin: Origin
    started: datetime
    record: str  # its folder


@dataclass(frozen=True, slots=True)
class Todo:
    """A finding, as the sign-off sheet shows it."""

    severity: Severity
    where: str
    title: str
    action: str


@dataclass(frozen=True)
class NodeSummary:
    run: Run
    outcomes: Outcomes = field(default_factory=dict)  # of its own certification
    values: NodeValues = field(default_factory=lambda: NodeValues((), ()))
    versions: Versions = ()
    gpus: tuple[str, ...] = ()  # UUIDs
    serial: str | None = None
    gpu_serials: Mapping[str, str] = field(default_factory=dict)  # by slot; a UUID where it is hidden
    hardware: Versions = ()
    findings: tuple[Todo, ...] = ()
    report: str | None = None  # the path of its report.html
    groups: Outcomes = field(default_factory=dict)  # of the groups that it was in
    between: Outcomes = field(default_factory=dict)  # of all its cluster's tests between nodes
    cluster: frozenset[str] = frozenset()  # that run's hosts
    spot_check: bool = False  # inspections only, or only some GPUs
    whole: bool = True  # all of its GPUs were tested
    baseline: str = ""
    level: str = ""
    coverage: Mapping[str, Coverage] = field(default_factory=dict)  # of the checks that were not judged
    replaced: tuple[Replacement, ...] = ()
    aside: bool = False  # a later run in its folder displaced it


def of_node(summary: RecordSummary, folder: Path, reader: ValueReader) -> NodeSummary:
    if not summary.nodes:
        raise BadInput(f"{folder} was cut off before it had seen the node")
    outcomes = _worst((check.check, check.outcome) for check in summary.checks)
    if summary.verdict == "PASSED" and not (outcomes and set(outcomes.values()).issubset(ACCEPTED)):
        raise BadInput(f"{folder}: the verdict does not follow from the checks")
    refuse_edited(folder)
    node = summary.nodes[0]
    run = run_of(node.hostname, NodeStatus(summary.verdict, summary.summary), summary, folder)
    return NodeSummary(
        run,
        outcomes,
        reader.read(summary),
        versions_of(summary),
        gpus=tuple(gpu.uuid for gpu in node.gpus),
        serial=node.serial,
        gpu_serials={sys.intern(f"gpu{gpu.index}"): gpu.serial or gpu.uuid for gpu in node.gpus},
        hardware=hardware_of(node),
        findings=tuple(map(_todo, summary.findings)),
        report=_report(folder),
        spot_check=summary.level == "inspect" or bool(summary.gpus),
        whole=not summary.gpus,
        baseline=sys.intern(summary.baseline.name),
        level=summary.level,
        coverage=dict(_unjudged(summary.checks)),
        replaced=summary.replaced,
    )


def _unjudged(checks: Iterable[CheckFields]) -> Iterator[tuple[str, Coverage]]:
    for name, tests in grouped(checks, lambda check: sys.intern(check.check)).items():
        if any(test.coverage == "unread" and test.outcome in ACCEPTED for test in tests):
            yield name, "unread"
        elif all(test.coverage == "not-applicable" for test in tests):
            yield name, "not-applicable"


def of_cluster(summary: RecordSummary, folder: Path, reader: ValueReader) -> Iterator[NodeSummary]:
    refuse_edited(folder)
    own = {host: check for check in summary.checks if check.check == NODE for host in check.parts}
    shared = [check for check in summary.checks if check.check != NODE]
    between, cluster = _worst(map(_with_scope, shared)), frozenset(summary.hosts)
    groups: dict[str, list[tuple[str, Outcome]]] = {}
    for check in shared:
        for host in check.parts:
            groups.setdefault(host, []).append(_with_scope(check))
    findings = _by_host(summary.findings, {check.id for check in own.values()})
    for host, status in node_statuses(summary.hosts, summary.checks, summary.verdict).items():
        node_summary = NodeSummary(run_of(host, status, summary, folder))
        try:
            path = own_folder(own.get(host), folder)
            node_summary = replace(of_node(read_summary(path), path, reader), run=node_summary.run)
        except BadInput as problem:
            # Any other verdict has a reason already, and may never have had a record.
            if status.verdict == "PASSED":
                node_summary = NodeSummary(
                    replace(node_summary.run, verdict="INCOMPLETE", summary=str(problem))
                )
        # The node's own record names the component, where the cluster's has folded nodes together.
        more = (todo for todo, is_own in findings.get(host, ()) if not (is_own and node_summary.findings))
        yield replace(
            node_summary,
            findings=(*node_summary.findings, *more),
            report=node_summary.report or _report(folder),
            groups=_worst(groups.get(host, ())),
            between=between,
            cluster=cluster,
        )


def _by_host(findings: Iterable[FindingFields], node_tests: set[str]) -> dict[str, list[tuple[Todo, bool]]]:
    """Each with whether it comes from the nodes' own certifications."""
    found: dict[str, list[tuple[Todo, bool]]] = {}
    for finding in findings:
        entry = _todo(finding), node_tests.issuperset(finding.tests)
        for host in finding.parts:
            found.setdefault(host, []).append(entry)
    return found


def _todo(finding: FindingFields) -> Todo:
    return Todo(finding.severity, finding.where, sys.intern(finding.title), sys.intern(finding.action))


def _report(folder: Path) -> str | None:
    return str(folder / REPORT) if (folder / REPORT).is_file() else None


def _with_scope(check: CheckFields) -> tuple[str, Outcome]:
    return f"{check.check} ({check.conditions.get('scope', 'group')})", check.outcome


def own_folder(check: CheckFields | None, folder: Path) -> Path:
    if check is None or not check.evidence:
        raise BadInput(f"{folder} does not say where this node's own record is")
    return folder / EVIDENCE / check.evidence[0]


def run_of(host: str, status: NodeStatus, summary: RecordSummary, folder: Path) -> Run:
    started = summary.started.astimezone(timezone.utc)
    return Run(host, status.verdict, status.why, summary.origin, started, str(folder))


def _worst(outcomes: Iterable[tuple[str, Outcome]]) -> dict[str, Outcome]:
    found: dict[str, Outcome] = {}
    for name, outcome in outcomes:
        if found.setdefault(sys.intern(name), outcome) != outcome:
            found[name] = min(found[name], outcome, key=WORST_FIRST.index)
    return found
