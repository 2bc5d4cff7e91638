"""A fleet in words, for the terminal and for the page alike."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pytest_gpucert.cluster.hosts import folded
from pytest_gpucert.fleet.fleet import Fleet, FleetNode
from pytest_gpucert.fleet.outliers import FEWEST_NODES, Gap
from pytest_gpucert.fleet.versions import Skew
from pytest_gpucert.grouping import grouped
from pytest_gpucert.phrases import as_lines, counted, label, listed, paragraphs
from pytest_gpucert.reports import words
from pytest_gpucert.reports.notices import Notice, replacement
from pytest_gpucert.units import show

_WORST_FIRST = ("FAILED", "INCOMPLETE", "RUNNING", "PASSED")


def worst_first(fleet: Fleet) -> list[FleetNode]:
    return sorted(
        fleet.nodes, key=lambda node: (_WORST_FIRST.index(node.verdict), node.good, words.natural(node.host))
    )


def headline(fleet: Fleet) -> str:
    verdicts = Counter[str](node.verdict for node in fleet.nodes)
    said = [", ".join(f"{verdicts[each]:,} {each}" for each in _WORST_FIRST if each in verdicts) or "none"]
    if any(gap for node in fleet.nodes for gap in node.gaps.values()):
        said.append(counted(sum(bool(node.outliers) for node in fleet.nodes), "outlier"))
    if bad := sum(cluster.verdict != "PASSED" for cluster in fleet.clusters):
        said.append(f"{counted(bad, 'cluster run')} did not pass")
    if fleet.missing:
        said.append(f"{len(fleet.missing):,} more without a record")
    if fleet.unread:
        said.append(f"{counted(len(fleet.unread), 'folder')} not read")
    return f"{counted(len(fleet.nodes), 'node')}: {'; '.join(said)}"


def tally(nodes: Sequence[FleetNode]) -> str:
    good = sum(node.good for node in nodes)
    return ", ".join(f"{n} {what}" for n, what in ((len(nodes) - good, "to look at"), (good, "good")) if n)


def report_path(node: FleetNode, folder: Path) -> str:
    """From that folder, so that the sheet and the records can be sent on together."""
    return os.path.relpath(node.report, folder) if node.report else ""


def lag(check: str, gap: Gap) -> str:
    how = f"{abs(gap.behind):.1f}% " + ("behind" if gap.behind >= 0 else "ahead of")
    what = f"{label(gap.parts, check, gap.metric)}: {show(gap.value, gap.unit)}"
    return f"{what}, {how} the median of {show(gap.median)}"


def lags(node: FleetNode, most: int = 3) -> list[str]:
    """The worst of each component, so that a second slow GPU is not lost among the checks of the first."""
    found = sorted(node.outliers.items(), key=lambda item: -item[1].behind)
    components = grouped(found, lambda item: item[1].parts)
    lines = [
        lag(*worst) + (f"; also {listed(check for check, _ in others)}" if others else "")
        for worst, *others in components.values()
    ]
    rest = [label(parts) or "the node" for parts in components][most:]
    return [*lines[:most], *([f"and {listed(rest)}"] if rest else [])]


def judged_by(fleet: Fleet) -> list[str]:
    """What a signature accepts."""
    groups = grouped((node for node in fleet.nodes if node.level), lambda node: (node.baseline, node.level))
    return [
        f"{counted(len(nodes), 'node')} judged by {baseline} at the {level} level"
        for (baseline, level), nodes in groups.items()
    ]


def past(node: FleetNode) -> list[str]:
    failures = node.earlier_failures
    superseded = [f"{counted(failures, 'other record')} of this node FAILED."] if failures else []
    return [*map(replacement, node.replaced), *superseded]


def hosts(names: Iterable[str]) -> str:
    return listed(sorted(names, key=words.natural))


def notices(fleet: Fleet) -> Iterator[Notice]:
    """What a reader must know besides each node's verdict."""
    sections = {
        "No record": [folded(fleet.missing)] * bool(fleet.missing),
        "Not expected": [hosts(fleet.unexpected)] * bool(fleet.unexpected),
        "Not read": [each.reason for each in fleet.unread],
        "Cluster runs": [f"{each.record}: {each.verdict}: {each.summary}" for each in fleet.clusters],
        "No certificate": [
            f"{origin}: {hosts(node.host for node in nodes)}"
            for origin, nodes in grouped(fleet.nodes, lambda node: node.origin).items()
            if origin != "live"
        ],
        "Waived": _checks_on_hosts(fleet, _waived),
        "Unread": _checks_on_hosts(fleet, lambda node: listed(node.unread, 4)),
        "Repaired": [f"{node.host} {replacement(gpu)}" for node in fleet.nodes for gpu in node.replaced],
        f"Not compared, for want of {FEWEST_NODES} like nodes": _checks_on_hosts(
            fleet, lambda node: listed(node.uncompared, 4)
        ),
        "Superseded": [
            f"{counted(len(runs), f'{verdict} record')} of {hosts(run.host for run in runs)}"
            for verdict, runs in grouped(fleet.superseded, lambda run: run.verdict).items()
        ],
    }
    return (Notice(title, tuple(lines)) for title, lines in sections.items() if lines)


def _checks_on_hosts(fleet: Fleet, checks_of: Callable[[FleetNode], str]) -> list[str]:
    groups = grouped(fleet.nodes, checks_of).items()
    return [f"{checks} on {hosts(node.host for node in nodes)}" for checks, nodes in groups if checks]


def _waived(node: FleetNode) -> str:
    return listed(check for check, outcome in node.outcomes.items() if outcome == "waived")


def _differences(title: str, skews: Sequence[Skew]) -> Notice:
    lines = (
        f"{each.what} {version}: {counted(len(names), 'node')} ({hosts(names)})"
        for each in skews
        for version, names in each.versions.items()
    )
    return Notice(title, tuple(lines))


def text(fleet: Fleet) -> str:
    width = max((len(node.host) for node in fleet.nodes), default=0)
    rows = []
    for node in worst_first(fleet):
        rows.append(f"{node.host:{width}}  {node.verdict:10}  {node.summary}")
        rows += (f"{'':{width}}  {'' if n else 'outlier':10}  {line}" for n, line in enumerate(lags(node)))
    differences = (
        _differences("Hardware differences", fleet.hardware),
        _differences("Version skew", fleet.skew),
    )
    sections = [*(each for each in differences if each.lines), *notices(fleet)]
    blocks = (as_lines([each.title, *(f"  {line}" for line in each.lines)]) for each in sections)
    return paragraphs(as_lines(rows), *blocks, headline(fleet))
