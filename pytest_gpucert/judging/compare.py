"""What a repair or an upgrade changed between two records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_gpucert.checks.known import declared
from pytest_gpucert.errors import BadInput
from pytest_gpucert.hardware.node import Gpu, Node
from pytest_gpucert.judging.spread import SPREAD
from pytest_gpucert.record.schema import CheckRecord, Judged, Record
from pytest_gpucert.units import show_size

_GOOD = ("passed",)
_BAD = ("failed", "error", "waived")


@dataclass(frozen=True)
class Change:
    what: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Moved:
    test: str
    check: str
    parts: tuple[str, ...]
    metric: str
    before: float
    after: float
    unit: str
    percent: float
    better: bool


@dataclass(frozen=True)
class Difference:
    context: list[Change]  # verdict, host, baseline, level
    parts: list[Change]
    versions: list[Change]
    cured: list[Change]
    broken: list[Change]
    still_bad: list[Change]
    not_rerun: list[Change]  # judged before, and not run after
    moved: list[Moved]


def compare(before: Record, after: Record) -> Difference:
    old, new = ({check.id: check for check in record.checks} for record in (before, after))

    def outcomes(were: tuple[str, ...], are: tuple[str, ...]) -> list[Change]:
        def outcome(checks: dict[str, CheckRecord], id_: str) -> str:
            return checks[id_].outcome if id_ in checks else "not-run"

        return [
            Change(id_, old[id_].message if id_ in old else None, new[id_].message if id_ in new else None)
            for id_ in old | new
            if outcome(old, id_) in were and outcome(new, id_) in are
        ]

    if before.hosts or after.hosts:
        raise BadInput(
            "a cluster's record is not compared as a whole; give two of one node, under evidence/nodes"
        )
    return Difference(
        context=_changes(_context(before), _context(after)),
        parts=_changes(_components(before.nodes[0]), _components(after.nodes[0])),
        versions=_changes(_versions(before), _versions(after)),
        cured=outcomes(_BAD, _GOOD),
        broken=outcomes((*_GOOD, "not-run"), _BAD),
        still_bad=outcomes(_BAD, _BAD),
        not_rerun=outcomes((*_GOOD, *_BAD), ("not-run",)),
        moved=[
            moved
            for id_ in old
            if id_ in new
            for moved in _moved(old[id_], new[id_], after.baseline.resolved)
        ],
    )


def _changes(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> list[Change]:
    names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    return [Change(name, before.get(name), after.get(name)) for name in names]


def _context(record: Record) -> dict[str, str | None]:
    baseline = f"{record.baseline.name} ({record.baseline.hash[:8]})"
    host = record.nodes[0].hostname
    return {"verdict": record.verdict, "host": host, "baseline": baseline, "level": record.level}


def _components(node: Node) -> dict[str, str | None]:
    """By slot, since a lost GPU shifts the index of all that follow it."""

    def named(gpu: Gpu) -> str:
        return f"{gpu.name}, " + (f"serial {gpu.serial}, " if gpu.serial else "") + gpu.uuid

    return {
        "board": node.serial,
        "CPU": node.cpu_model,
        "memory": show_size(node.installed_memory) if node.installed_memory else None,
        **{f"GPU at {gpu.pci_address}": named(gpu) for gpu in node.gpus},
        **{f"port {nic.id}": nic.pci_address for nic in node.nics},
    }


def _versions(record: Record) -> dict[str, str | None]:
    node = record.nodes[0]
    return {
        "driver": node.driver,
        "CUDA": node.cuda,
        "kernel": node.kernel,
        "system": node.system,
        "BIOS": node.bios,
        "BMC firmware": node.bmc.firmware if node.bmc else None,
        "pytest-gpucert": record.version,
        **{f"VBIOS at {gpu.pci_address}": gpu.vbios for gpu in node.gpus},
        **{f"firmware at {gpu.pci_address}": gpu.firmware for gpu in node.gpus},
        **{f"InfoROM at {gpu.pci_address}": gpu.inforom for gpu in node.gpus},
        **{f"firmware of {nic.device}": nic.firmware for nic in node.nics},
        **{f"firmware of the disk at {disk.slot}": disk.firmware for disk in node.disks or ()},
        **{
            name: str(value)
            for c in record.checks
            for name, value in c.conditions.items()
            if "version" in name
        },
        **record.environment,
    }


def _moved(before: CheckRecord, after: CheckRecord, baseline: Mapping[str, object]) -> Iterator[Moved]:
    check = declared(after.check, baseline)

    def keyed(record: CheckRecord) -> dict[tuple[str, str, str], Judged]:
        judged = [found for found in record.measurements if found.limit] or record.measurements[:1]
        return {(found.metric, str(found.labels), found.unit): found for found in judged}

    old, place = keyed(before), (after.id, after.check, after.parts)
    for key, now in keyed(after).items():
        # An inspection's readings, such as a temperature, move all the time; so does a spread.
        if check.needs_limit and key in old and old[key].value and now.metric != SPREAD:
            percent = 100 * (now.value / old[key].value - 1)
            if abs(percent) > check.noise:
                better = (percent < 0) == check.is_cost(now.metric, now.unit)
                yield Moved(*place, now.metric, old[key].value, now.value, now.unit, percent, better)
