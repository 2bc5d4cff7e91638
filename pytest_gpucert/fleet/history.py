"""One node or one GPU over time, and the values that have fallen behind their own past."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median

from pytest_gpucert.checks.cluster.scopes import NODE
from pytest_gpucert.errors import BadInput
from pytest_gpucert.fleet.fleet import Unread
from pytest_gpucert.fleet.node_status import NodeStatus
from pytest_gpucert.fleet.node_summary import Run, own_folder, run_of
from pytest_gpucert.fleet.outliers import Kind, NodeValues, ValueReader
from pytest_gpucert.fleet.record_summary import GpuFields, RecordSummary, read_summary
from pytest_gpucert.fleet.search import moved_aside, record_folders
from pytest_gpucert.judging.noise import is_far, robust_sigma
from pytest_gpucert.peers import percent_behind
from pytest_gpucert.phrases import names_of_host
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import Replacement

FEWEST_RUNS = 7
_REFERENCE = 10  # runs. The first ones, so that a slow decline does not take its reference along.
_CONFIRMED = 2  # runs in a row, since one alone may have been disturbed
_STEADIER = 5  # a component repeats about this many times more closely than two components agree


@dataclass(frozen=True)
class Visit(Run):
    slot: str = ""  # of the GPU that is followed
    blamed: bool = False  # a fault names that GPU
    replaced: tuple[Replacement, ...] = ()  # in the node that is followed, since the run before


@dataclass(frozen=True)
class Moved:
    reference: float
    now: float
    behind: float  # percent
    since: int  # the run


@dataclass(frozen=True)
class Series:
    kind: Kind
    component: str  # a GPU by its serial, so that it keeps its past in another slot and a new one has none
    runs: Sequence[int]
    values: Sequence[float]
    moved: Moved | None


@dataclass(frozen=True)
class History:
    of: str
    runs: Sequence[Visit]  # oldest first
    series: Sequence[Series]
    unread: Sequence[Unread]

    @property
    def moved(self) -> list[Series]:
        return [each for each in self.series if each.moved]


@dataclass(frozen=True)
class _Measured:
    visit: Visit
    values: NodeValues
    gpus: dict[str, str]  # the serial in each slot


def read_history(paths: Sequence[Path], node: str | None, serial: str | None) -> History:
    reader, found, unread = ValueReader(), {}, []
    for folder in (each for own in record_folders(paths) for each in (*moved_aside(own), own)):
        try:
            for own, summary in _of_nodes(folder, node):
                if measured := _measured(own, summary, node, serial, reader):
                    found[measured.visit.host, summary.started] = measured  # a copy is no second run
        except (BadInput, OSError) as problem:
            unread.append(Unread(str(folder), str(problem)))
    subject = f"the GPU {serial}" if serial else str(node)
    if not found:
        raise BadInput(f"no record of {subject} was found" + (f"; {unread[0].reason}" if unread else ""))
    ordered = sorted(found.values(), key=lambda each: each.visit.started)
    return History(subject, list(_visits(ordered, not serial)), list(_series(ordered)), unread)


def moved(kind: Kind, values: Sequence[float]) -> Moved | None:
    """`since` is a place in `values`."""
    if len(values) < FEWEST_RUNS:
        return None
    past = values[: min(_REFERENCE, len(values) - _CONFIRMED)]
    reference = median(past)
    # A few runs can agree by luck. The steps between runs show the noise too, and ignore a lasting change.
    sigma = max(robust_sigma(past), robust_sigma([b - a for a, b in pairwise(values)]) / 2**0.5)

    def is_worse(value: float) -> bool:
        far = is_far(value, reference, sigma, kind.noise / _STEADIER)
        return far and percent_behind(value, reference, kind.cost) > 0

    latest = list(takewhile(is_worse, reversed(values)))
    if len(latest) < _CONFIRMED:
        return None
    now = median(latest[:_REFERENCE])
    return Moved(reference, now, percent_behind(now, reference, kind.cost), len(values) - len(latest))


def _visits(runs: Sequence[_Measured], of_node: bool) -> Iterator[Visit]:
    before: dict[str, str] = {}
    for run in runs:
        # Not one that has only moved: a lost GPU shifts the index of all that follow it.
        gone = {slot: serial for slot, serial in before.items() if serial not in run.gpus.values()}
        new = {slot: serial for slot, serial in run.gpus.items() if serial not in before.values()}
        replaced = (Replacement(slot, gone[slot], new[slot]) for slot in new if slot in gone and of_node)
        yield replace(run.visit, replaced=tuple(replaced))
        before = run.gpus or before


def _of_nodes(folder: Path, node: str | None) -> Iterator[tuple[Path, RecordSummary]]:
    """A cluster's record holds those of its nodes, which go by their listed names."""
    summary = read_summary(folder)
    if not summary.hosts:
        yield folder, summary
    for check in (each for each in summary.checks if each.check == NODE and each.evidence):
        if node is None or node.casefold() in names_of_host(check.parts[0]):
            own = read_summary(path := own_folder(check, folder))
            yield (
                path,
                replace(own, nodes=tuple(replace(each, hostname=check.parts[0]) for each in own.nodes)),
            )


def _measured(
    folder: Path, summary: RecordSummary, node: str | None, serial: str | None, reader: ValueReader
) -> _Measured | None:
    # A replay is dated when it was judged, and measures nothing anew.
    if summary.origin == "replay" or not summary.nodes:
        return None
    machine = summary.nodes[0]
    slot = next((f"gpu{gpu.index}" for gpu in machine.gpus if serial and _is_named(gpu, serial)), "")
    if (serial and not slot) or (node and node.casefold() not in names_of_host(machine.hostname)):
        return None
    store.refuse_edited(folder)
    # What an amendment carried over belongs to the run that measured it.
    fresh = (each for each in summary.checks if not each.finished or each.finished >= summary.started)
    checks = tuple(each for each in fresh if not slot or each.parts == (slot,))
    run = run_of(machine.hostname, NodeStatus(summary.verdict, summary.summary), summary, folder)
    gpus = {f"gpu{gpu.index}": gpu.serial or gpu.uuid for gpu in machine.gpus}
    blamed = any(each.severity == "fault" and slot in each.parts for each in summary.findings)
    visit = Visit(**vars(run), slot=slot, blamed=blamed)
    return _Measured(visit, reader.read(replace(summary, checks=checks)), gpus)


def _is_named(gpu: GpuFields, serial: str) -> bool:
    return serial.casefold() in (gpu.uuid.casefold(), (gpu.serial or "").casefold())


def _series(runs: Sequence[_Measured]) -> Iterator[Series]:
    found: dict[tuple[Kind, tuple[str, ...]], tuple[array[int], array[float]]] = {}
    for number, run in enumerate(runs):
        for slot, value in zip(run.values.slots, run.values.values, strict=True):
            key = slot.kind, tuple(run.gpus.get(part, part) for part in slot.parts)
            numbers, values = found.get(key) or found.setdefault(key, (array("L"), array("d")))
            numbers.append(number)
            values.append(value)
    ever = {serial for run in runs for serial in run.gpus.values()}
    slots = {
        serial: slot for slot, serial in next((run.gpus for run in reversed(runs) if run.gpus), {}).items()
    }
    for (kind, parts), (numbers, values) in found.items():
        # A GPU that has been taken out is no concern of its node any more.
        change = None if ever.intersection(parts) - slots.keys() else moved(kind, values)
        name = "-".join(f"{slots[part]} ({part})" if part in slots else part for part in parts)
        yield Series(kind, name, numbers, values, change and replace(change, since=numbers[change.since]))
