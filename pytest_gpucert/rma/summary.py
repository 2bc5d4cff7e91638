"""A return's summary. It fits one printed page, so what is long is cut here and is whole in fault.json."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple, TypeVar

from markupsafe import Markup

from pytest_gpucert.baseline.check import family_of
from pytest_gpucert.grouping import grouped
from pytest_gpucert.judging.outcome import Test
from pytest_gpucert.phrases import counted, label, listed
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import CheckRecord, Finding, Judged
from pytest_gpucert.reports import words
from pytest_gpucert.reports.html import templates
from pytest_gpucert.rma.bug_report import BugReport
from pytest_gpucert.rma.claims import Claim, fault_causes
from pytest_gpucert.rma.components import Component, whole

T = TypeVar("T")


class Fault(NamedTuple):
    finding: Finding
    lines: Sequence[str]  # of its evidence
    has_more: bool


class Value(NamedTuple):
    what: str
    measured: str
    limit: str
    others: str  # the median of those of its kind that passed


def title(claim: Claim) -> str:
    names = _names(claim.components)
    if claim.components[0].kind == "node" or len(claim.nodes) != 1:
        return names
    host = claim.nodes[0].hostname
    if claim.components[1:] and all(each.cause == "wrong-version" for each in claim.findings):
        has_software = any(each.name in ("driver", "kernel") for each in claim.components)
        return f"{'Version' if has_software else 'Firmware'} mismatch in {host}: {names}"
    return f"{names} of {host}"


def _names(components: Sequence[Component]) -> str:
    """`gpu3`; `gpu0-gpu1` for a pair; else as in `BMC firmware, 8 GPUs`."""
    kinds = grouped(components, lambda each: each.kind)
    if len(components) == 2 and list(kinds) in (["GPU"], ["node"]):
        return label([each.name for each in components])
    return ", ".join(
        counted(len(same), kind) if kind and same[2:] else listed((each.name for each in same), 3)
        for kind, same in kinds.items()
    )


def page(claim: Claim, bug_report: BugReport) -> str:
    context = {
        "claim": claim,
        "record": claim.record,
        "title": title(claim),
        "node": claim.nodes[0] if len(claim.nodes) == 1 else None,
        "whole": whole,
        "faults": faults(claim),
        "values": list(values(claim)),
        "bug_report": bug_report,
        "fingerprint": store.stored_fingerprint(claim.folder),
    }
    body = Markup(templates().get_template("rma.html").render(context))
    return templates().get_template("page.html").render(title=f"Return: {title(claim)}", body=body)


def faults(claim: Claim) -> list[Fault]:
    """The first findings, with a line for each cause before any cause has a second."""
    # What the page has room for. Several components need a table, which leaves less.
    most_findings, most_lines = (2, 3) if claim.components[1:] else (3, 6)
    findings = claim.findings[:most_findings]
    every = [_evidence(finding, claim) for finding in findings]
    lines = [(at, cause, line) for at, causes in enumerate(every) for line, cause in causes.items()]
    # The inner turns see to it that no finding is left without a line.
    chosen = _in_turns(_in_turns(lines, lambda each: each[0]), lambda each: each[:2])[:most_lines]
    shown = grouped(chosen, lambda each: each[0])
    own = [[line for _, _, line in shown.get(at, ())] for at in range(len(findings))]
    return [
        Fault(finding, lines, not set(lines).issuperset(finding.evidence))
        for finding, lines in zip(findings, own, strict=True)
    ]


def _evidence(finding: Finding, claim: Claim) -> dict[str, str]:
    """Its lines, each with its cause."""
    causes = {
        Test(test.id, test.check, test.parts).line(problem.message): problem.cause
        for test in claim.tests
        if test.id in finding.tests
        for problem in test.problems
        if problem.severity == "fault"
        if not (problem.parts and finding.parts) or set(problem.parts) & set(finding.parts)
    }
    kept = [line for line in finding.evidence if not re.fullmatch(r"and \d+ more", line)]
    lines = {line: causes.get(line, finding.cause) for line in kept}
    if len(kept) < len(finding.evidence):  # the record cut them short, and may have lost a cause
        lines |= {line: cause for line, cause in causes.items() if cause not in lines.values()}
    return lines


def _in_turns(items: Iterable[T], kind: Callable[[T], Hashable]) -> list[T]:
    """The first of each kind, then the second of each, and so on."""
    turns = [(turn, item) for same in grouped(items, kind).values() for turn, item in enumerate(same)]
    return [item for _, item in sorted(turns, key=lambda each: each[0])]


def values(claim: Claim) -> Iterator[Value]:
    """Those that missed their limit; of a test that passed, those that lag behind the other components."""
    for test in _in_turns(_in_turns(claim.tests, lambda each: family_of(each.check)), fault_causes):
        for found in test.measurements:
            if found.status == "bad" or (test.outcome == "passed" and found.limit):
                what = label(test.parts, test.check, words.metric(found))
                yield Value(what, words.value(found), words.bounds(found), _others(found, test, claim))


def _others(found: Judged, test: CheckRecord, claim: Claim) -> str:
    own = {each.id for each in claim.tests}
    peers = [
        each.value
        for other in claim.record.checks
        if other.check == test.check and other.outcome == "passed" and other.id not in own
        if len(other.parts) == len(test.parts) and other.conditions == test.conditions
        for each in other.measurements
        if (each.metric, each.labels) == (found.metric, found.labels)
    ]
    return words.amount(median(peers), found.unit) if peers else ""
