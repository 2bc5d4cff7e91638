"""Rules that decide when the growth of an error counter during a run is a fault."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pytest_gpucert.baseline.schema import Baseline
from pytest_gpucert.checks.network.inspections import required_ports
from pytest_gpucert.hardware.node import Node
from pytest_gpucert.hardware.readings import Count
from pytest_gpucert.phrases import listed
from pytest_gpucert.results import Problem, Severity
from pytest_gpucert.units import show_duration


@dataclass(frozen=True)
class _Rule:
    """Growth is a fault when it passes both the count and the rate."""

    cause: str
    count: float = 0
    per_second: float = 0
    otherwise: Severity = "warning"
    at_worst: Severity = "fault"


# The allowances for PCIe replays and NVLink CRC errors are DCGM's, that for port_rcv_errors is Azure's.
PCIE_REPLAYS = _Rule("pcie-errors", 80, 31 / 60, "note")
_RULES = {
    "corrected ECC errors": _Rule("ecc-storm", 100, 1, "note"),
    "uncorrected ECC errors": _Rule("ecc-uncorrected"),
    "remapped rows": _Rule("ecc-uncorrected"),
    "remapping failures": _Rule("memory-worn"),
    "pending memory repairs": _Rule("remap-pending"),
    "recovery requests": _Rule("needs-recovery"),
    "IMEX recovery requests": _Rule("imex-recovery"),
    "ns of power brake": _Rule("power-brake"),
    "PCIe replays": PCIE_REPLAYS,
    "NVLink outages": _Rule("nvlink-down"),
    "NVLink recoveries": _Rule("nvlink-errors"),
    "NVLink failed recoveries": _Rule("nvlink-errors"),
    "NVLink bad packets": _Rule("nvlink-errors"),
    "NVLink symbol errors": _Rule("nvlink-errors"),
    "NVLink malformed packets": _Rule("nvlink-errors"),
    "NVLink buffer overruns": _Rule("nvlink-errors"),
    "NVLink remote errors": _Rule("nvlink-errors"),
    "NVLink header mismatches": _Rule("nvlink-errors"),
    "NVLink integrity errors": _Rule("nvlink-errors"),
    "NVLink effective errors": _Rule("nvlink-errors"),
    "NVLink CRC errors": _Rule("nvlink-errors", 100, 100),
    "NVLink ECC errors": _Rule("nvlink-errors", 100, 100),  # the link repairs these too
    "NVLink replays": _Rule("nvlink-errors"),
    "C2C outages": _Rule("c2c-link"),
    "C2C CRC errors": _Rule("c2c-link", 100, 100),
    "C2C replays": _Rule("c2c-link", 100, 100),
    "C2C repeated replays": _Rule("c2c-link", 100, 100),
    "outages": _Rule("nic-down"),
    "link_downed": _Rule("nic-errors"),
    "carrier drops": _Rule("nic-errors"),
    "link_error_recovery": _Rule("nic-errors"),
    "local_link_integrity_errors": _Rule("nic-errors"),
    "excessive_buffer_overrun_errors": _Rule("nic-errors"),
    "symbol_error": _Rule("nic-errors", 100),
    "port_rcv_errors": _Rule("nic-errors", 100),
    "no_completion_cmds": _Rule("nic-hung"),
    # These also grow when a switch or the far end is at fault, so they only warn. The rates are NVSentinel's.
    "rx_icrc_encapsulated": _Rule("nic-errors", at_worst="warning"),
    "req_transport_retries_exceeded": _Rule("nic-retries", at_worst="warning"),
    "rnr_nak_retry_err": _Rule("nic-retries", at_worst="warning"),
    "local_ack_timeout_err": _Rule("nic-retries", 1, 1, "note", "warning"),
    "roce_slow_restart": _Rule("nic-retries", 10, 10, "note", "warning"),
    "port_xmit_discards": _Rule("nic-retries", 100, 100, "note", "warning"),
    "rx_drops": _Rule("nic-retries", 100, 100, "note", "warning"),
    "unresponsive_remote_events": _Rule("nic-retries", 1, 1, "note", "warning"),
    "impaired_remote_conn_events": _Rule("nic-retries", 1, 1, "note", "warning"),
}
_UNKNOWN = _Rule("query-failed", math.inf)  # in evidence that a later version wrote


def judge_port(
    port: str, growth: Iterable[Count], seconds: float, node: Node, baseline: Baseline
) -> Iterator[Problem]:
    """Trouble on a port for management or storage says nothing about the GPUs' work."""
    required = any(nic.id == port for nic in required_ports(node, baseline))
    for problem in judge(port, growth, seconds):
        yield problem if required or problem.severity != "fault" else replace(problem, severity="warning")


def judge_over_time(component: str, timeline: Sequence[tuple[float, Sequence[Count]]]) -> Iterator[Problem]:
    """Judge the whole run and each step of it, so that a rate allowed over a day does not hide a burst."""
    seconds, growth = timeline[-1]
    found = list(judge(component, growth, seconds))
    for (start, before), (end, after) in pairwise(timeline):
        known = {(count.name, count.link): count.value for count in before}
        step = [replace(count, value=count.value - known.get((count.name, count.link), 0)) for count in after]
        for problem in judge(
            component, step, end - start, f"in the {show_duration(end - start)} after {show_duration(start)}"
        ):
            if problem.severity == "fault" and not any(
                (p.severity, p.cause) == ("fault", problem.cause) for p in found
            ):
                found.append(problem)
    yield from found


def judge(
    component: str, growth: Iterable[Count], seconds: float, when: str = "during the run"
) -> Iterator[Problem]:
    by_name: dict[str, list[Count]] = {}
    for count in growth:
        by_name.setdefault(count.name, []).append(count)
    for name, counts in by_name.items():
        rule, worst = _RULES.get(name, _UNKNOWN), max(count.value for count in counts)
        links = [count.link for count in counts if count.link is not None]
        where = f" on link{'s' * (len(links) > 1)} {listed(links)}" if links else ""
        text = f"{name} rose by {sum(count.value for count in counts):,}{where} {when}"
        bad = worst > max(rule.count, rule.per_second * seconds)
        yield Problem(rule.at_worst if bad else rule.otherwise, rule.cause, text, (component,))
