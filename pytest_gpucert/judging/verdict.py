"""From the outcomes of all checks to the verdict, the line that explains it, and pytest's exit code."""

from collections.abc import Sequence

from pytest_gpucert.phrases import counted
from pytest_gpucert.record.schema import ACCEPTED, CheckRecord, Record, Verdict

EXIT_FAILED, EXIT_INTERRUPTED, EXIT_INCOMPLETE = 1, 2, 10


def verdict_of(checks: Sequence[CheckRecord]) -> Verdict:
    outcomes = {check.outcome for check in checks}
    if "failed" in outcomes:
        return "FAILED"
    return "PASSED" if outcomes and outcomes.issubset(ACCEPTED) else "INCOMPLETE"


def left_out(check: CheckRecord) -> bool:
    """By the user's own selection, as against being cut off."""
    return check.outcome == "not-run" and not any(problem.severity == "error" for problem in check.problems)


def summarise(checks: Sequence[CheckRecord]) -> str:
    def having(*outcomes: str) -> list[CheckRecord]:
        return [check for check in checks if check.outcome in outcomes and not left_out(check)]

    total = len(checks)
    if failed := having("failed"):
        return f"{len(failed)} of {total} checks failed; {failed[0].message}"
    if unfinished := having("error") + having("not-run"):
        return f"{len(unfinished)} of {total} checks could not be judged; {unfinished[0].message}"
    waived = f", {len(having('waived'))} waived" if having("waived") else ""
    if unselected := sum(map(left_out, checks)):
        return f"{len(having('passed'))} of {total} checks passed{waived}; {unselected} were left out"
    return f"{counted(len(having('passed')), 'check')} passed{waived}" if checks else "no check ran"


def exit_code(record: Record, interrupted: bool) -> int:
    if record.verdict != "INCOMPLETE":
        return 0 if record.verdict == "PASSED" else EXIT_FAILED
    if interrupted:
        return EXIT_INTERRUPTED
    chosen = [check for check in record.checks if not left_out(check)]
    return 0 if record.selection and verdict_of(chosen) == "PASSED" else EXIT_INCOMPLETE
