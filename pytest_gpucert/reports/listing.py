"""Every test of the record, arranged by check for the certificate's long table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_gpucert.grouping import grouped
from pytest_gpucert.phrases import counted
from pytest_gpucert.record.schema import AppliedLimit, CheckRecord, Judged, Record, Replacement
from pytest_gpucert.reports import words
from pytest_gpucert.reports.digest import by_check, judged_values


@dataclass(frozen=True)
class Entry:
    """One test, or several that have no judged values and the same to say."""

    label: str
    test: CheckRecord
    values: Sequence[Judged]  # each gets a row
    remarks: tuple[tuple[str, str], ...]  # each with its severity, its outcome, or `reading`


@dataclass(frozen=True)
class Listing:
    name: str
    shared: str  # the tool, conditions and readings that all its tests have in common
    limits: Sequence[tuple[str, AppliedLimit]]  # by metric
    entries: Sequence[Entry]


def listings(record: Record) -> list[Listing]:
    ran = by_check(test for test in record.checks if test.outcome != "not-run")
    idle = [test for test in record.checks if test.check not in ran]
    begun = by_check(test for test in record.checks if test.check in ran)
    return [
        *(_listing(name, tests, record.replaced) for name, tests in begun.items()),
        *([_not_run(idle, record.replaced)] if idle else []),
    ]


def _not_run(tests: Sequence[CheckRecord], replaced: Sequence[Replacement]) -> Listing:
    """The checks of which no test ran, by their reason."""
    entries = [
        Entry(
            counted(len(same), "test"),
            same[0],
            (),
            (*remarks, ("reading", ", ".join(by_check(same)))),
        )
        for remarks, same in grouped(tests, lambda test: tuple(_remarks(test, (), replaced))).items()
    ]
    return Listing("Not run", "", (), entries)


def _listing(name: str, tests: Sequence[CheckRecord], replaced: Sequence[Replacement]) -> Listing:
    # Judged values should stand out; where there are none, the readings are the result.
    measured = any(map(judged_values, tests))
    told = [[*_conditions(test), *(_readings(test) if measured else ())] for test in tests]
    shared = [fact for fact in next(filter(None, told), []) if all(fact in own for own in told if own)]
    distinct = len(set(map(words.subject, tests))) == len(tests)
    entries = [
        Entry(_label(test, distinct), test, judged_values(test), tuple(_remarks(test, shared, replaced)))
        for test in tests
    ]
    alike = grouped(entries, lambda e: id(e) if e.values else (e.test.status, e.test.evidence, e.remarks))
    limits = [(found.metric, found.limit) for test in tests for found in test.measurements if found.limit]
    return Listing(
        name,
        ", ".join(shared),
        list(dict.fromkeys(limits)),
        [_folded(same, len(tests)) for same in alike.values()],
    )


def _folded(same: Sequence[Entry], of: int) -> Entry:
    first, last = same[0], same[-1]
    label = f"{first.label} to {last.label}" if len(same) == of > 2 else ", ".join(e.label for e in same)
    return Entry(label, first.test, first.values, first.remarks)


def _conditions(test: CheckRecord) -> list[str]:
    given = {**({"tool": test.tool} if test.tool else {}), **test.conditions}
    return [words.pairs({key: value}) for key, value in given.items()]


def _readings(test: CheckRecord) -> list[str]:
    """The measurements that have neither a limit nor a peak."""
    plain = (found for found in test.measurements if found not in judged_values(test))
    return [f"{words.metric(found)} {words.value(found)}" for found in plain]


def _label(test: CheckRecord, component_is_enough: bool) -> str:
    name = test.id.rpartition("::")[2]
    return words.subject(test) if component_is_enough else name.partition("[")[2].removesuffix("]") or name


def _remarks(
    test: CheckRecord, shared: Sequence[str], replaced: Sequence[Replacement]
) -> Iterator[tuple[str, str]]:
    if own := [fact for fact in (*_readings(test), *_conditions(test)) if fact not in shared]:
        yield "reading", ", ".join(own)
    yield from ((problem.severity, problem.message) for problem in test.problems)
    if test.outcome != "passed" and not test.problems:
        yield test.outcome, test.message
    if test.waiver and test.outcome == "waived":
        yield "waived", words.waiver(test.waiver)
    if not passed_again(test) and (attempt := words.attempt(test, replaced)):
        yield "note", attempt
        for earlier in (each for each in test.earlier if each.status != test.status):
            when = f" at {words.moment(earlier.finished)}" if earlier.finished else ""
            yield "note", f"earlier, {earlier.status.replace('-', ' ')}{when}: {earlier.message}"


def passed_again(test: CheckRecord) -> bool:
    """An amendment reruns hundreds of these, which would bury the repair."""
    return test.outcome == "passed" and {each.status for each in test.earlier} == {test.status}
