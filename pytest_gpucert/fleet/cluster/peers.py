"""A group can meet its own limit and still lag behind the others of its kind."""

from collections.abc import Hashable, Iterable, Iterator
from statistics import median

from pytest_gpucert.baseline.schema import Baseline
from pytest_gpucert.judging.limits import limits_for
from pytest_gpucert.judging.measurements import describe
from pytest_gpucert.record.schema import CheckRecord, Judged
from pytest_gpucert.units import show

_ALIKE = ("nodes", "ranks", "domains", "mnnvl", "size")


class Peers:
    """The first groups of a kind set its median: retests are of suspects, and would skew it."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._medians: dict[Hashable, float] = {}

    def see(self, records: Iterable[CheckRecord]) -> None:
        values: dict[Hashable, list[float]] = {}
        for record in records:
            for kind, found, _ in self._compared(record):
                values.setdefault(kind, []).append(found.value)
        self._medians = {kind: median(each) for kind, each in values.items() if len(each) > 1} | self._medians

    def behind(self, record: CheckRecord) -> Iterator[tuple[Judged, str]]:
        """Each measurement that is past its `spread`, and the words for it."""
        for kind, found, allowed in self._compared(record):
            if middle := self._medians.get(kind):
                cost = self._baseline.checks[record.check].check.is_cost(found.metric, found.unit)
                gap = 100 * (found.value / middle - 1) * (1 if cost else -1)
                if gap > allowed:
                    text = f"{show(gap, '%')} behind the median of {show(middle)}, maximum {allowed:g}%"
                    yield found, f"{describe(found)} is {text}"

    def _compared(self, record: CheckRecord) -> Iterator[tuple[Hashable, Judged, float]]:
        if record.outcome != "passed":
            return
        limits = limits_for(self._baseline.checks[record.check], record.conditions) or {}
        conditions = tuple(record.conditions.get(name) for name in _ALIKE)
        for found in record.measurements:
            if found.metric in limits and (allowed := limits[found.metric][0].spread) is not None:
                yield (record.check, found.metric, conditions), found, allowed
