"""Many nodes' records as one: who passed, who lags behind the rest, and where versions differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pytest_gpucert.baseline.check import Check
from pytest_gpucert.errors import BadInput
from pytest_gpucert.fleet.summary.brief import EARLIER, read_brief, record_folders
from pytest_gpucert.fleet.summary.node import Kept, Run, of_cluster, of_node
from pytest_gpucert.fleet.summary.outliers import FigureReader, Gap, gaps
from pytest_gpucert.fleet.summary.versions import Skew, skews
from pytest_gpucert.record.schema import Outcome, Verdict
from pytest_gpucert.record.store import RECORD


@dataclass(frozen=True)
class FleetNode(Run):
    outcomes: Mapping[str, Outcome]  # the worst of each check
    gaps: Mapping[str, Gap | None]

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
    clusters: Sequence[Cluster]  # those that some node's present state comes from
    skew: Sequence[Skew]
    unread: Sequence[Unread]
    superseded: Sequence[Run]

    @property
    def good(self) -> bool:
        clusters_passed = all(cluster.verdict == "PASSED" for cluster in self.clusters)
        return clusters_passed and not self.unread and all(node.good for node in self.nodes)


def summarise_fleet(paths: Sequence[Path], known: Mapping[str, Check]) -> Fleet:
    reader = FigureReader(known)
    present: dict[str, Kept] = {}
    clusters, unread, superseded = [], [], []
    for folder in record_folders(paths):
        try:
            if folder.name.startswith(EARLIER):
                raise BadInput(
                    f"{folder} was moved aside by a later run, and is not the node's present state"
                )
            brief = read_brief(folder)
            found = (
                list(of_cluster(brief, folder, reader)) if brief.hosts else [of_node(brief, folder, reader)]
            )
        except (BadInput, OSError) as problem:
            unread.append(Unread(str(folder), str(problem)))
            continue
        if brief.hosts:
            clusters.append(Cluster(str(folder), brief.verdict, brief.summary))
        for kept in found:
            if other := present.get(kept.run.host):
                older, kept = sorted((other, kept), key=_precedence)
                superseded.append(older.run)
            present[kept.run.host] = kept
    if not present and not any(Path(each.record, RECORD).exists() for each in unread):
        raise BadInput(unread[0].reason)
    nodes = [
        FleetNode(**vars(kept.run), outcomes=kept.outcomes, gaps=own)
        for kept, own in zip(present.values(), gaps([kept.figures for kept in present.values()]), strict=True)
    ]
    outdated = {run.record for run in superseded} - {node.record for node in nodes}
    return Fleet(
        nodes,
        [cluster for cluster in clusters if cluster.record not in outdated],
        skews({host: kept.versions for host, kept in present.items()}),
        unread,
        superseded,
    )


def _precedence(kept: Kept) -> tuple[bool, datetime, bool]:
    """A replay is dated when it was judged, not when it was measured. Of two as new, the worse counts."""
    return kept.run.origin == "live", kept.run.started, kept.run.verdict != "PASSED"
