"""The phrases that every report shares, so that terminal, JUnit and HTML say the same."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

from pytest_gpucert.checks.known import declared
from pytest_gpucert.judging.limits import digits_apart
from pytest_gpucert.judging.measurements import interval
from pytest_gpucert.phrases import counted, listed
from pytest_gpucert.record.schema import CheckRecord, Judged, Record, Replacement, Waived
from pytest_gpucert.results import Measurement, Ranged, Scalar
from pytest_gpucert.units import show, show_size

_ORDINALS = {2: "second", 3: "third", 4: "fourth", 5: "fifth"}


def amount(value: float, unit: str = "") -> str:
    return show_size(value) if unit == "B" else show(value, unit)


def value(measurement: Judged) -> str:
    """With as many digits as it takes to tell it from its limit."""
    digits = _digits(measurement)
    if digits == 3:
        return amount(measurement.value, measurement.unit)
    return show(measurement.value, measurement.unit, digits)


def bounds(measurement: Judged, at_least: str = "≥", at_most: str = "≤") -> str:
    if not (limit := measurement.limit):
        return ""
    digits, unit = _digits(measurement), measurement.unit
    return ", ".join(
        f"{sign} {amount(bound, unit) if digits == 3 else show(bound, unit, digits)}"
        for sign, bound in ((at_least, limit.min), (at_most, limit.max))
        if bound is not None
    )


def _digits(measurement: Judged) -> int:
    return digits_apart(measurement.value, measurement.limit.bounds if measurement.limit else ())


def repeats(measurement: Ranged) -> str:
    return f"repeats: {within}" if (within := interval(measurement)) else ""


def of_peak(measurement: Judged) -> str:
    return f"{measurement.value / measurement.peak:.0%}" if measurement.peak else ""


def pairs(labels: Mapping[str, Scalar]) -> str:
    """`ranks 8, size 16 GiB`"""
    return ", ".join(f"{key} {_scalar(key, given)}" for key, given in labels.items())


def _scalar(key: str, given: Scalar) -> str:
    if isinstance(given, bool):
        return "yes" if given else "no"
    if isinstance(given, str):
        return given
    if key.endswith("size") and given >= 1024:
        return show_size(given)
    return show(given, digits=4) if isinstance(given, float) else str(given)


def metric(measurement: Measurement) -> str:
    return measurement.metric + (f" ({pairs(measurement.labels)})" if measurement.labels else "")


def subject(check: CheckRecord) -> str:
    if "scope" in check.conditions or len(check.parts) > 3:  # a group of hosts
        return "+".join(check.parts) if len(check.parts) == 2 else counted(len(check.parts), "node")
    return "-".join(check.parts) or ("cluster" if declared(check.check).resource == "cluster" else "node")


def blamed(check: CheckRecord) -> list[str]:
    return [part for problem in check.problems if problem.severity == "fault" for part in problem.parts]


def suspect(check: CheckRecord) -> str:
    """For a test of the whole node, the components that it blames say more than its subject."""
    return subject(check) if check.parts else listed(blamed(check), 2) or subject(check)


def hosts(record: Record) -> str:
    return listed(record.hosts or (node.hostname for node in record.nodes), 3) or "unknown node"


def heading(record: Record) -> str:
    """An inspection, or a run on some of the GPUs, does not certify the node even if it passes."""
    if record.gpus or record.level == "inspect":
        kind = "Inspection report" if record.level == "inspect" else "Test report"
        return f"{kind} of {listed(record.gpus)} only" if record.gpus else kind
    certifies = record.verdict == "PASSED" and record.origin == "live"
    return "Certificate of acceptance" if certifies else "Acceptance test report"


def moment(time: datetime) -> str:
    return f"{time.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"


def attempt(check: CheckRecord, replaced: Sequence[Replacement] = ()) -> str:
    """`passed on the second try`, or `passed after gpu5 was replaced`; nothing for a first try."""
    earlier = same_hardware(check, replaced)
    tries = _tries(check, earlier)
    if len(earlier) == len(check.earlier):
        return tries
    gpus = (gpu.part for gpu in replaced if any(_came_after(gpu, each) for each in check.earlier))
    names = list(dict.fromkeys(gpus))
    return f"{tries or check.outcome} after {listed(names)} {'were' if names[1:] else 'was'} replaced"


def same_hardware(check: CheckRecord, replaced: Sequence[Replacement]) -> list[CheckRecord]:
    """Its earlier attempts, less those that tested or blamed a GPU which has since been replaced."""
    return [each for each in check.earlier if not any(_came_after(gpu, each) for gpu in replaced)]


def _came_after(gpu: Replacement, test: CheckRecord) -> bool:
    later = test.finished is None or gpu.seen is None or test.finished < gpu.seen
    return bool(gpu.after) and later and gpu.part in (*test.parts, *blamed(test))


def _tries(check: CheckRecord, earlier: Sequence[CheckRecord]) -> str:
    tries = 1 + sum(each.outcome != "not-run" for each in earlier)
    if tries == 1:
        return ""
    if all(each.outcome in ("passed", "not-run") for each in earlier):
        return "passed again" if check.outcome == "passed" else f"{check.outcome} after an earlier pass"
    return f"{check.outcome} on " + (f"the {_ORDINALS[tries]} try" if tries in _ORDINALS else f"try {tries}")


def retry(check: CheckRecord, replaced: Sequence[Replacement]) -> str:
    """Like `attempt`, but only where the same hardware has given different results."""
    said = _tries(check, same_hardware(check, replaced))
    return "" if said == "passed again" else said


def waiver(waived: Waived) -> str:
    return f"waived until {waived.until} for {waived.part}: {waived.reason}"


def natural(name: str) -> list[str]:
    """A sort key that puts gpu2 before gpu10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]
