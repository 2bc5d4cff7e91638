"""The PCIe links on the way to every GPU, network adapter and disk: their errors, and their speed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_gpucert.baseline.schema import Baseline
from pytest_gpucert.checks.health.new_errors import PCIE_REPLAYS
from pytest_gpucert.checks.host.counters import NOT_IN_SNAPSHOT, SINCE_BOOT, CounterSettings
from pytest_gpucert.checks.inspection import inspection, missing, outcome
from pytest_gpucert.checks.network.inspections import compute_ports
from pytest_gpucert.checks.topology.host_link import link_name
from pytest_gpucert.hardware.components import Adapter, Disk, ErrorCount
from pytest_gpucert.hardware.node import Node
from pytest_gpucert.hardware.readings import PcieLink, pcie_rate
from pytest_gpucert.phrases import counted, listed
from pytest_gpucert.results import Problem, Result, fault, not_applicable, note, warning

PCIE = inspection(
    "host.pcie", CounterSettings, errors="", lower_is_better=("errors",), resource="host", without_gpus=True
)
CHECKS = (PCIE,)

# Software causes these, as when it probes a device. Healthy servers show them.
_ADVISORY = ("NonFatalErr", "HeaderOF")
_REFUSED_REQUESTS = ("UnsupReq", "ACSViol")
_WHAT = "the count of PCIe errors"


class _Device(NamedTuple):
    name: str
    model: str | None
    links: tuple[PcieLink, ...]


def pcie(node: Node, baseline: Baseline) -> Result:
    errors = node.host_errors
    if errors is None:
        return outcome(PCIE, [missing(PCIE, baseline, _WHAT, NOT_IN_SNAPSHOT)])
    problems = [*judge(errors.counts, node, SINCE_BOOT), *_slow_links(node, baseline)]
    if errors.aer:
        return outcome(PCIE, problems, errors=sum(count.value for count in _of_links(errors.counts)))
    if not node.virtual or baseline.settings(PCIE.name, CounterSettings).required:
        why = "the firmware keeps it for the BMC's log; let the kernel handle AER (`pcie_ports=native`)"
        problems.append(missing(PCIE, baseline, _WHAT, why))
    elif not problems:
        problems.append(not_applicable("a virtual machine's PCIe links belong to its host"))
    return outcome(PCIE, problems)


def judge(
    counts: Iterable[ErrorCount], node: Node, when: str, allowed: int | None = None, seconds: float = 0
) -> Iterator[Problem]:
    """More than `allowed` corrected errors on a link are a fault. Without that number they only warn."""
    by_link: dict[tuple[str, bool], list[ErrorCount]] = {}
    for count in _of_links(counts):
        by_link.setdefault((count.where, count.corrected), []).append(count)
    devices, gpus = _devices(node), {gpu.id for gpu in node.gpus}
    for (address, corrected), found in by_link.items():
        total = sum(count.value for count in found)
        component, place = _named(address, devices)
        if not component:
            judged = note if corrected else warning
        elif not corrected:
            judged = warning if all(count.kind in _REFUSED_REQUESTS for count in found) else fault
        else:
            # A GPU changes its link's speed with its load, which leaves a few errors.
            usual = max(PCIE_REPLAYS.count, PCIE_REPLAYS.per_second * seconds) if component in gpus else 0
            judged = fault if allowed is not None and total > max(allowed, usual) else warning
        what = counted(total, "corrected error" if corrected else "uncorrected error")
        text = f"{what} ({listed(count.kind for count in found)}) on {place} {when}"
        yield judged("pcie-errors", text, component or address)


def adapter_name(adapter: Adapter, node: Node) -> str:
    """That of its RDMA port, by which other checks know it."""
    ports = (nic.id for nic in node.nics if nic.pci_address == adapter.pci_address)
    return next(ports, f"adapter {adapter.pci_address}")


def _of_links(counts: Iterable[ErrorCount]) -> list[ErrorCount]:
    return [count for count in counts if count.source == "aer" and count.kind not in _ADVISORY]


def _devices(node: Node) -> list[_Device]:
    return [
        *(_Device(gpu.id, gpu.pci_id, gpu.pcie) for gpu in node.gpus),
        *(
            _Device(adapter_name(each, node), each.board or each.pci_id, each.pcie)
            for each in node.adapters or ()
        ),
        *dict.fromkeys(map(_of_disk, node.disks or ())),
    ]


def _of_disk(disk: Disk) -> _Device:
    if disk.kind == "scsi":  # its link is that of a controller, which it may share
        return _Device(f"disk controller {disk.pci_address}", None, disk.pcie)
    return _Device(disk.id, disk.model, disk.pcie)


def _link_of(address: str) -> str:
    """All functions of a device share one link."""
    return address.rpartition(".")[0]


def _named(address: str, devices: Sequence[_Device]) -> tuple[str | None, str]:
    """Who is to blame for a link, and its description. Nobody is, if it leads to none of these devices."""
    link = _link_of(address)
    below = [each for each in devices if link in (_link_of(hop.address) for hop in each.links)]
    if not below:
        return None, f"the PCIe link at {address}"
    if _link_of(below[0].links[0].address) == link:
        return below[0].name, f"the PCIe link of {below[0].name}"
    names = listed(each.name for each in below)
    return f"switch {address}", f"the PCIe link above switch {address}, which leads to {names},"


def _slow_links(node: Node, baseline: Baseline) -> Iterator[Problem]:
    """`topology.host_link` and `network.ports` judge the way to GPUs and active RDMA ports."""
    if node.virtual:  # its links are emulated, with made-up speeds
        return
    devices = _devices(node)
    others = (*(gpu.pcie for gpu in node.gpus), *(nic.pcie for nic in compute_ports(node, baseline)))
    judged = {_link_of(hop.address) for path in others for hop in path}
    for device in devices:
        for step, hop in enumerate(device.links):
            if _link_of(hop.address) not in judged and _is_slow(hop):
                judged.add(_link_of(hop.address))
                yield _slow_link(device, step, devices)


def _is_slow(hop: PcieLink) -> bool:
    rate, rating = pcie_rate(hop.generation, hop.width), pcie_rate(hop.max_generation, hop.max_width)
    return bool(rate and rating and rate < rating)


def _slow_link(device: _Device, step: int, devices: Sequence[_Device]) -> Problem:
    """A board may have fewer lanes than both ends could use, so only the other devices can show a fault."""
    hop = device.links[step]
    alike = [each.links[step] for each in devices if each.model == device.model and len(each.links) > step]
    rate = pcie_rate(hop.generation, hop.width) or 0
    faster = sum((pcie_rate(other.generation, other.width) or 0) > rate for other in alike)
    component, place = _named(hop.address, devices)
    now, best = link_name(hop.generation, hop.width), link_name(hop.max_generation, hop.max_width)
    judged = fault if device.model and faster > len(alike) / 2 else warning
    return judged("pcie-downtrained", f"{place} runs at {now} of {best}", component or device.name)


ON_THE_NODE = {PCIE.name: pcie}
