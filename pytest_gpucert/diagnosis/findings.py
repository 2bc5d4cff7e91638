"""Grouping symptoms into findings, one for each action to take."""

from collections.abc import Callable, Sequence

from pytest_gpucert.baseline.check import Check
from pytest_gpucert.baseline.schema import Baseline
from pytest_gpucert.diagnosis.blame import Symptom, symptoms
from pytest_gpucert.diagnosis.table import FIRST_EFFECT, cause
from pytest_gpucert.hardware.node import Node
from pytest_gpucert.judging.causes import SURVIVES_RETRY
from pytest_gpucert.judging.verdict import left_out
from pytest_gpucert.record.schema import ACCEPTED, Finding, Record
from pytest_gpucert.results import SEVERITIES

# Gives the command that runs these tests again (if none, all that have not passed), or (if told so)
# a whole new certification.
Retest = Callable[[Sequence[str], bool], str]

_MOST_EVIDENCE = 6


def diagnose(record: Record, baseline: Baseline, retest: Retest) -> tuple[Finding, ...]:
    node = record.nodes[0]
    gpus = [gpu.id for gpu in node.gpus]
    groups = _by_cause(record, baseline)
    afresh = any(_needs_a_new_record(group, gpus) for group in groups)
    open_tests = {
        check.id for check in record.checks if check.outcome not in ACCEPTED and not left_out(check)
    }

    def command(tests: Sequence[str]) -> str:
        return retest(tests if open_tests <= set(tests) else (), afresh)

    return tuple(_finding(group, parts, node, command) for group, parts in _merged(groups, gpus))


def needs_a_new_record(record: Record, baseline: Baseline) -> bool:
    gpus = [gpu.id for gpu in record.nodes[0].gpus]
    return any(_needs_a_new_record(group, gpus) for group in _by_cause(record, baseline))


def _by_cause(record: Record, baseline: Baseline) -> list[list[Symptom]]:
    node = record.nodes[0]
    groups: list[list[Symptom]] = []  # the first symptom of each is its likely cause
    for symptom in sorted(symptoms(record.checks, node.only(record.gpus), baseline), key=_priority):
        group = next((group for group in groups if _explains(group[0], symptom, node)), None)
        if group is None:
            groups.append([symptom])
        elif (
            share_a_repair(group[0], symptom)
            and cause(symptom.cause).strength > cause(group[0].cause).strength
        ):
            group.insert(0, symptom)
        else:
            group.append(symptom)
    return groups


def _needs_a_new_record(group: Sequence[Symptom], gpus: Sequence[str]) -> bool:
    """Where an amendment could not pass after the finding's action: a new limit makes another baseline."""
    head, causes = group[0], {each.cause for each in group if each.severity != "warning"}
    replaces_a_gpu = cause(head.cause).repair == "replace" and not set(head.parts).isdisjoint(gpus)
    return "no-limit" in causes or not (causes.isdisjoint(SURVIVES_RETRY) or replaces_a_gpu)


def share_a_repair(one: Symptom, other: Symptom) -> bool:
    """Two faults of one component, of which the stronger repair mends both."""
    both = all(each.severity == "fault" and cause(each.cause).repair for each in (one, other))
    return both and len(one.parts) == 1 and one.parts == other.parts


def _priority(symptom: Symptom) -> tuple[int, int, bool]:
    return SEVERITIES.index(symptom.severity), cause(symptom.cause).rank, not symptom.parts


def _explains(head: Symptom, symptom: Symptom, node: Node) -> bool:
    """Whether fixing the cause of the group's first symptom should also fix this one."""
    is_known_cause = cause(head.cause).rank < FIRST_EFFECT
    if head.action != symptom.action and (head.action or not is_known_cause):
        return False  # each has its own action
    if (head.severity, head.cause, head.parts) == (symptom.severity, symptom.cause, symptom.parts):
        return True
    if share_a_repair(head, symptom):
        return True
    if cause(symptom.cause).rank < FIRST_EFFECT or head.severity == "warning":
        return False
    if head.severity == "fault" and symptom.cause == "not-run":
        return head.cause == "driver-hung" or (head.declared.uses_gpus and not node.gpus)
    if symptom.severity == "warning" and head.severity != "fault":
        return False
    if symptom.severity == "error" and head.severity == "fault" and not is_known_cause:
        return False  # being slow does not make a tool crash
    if head.parts and symptom.parts:
        return set(head.parts) <= set(symptom.parts)
    if not _share_hardware(head.declared, symptom.declared):
        return False
    if is_known_cause:
        return True
    # A slow GPU slows what the whole node does. It changes no inspection, and a slow node explains no GPU.
    is_inspection = symptom.declared.inspects and symptom.severity != "error"
    return not is_inspection and (bool(head.parts) or not symptom.parts)


def _share_hardware(one: Check, other: Check) -> bool:
    return (one.uses_gpus and other.uses_gpus) or (one.uses_network and other.uses_network)


def _merged(groups: list[list[Symptom]], gpus: list[str]) -> list[tuple[list[Symptom], tuple[str, ...]]]:
    """One finding for each faulty component, unless all GPUs have that fault. Others merge by cause."""
    merged: dict[object, tuple[list[Symptom], tuple[str, ...]]] = {}
    for group in groups:
        head = group[0]
        alike = {part for other in groups if other[0].cause == head.cause for part in other[0].parts}
        apart = head.severity == "fault" and not (len(gpus) > 1 and alike >= set(gpus))
        key = (head.severity, head.cause, head.action, head.parts if apart else ())
        members, parts = merged.get(key, ([], ()))
        merged[key] = [*members, *group], tuple(dict.fromkeys((*parts, *head.parts)))
    return list(merged.values())


def _finding(
    group: list[Symptom], parts: tuple[str, ...], node: Node, retest: Callable[[Sequence[str]], str]
) -> Finding:
    head = group[0]
    tests = tuple(dict.fromkeys(symptom.check.id for symptom in group))
    return Finding(
        severity=head.severity,
        cause=head.cause,
        title=cause(head.cause).title,
        parts=parts,
        where=_where(parts, node),
        evidence=evidence_lines(group),
        action=head.action or cause(head.cause).action,
        retest=retest(tests),
        tests=tests,
    )


def evidence_lines(group: Sequence[Symptom]) -> tuple[str, ...]:
    """One line of each cause first, then one of each check, so that many alike do not crowd out the rest."""
    causes = {each.cause: each.line for each in reversed(group)}.values()
    checks = {(each.check.check, each.cause): each.line for each in reversed(group)}.values()
    lines = dict.fromkeys(each.line for each in group)
    return shortened(sorted(lines, key=lambda line: (line not in causes, line not in checks)))


def shortened(lines: Sequence[str]) -> tuple[str, ...]:
    more = len(lines) - _MOST_EVIDENCE
    return (*lines[:_MOST_EVIDENCE], f"and {more} more") if more > 1 else tuple(lines)


def _where(parts: tuple[str, ...], node: Node) -> str:
    if len(parts) > 2:
        return ", ".join(parts)
    details = {
        nic.id: [nic.pci_address and f"PCI {nic.pci_address}", f"port {nic.port}"] for nic in node.nics
    }
    for gpu in node.gpus:
        details[gpu.id] = [f"serial {gpu.serial}" if gpu.serial else gpu.uuid, f"PCI {gpu.pci_address}"]
        if module := node.module_of(gpu):
            details[gpu.id].append(f"module {module}")
    named = [
        f"{part} ({', '.join(filter(None, details[part]))})" if part in details else part for part in parts
    ]
    return " and ".join(named) or node.hostname
