"""What a reader must know besides the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_gpucert.grouping import grouped
from pytest_gpucert.judging.verdict import left_out, unread
from pytest_gpucert.phrases import counted, listed
from pytest_gpucert.record.schema import CheckRecord, Record, Replacement
from pytest_gpucert.reports import words
from pytest_gpucert.reports.digest import family_label

_ORIGINS = {
    "replay": "This is a replay of stored evidence, with no hardware. It is no certificate.",
    "simulated": "This node was simulated. It is no certificate.",
}


@dataclass(frozen=True)
class Notice:
    title: str
    lines: tuple[str, ...]


def notices(record: Record) -> Iterator[Notice]:
    if record.origin != "live":
        yield Notice(record.origin.capitalize(), (_ORIGINS[record.origin],))
    if record.selection:
        yield Notice("Partial run", (f"Only some tests were selected: {record.selection}",))
    if lines := _waivers(record):
        yield Notice("Waived", lines)
    if lines := _unread(record):
        yield Notice("Unread", lines)
    if drains := tuple(dict.fromkeys(finding.drain for finding in record.findings if finding.drain)):
        yield Notice("To drain", drains)
    if record.amends:
        yield Notice("Amended", _amendments(record))
    missing = grouped((check for check in record.checks if check.outcome == "not-run"), left_out)
    for chosen, checks in missing.items():
        yield Notice("Left out" if chosen else "Not run", (_folded(checks),))


def _waivers(record: Record) -> tuple[str, ...]:
    waived = grouped((check for check in record.checks if check.outcome == "waived"), lambda c: c.waiver)
    return tuple(
        f"{listed(check.check for check in checks)} on {listed(map(words.suspect, checks))}"
        + (f", {words.waiver(waiver)}" if waiver else "")
        for waiver, checks in waived.items()
    )


def _unread(record: Record) -> tuple[str, ...]:
    """Each reason once, with the checks (in a cluster, the nodes) that it holds for."""
    names: dict[str, list[str]] = {}
    for check in unread(record.checks):
        for problem in (each for each in check.problems if each.cause == "unread"):
            names.setdefault(problem.message, []).append(
                words.subject(check) if record.hosts else check.check
            )
    return tuple(f"{listed(each, 4)}: {reason}" for reason, each in names.items())


def _amendments(record: Record) -> tuple[str, ...]:
    retried = grouped(record.checks, lambda check: words.retry(check, record.replaced))
    return (
        f"This completes the run of {listed(map(words.moment, record.amends))}.",
        *map(replacement, record.replaced),
        *(
            f"{listed(f'{check.check} on {words.subject(check)}' for check in checks)}: {attempt}."
            for attempt, checks in retried.items()
            if attempt
        ),
    )


def replacement(gpu: Replacement) -> str:
    if gpu.before and gpu.after:
        return f"{gpu.part} was replaced: {gpu.before}, now {gpu.after}."
    return (
        f"{gpu.part} was added: {gpu.after}."
        if gpu.after
        else f"{gpu.part} was removed or lost: {gpu.before}."
    )


def _folded(checks: Sequence[CheckRecord]) -> str:
    families = grouped((check.check for check in checks), family_label)
    names = (names[0] if len(set(names)) == 1 else family for family, names in families.items())
    return f"{counted(len(checks), 'test')} of {listed(names, 16)}"
