"""Combines many nodes' records: which passed, which are slower than the rest, and where they differ."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_gpucert.errors import BadInput
from pytest_gpucert.fleet.machines import histories, open_clusters, present
from pytest_gpucert.fleet.node_summary import NodeSummary, Outcomes, Run, Todo, of_cluster, of_node
from pytest_gpucert.fleet.outliers import Gap, ValueReader, gaps
from pytest_gpucert.fleet.record_summary import RecordSummary, read_summary
from pytest_gpucert.fleet.search import moved_aside, record_folders
from pytest_gpucert.fleet.versions import Skew, skews
from pytest_gpucert.phrases import names_of_host
from pytest_gpucert.record.schema import Coverage, Replacement, Verdict
from pytest_gpucert.record.store import EARLIER, RECORD


@dataclass(frozen=True)
class FleetNode(Run):
    outcomes: Outcomes
    gaps: Mapping[str, Gap | None]
    between_nodes: tuple[str, ...] = ()  # the keys of `outcomes` that are of tests between nodes
    serial: str | None = None
    gpu_serials: Mapping[str, str] = field(default_factory=dict)
    findings: Sequence[Todo] = ()
    report: str | None = None
    baseline: str = ""
    level: str = ""
    coverage: Mapping[str, Coverage] = field(default_factory=dict)  # of the checks that were not judged
    replaced: Sequence[Replacement] = ()
    earlier_failures: int = 0  # records of this machine that FAILED, and no longer count

    @property
    def unread(self) -> list[str]:
        return [check for check, coverage in self.coverage.items() if coverage == "unread"]

    @property
    def outliers(self) -> dict[str, Gap]:
        return {check: gap for check, gap in self.gaps.items() if gap and gap.outlier}

    @property
    def uncompared(self) -> list[str]:
        return [check for check, gap in self.gaps.items() if gap is None]

    @property
    def good(self) -> bool:
        return self.verdict == "PASSED" and not self.outliers


@dataclass(frozen=True)
class Cluster:
    """A fault may lie between nodes, each of which is good."""

    record: str
    verdict: Verdict
    summary: str


@dataclass(frozen=True)
class Unread:
    record: str
    reason: str


@dataclass(frozen=True)
class Fleet:
    nodes: Sequence[FleetNode]
    clusters: Sequence[
        Cluster
    ]  # those that a node's present state comes from, or whose failure is unresolved
    skew: Sequence[Skew]
    unread: Sequence[Unread]
    superseded: Sequence[Run]
    hardware: Sequence[Skew] = ()
    missing: Sequence[str] = ()  # hosts that were expected, and have no record
    unexpected: Sequence[str] = ()

    @property
    def good(self) -> bool:
        clusters_passed = all(cluster.verdict == "PASSED" for cluster in self.clusters)
        return (
            clusters_passed and not self.unread and not self.missing and all(node.good for node in self.nodes)
        )


def summarise_fleet(paths: Sequence[Path], expected: Sequence[str] = ()) -> Fleet:
    records, clusters, unread = _read(paths, ValueReader())
    if not records and not any(Path(each.record, RECORD).exists() for each in unread):
        raise BadInput(unread[0].reason)
    machines = [history for history in histories(records) if not all(each.aside for each in history)]
    counted = [present(history) for history in machines]
    superseded = [
        [node_summary.run for node_summary in history if node_summary is not own]
        for history, own in zip(machines, counted, strict=True)
    ]
    hosts = [node_summary.run.host for node_summary in counted]
    counted = list(_told_apart([_of_the_whole_node(each) for each in counted]))
    nodes = [
        FleetNode(
            **vars(node_summary.run),
            outcomes={**node_summary.outcomes, **node_summary.groups},
            gaps=own,
            between_nodes=tuple(node_summary.groups),
            serial=node_summary.serial,
            gpu_serials=node_summary.gpu_serials,
            findings=node_summary.findings,
            report=node_summary.report,
            baseline=node_summary.baseline,
            level=node_summary.level,
            coverage=node_summary.coverage,
            replaced=node_summary.replaced,
            earlier_failures=sum(run.verdict == "FAILED" for run in others),
        )
        for node_summary, own, others in zip(
            counted, gaps([node_summary.values for node_summary in counted]), superseded, strict=True
        )
    ]
    current = {node.record for node in nodes}.union(*map(open_clusters, machines))
    return Fleet(
        nodes,
        [cluster for cluster in clusters if cluster.record in current],
        skews({node_summary.run.host: node_summary.versions for node_summary in counted}),
        unread,
        [run for others in superseded for run in others],
        hardware=skews({node_summary.run.host: node_summary.hardware for node_summary in counted}),
        missing=_not_among(expected, hosts),
        unexpected=_not_among(hosts, expected) if expected else (),
    )


def _of_the_whole_node(summary: NodeSummary) -> NodeSummary:
    if summary.whole or summary.run.verdict != "PASSED":
        return summary
    return replace(summary, run=replace(summary.run, verdict="INCOMPLETE"))


def _not_among(hosts: Sequence[str], others: Sequence[str]) -> list[str]:
    whole = {other.casefold() for other in others}
    every = {name for other in others for name in names_of_host(other)}
    return [host for host in hosts if host.casefold() not in every and whole.isdisjoint(names_of_host(host))]


def _read(
    paths: Sequence[Path], reader: ValueReader
) -> tuple[list[NodeSummary], list[Cluster], list[Unread]]:
    records, clusters, unread = list[NodeSummary](), [], []

    def take(folder: Path, newest: RecordSummary | None = None) -> RecordSummary | None:
        """`newest` is the record that displaced this one."""
        try:
            if not newest and folder.name.startswith(EARLIER):
                raise BadInput(
                    f"{folder} was moved aside by a later run, and is not the node's present state"
                )
            if newest and not (folder / RECORD).exists():
                return None
            summary = read_summary(folder)
            if newest and not _bears_on(newest, summary):
                return None
            own = of_cluster(summary, folder, reader) if summary.hosts else [of_node(summary, folder, reader)]
            records.extend([replace(each, aside=bool(newest)) for each in own])
        except (BadInput, OSError) as problem:
            unread.append(Unread(str(folder), str(problem)))
            return None
        if summary.hosts:
            clusters.append(Cluster(str(folder), summary.verdict, summary.summary))
        return summary

    for folder in record_folders(paths):
        # Running again into the same folder must hide no more than running into another.
        if newest := take(folder):
            for earlier in moved_aside(folder):
                take(earlier, newest)
    return records, clusters, unread


def _bears_on(newest: RecordSummary, earlier: RecordSummary) -> bool:
    """Not a killed run that found nothing, what was replayed in place, or a cluster of other nodes."""
    failed = any(check.outcome == "failed" for check in earlier.checks)
    if not earlier.nodes or (earlier.verdict == "RUNNING" and not failed):
        return False
    alike = earlier.origin == newest.origin and set(earlier.hosts) <= set(newest.hosts)
    return alike and earlier.started < newest.started


def _told_apart(machines: Sequence[NodeSummary]) -> Iterator[NodeSummary]:
    """Add the record's folder to the name of machines that share a host name."""
    names = Counter(node_summary.run.host for node_summary in machines)
    top = (
        os.path.commonpath([Path(node_summary.run.record).absolute() for node_summary in machines])
        if machines
        else ""
    )
    for node_summary in machines:
        if names[node_summary.run.host] > 1:
            name = f"{node_summary.run.host} ({os.path.relpath(node_summary.run.record, top)})"
            node_summary = replace(node_summary, run=replace(node_summary.run, host=name))
        yield node_summary
