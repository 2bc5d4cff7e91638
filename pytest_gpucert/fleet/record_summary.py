"""Reads only the fields of a record that a comparison needs."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from pytest_gpucert.baseline.check import Level
from pytest_gpucert.hardware.components import Bmc
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import FORMAT, Coverage, Origin, Outcome, Replacement, Verdict
from pytest_gpucert.results import Problem, Scalar, Severity


# The shapes of `record.schema`, less the fields that are not needed: they are read several times as fast.
@dataclass
class GpuFields:
    uuid: str
    name: str
    index: int
    serial: str | None = None
    vbios: str | None = None
    firmware: str | None = None


@dataclass
class NicFields:
    pci_id: str | None = None
    firmware: str | None = None


@dataclass
class DimmFields:
    size: int | None = None
    speed: int | None = None
    part_number: str | None = None


@dataclass
class AdapterFields:
    pci_id: str
    board: str | None = None


@dataclass
class DiskFields:
    model: str | None = None
    size: int | None = None
    firmware: str | None = None


@dataclass
class NodeFields:
    hostname: str
    kernel: str
    driver: str | None = None
    cpu_model: str | None = None
    product: str | None = None
    bios: str | None = None
    serial: str | None = None
    gpus: tuple[GpuFields, ...] = ()
    nics: tuple[NicFields, ...] = ()
    installed_cpus: int | None = None
    installed_memory: int | None = None
    dimms: tuple[DimmFields, ...] | None = None
    adapters: tuple[AdapterFields, ...] | None = None
    disks: tuple[DiskFields, ...] | None = None
    bmc: Bmc | None = None


@dataclass
class MeasurementFields:
    metric: str
    value: float
    unit: str = ""
    labels: dict[str, Scalar] = field(default_factory=dict)
    limit: object = None


@dataclass
class CheckFields:
    id: str
    check: str
    outcome: Outcome
    message: str
    parts: tuple[str, ...] = ()
    measurements: tuple[MeasurementFields, ...] = ()
    problems: tuple[Problem, ...] = ()
    conditions: dict[str, Scalar] = field(default_factory=dict)
    evidence: tuple[str, ...] = ()
    finished: AwareDatetime | None = None
    coverage: Coverage = "judged"


@dataclass
class FindingFields:
    severity: Severity
    title: str
    parts: tuple[str, ...]
    where: str
    action: str
    tests: tuple[str, ...]


@dataclass
class BaselineFields:
    name: str
    hash: str
    resolved: dict[str, object] = field(default_factory=dict)


@dataclass
class RecordSummary:
    format: int
    verdict: Verdict
    summary: str
    level: Level
    origin: Origin
    version: str
    started: AwareDatetime
    baseline: BaselineFields
    gpus: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    replaced: tuple[Replacement, ...] = ()
    nodes: tuple[NodeFields, ...] = ()
    checks: tuple[CheckFields, ...] = ()
    findings: tuple[FindingFields, ...] = ()


_SUMMARY = TypeAdapter(RecordSummary)


def read_summary(folder: Path) -> RecordSummary:
    path = folder / store.RECORD
    with suppress(ValidationError, OSError):
        if path.is_file() and path.stat().st_size <= store.MAX_SIZE:
            summary = _SUMMARY.validate_json(path.read_bytes())
            if summary.format == FORMAT and summary.verdict != "RUNNING":
                return summary
    # The slow way takes any encoding and a killed run's journal, and explains what is wrong.
    return _SUMMARY.validate_python(asdict(store.read_record(folder)))
