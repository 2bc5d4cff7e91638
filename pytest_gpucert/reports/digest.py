"""A record's digest: the worst component of each check, and the status of each GPU."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pytest_gpucert.baseline.check import family_of
from pytest_gpucert.checks.known import declared
from pytest_gpucert.grouping import grouped
from pytest_gpucert.judging.spread import SPREAD
from pytest_gpucert.record.schema import (
    STATUSES,
    AppliedLimit,
    CheckRecord,
    Judged,
    Record,
)
from pytest_gpucert.reports import words

_STATUSES = ("bad", "warning", "ok", "unjudged")
_SIDES = ("min_", "max_")


@dataclass(frozen=True)
class Row:
    """One check of the baseline, or a family of checks that have no value to show."""

    name: str
    tests: tuple[CheckRecord, ...]
    worst: CheckRecord
    measurement: Judged | None

    @property
    def passed(self) -> int:
        return sum(test.status == "passed" for test in self.tests)

    @property
    def applies(self) -> bool:
        """Where it does not, a count of "0 of 1 passed" would look like a failure."""
        return any(test.status != "not-applicable" for test in self.tests)

    @property
    def reason(self) -> str:
        """Why it did not pass, where its measurement does not show that."""
        if self.worst.status == "passed" or (self.measurement and self.measurement.status == "bad"):
            return ""
        why = (problem for problem in self.worst.problems if problem.cause == self.worst.status)
        return next(why, self.worst.problems[0] if self.worst.problems else self.worst).message

    @property
    def beats_its_links(self) -> bool:
        found = self.measurement
        return bool(
            found
            and found.status == "ok"
            and found.metric == "busbw"
            and found.value > (found.peak or math.inf)
        )


def by_check(tests: Iterable[CheckRecord]) -> dict[str, list[CheckRecord]]:
    """In the order of the run, but with each family of checks together."""
    families = grouped(map(_with_own_limits, tests), lambda test: family_of(test.check)).values()
    return grouped((test for family in families for test in family), lambda test: test.check)


def _with_own_limits(check: CheckRecord) -> CheckRecord:
    """A burn-in judges itself, and states its bounds among its conditions, as min_METRIC and max_METRIC."""
    if not declared(check.check).burn_in:
        return check

    def limited(found: Judged) -> Judged:
        least, most = (float(check.conditions.get(side + found.metric, math.nan)) for side in _SIDES)
        if found.limit or (math.isnan(least) and math.isnan(most)):
            return found
        text = (
            f"{f'maximum {most:g}' if math.isnan(least) else f'minimum {least:g}'} (the burn-in's settings)"
        )
        limit = AppliedLimit(text, max=most) if math.isnan(least) else AppliedLimit(text, min=least)
        if check.outcome == "error":
            return replace(found, limit=limit)
        if found.value < least or found.value > most:
            return replace(found, limit=limit, status="warning" if check.outcome == "passed" else "bad")
        return replace(found, limit=limit, status="ok")

    rest = {name: value for name, value in check.conditions.items() if not name.startswith(_SIDES)}
    return replace(check, measurements=tuple(map(limited, check.measurements)), conditions=rest)


def family_label(check: str) -> str:
    return f"{family_of(check)}.*"


def tally(checks: Iterable[CheckRecord]) -> dict[str, int]:
    counts = Counter(check.status for check in checks)
    return {status: counts[status] for status in STATUSES if counts[status]}


def severities(record: Record) -> dict[str, str]:
    """The severity of the worst finding on each component that has one."""
    return {
        component: severity
        for severity in ("warning", "error", "fault")
        for finding in record.findings
        if finding.severity == severity
        for component in finding.parts
    }


def status_of(gpu: str, record: Record) -> str:
    """One GPU's status. It is `passed` only if no finding or waiver concerns it."""
    if (severity := severities(record).get(gpu)) in ("fault", "error"):
        return severity
    waived = (check for check in record.checks if check.outcome == "waived")
    if any(gpu in (*check.parts, *words.blamed(check)) for check in waived):
        return "waived"
    if record.gpus and gpu not in record.gpus:
        return severity or "not tested"
    return severity or ("passed" if record.verdict == "PASSED" else "no finding")


def margin(measurement: Judged) -> float:
    """How far inside its limit it lies, as a share of that limit. A limit of zero gives no scale."""
    limit, value = measurement.limit, measurement.value
    above = (value - limit.min) / abs(limit.min) if limit and limit.min else math.inf
    below = (limit.max - value) / abs(limit.max) if limit and limit.max else math.inf
    return min(above, below) if math.isfinite(value) else -math.inf


def judged_values(check: CheckRecord) -> list[Judged]:
    """The measurements that have a limit or a peak, or that lack a limit which they need."""
    held = [
        found
        for found in check.measurements
        if found.limit or found.peak or found.status in ("bad", "warning")
    ]
    if not held and any(problem.cause == "no-limit" for problem in check.problems):
        return list(check.measurements[:1])
    return held


def headline(check: CheckRecord) -> Judged | None:
    """The measurement that comes nearest to failing the check."""
    return min(judged_values(check), key=_badness, default=None)


def _badness(found: Judged | None) -> tuple[float, bool, float]:
    """Among equals a speed says more than the spread of speeds."""
    return (
        (_STATUSES.index(found.status), found.metric == SPREAD, margin(found))
        if found
        else (math.inf, True, 0)
    )


def overview(record: Record) -> list[Row]:
    """The worst component of each check that ran."""
    ran = [check for check in record.checks if check.outcome != "not-run"]
    rows = [_row(name, tests) for name, tests in by_check(ran).items()]
    return [
        _row(name if len(group) > 1 else group[0].name, [test for row in group for test in row.tests])
        for name, group in grouped(rows, _fold).items()
    ]


def _fold(row: Row) -> str:
    plain = row.measurement is None and all(test.status == "passed" for test in row.tests)
    return family_label(row.name) if plain else row.name


def worst_first(tests: Iterable[CheckRecord]) -> list[CheckRecord]:
    return sorted(tests, key=lambda test: (STATUSES.index(test.status), _badness(headline(test))))


def _row(name: str, tests: Sequence[CheckRecord]) -> Row:
    worst = worst_first(tests)[0]
    return Row(name, tuple(tests), worst, headline(worst))
