"""A record's faults by component, each with the tests and the evidence that bear on it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pytest_gpucert.checks.cluster.scopes import NODE
from pytest_gpucert.checks.health.firmware import FIRMWARE
from pytest_gpucert.checks.inventory.bill import BILL
from pytest_gpucert.checks.inventory.inspections import DRIVER
from pytest_gpucert.checks.known import declared
from pytest_gpucert.errors import BadInput
from pytest_gpucert.grouping import grouped
from pytest_gpucert.hardware.node import Node
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import CheckRecord, Finding, Record
from pytest_gpucert.reports.words import same_hardware
from pytest_gpucert.rma.components import Component, component, whole
from pytest_gpucert.running.snapshot import SNAPSHOT

BASELINE = "baseline.yaml"


@dataclass(frozen=True)
class Claim:
    """The faults of one component, or of several that cannot be told apart."""

    folder: Path  # of the record
    record: Record
    nodes: Sequence[Node]  # one; or those of a fault between nodes
    components: Sequence[Component]
    findings: Sequence[Finding]
    tests: Sequence[CheckRecord]

    @property
    def failures(self) -> list[CheckRecord]:
        """With earlier attempts, unless those were of another GPU."""
        tries = (each for test in self.tests for each in (*same_hardware(test, self.record.replaced), test))
        return [each for each in tries if each.outcome == "failed"]

    @property
    def dates(self) -> list[datetime]:
        """When it failed, oldest first."""
        return sorted(each.finished for each in self.failures if each.finished) or [self.record.started]

    @property
    def files(self) -> list[str]:
        """Those of the record's sealed files that bear on it. An inspection judges the node's snapshot."""
        tests = (*self.tests, *self.failures)
        names = {name for test in tests for name in test.evidence}
        if any(declared(test.check).inspects and not test.evidence for test in tests):
            names.add(SNAPSHOT.name)
        folders = tuple(f"{store.EVIDENCE}/{name}/" for name in names)
        return [name for name in self.record.files if name.startswith(folders)]

    @property
    def baseline(self) -> dict[str, Any]:
        """The record's, less what would fail a healthy machine of the supplier's, or hide the fault."""
        resolved = self.record.baseline.resolved
        claimed = {test.check for test in self.tests}
        pinned = {test.check for test in self.tests if "wrong-version" in fault_causes(test)}
        checks = {}
        for name, entry in resolved.get("checks", {}).items():
            if name in (DRIVER.name, FIRMWARE.name) and name not in pinned:
                checks[name] = {key: value for key, value in entry.items() if key != "with"}
            elif name in claimed or not (name == BILL.name or declared(name, resolved).of_site):
                checks[name] = entry
        return {key: value for key, value in resolved.items() if key != "waivers"} | {"checks": checks}

    @property
    def command(self) -> str:
        """Unlike a finding's retest it needs no earlier record, and finds the component in any slot."""
        record = self.record
        if record.hosts:
            return self.findings[0].retest
        argv = ["pytest", f"--gpucert-baseline={BASELINE}", f"--gpucert-level={record.level}"]
        if record.engine != "auto":
            argv.append(f"--gpucert-engine={record.engine}")
        # An inspection may have found what a load left behind, so then all must run.
        everything = any(declared(test.check).inspects and not _misses_a_pin(test) for test in self.tests)
        if record.burn_in and (everything or any(declared(test.check).burn_in for test in self.tests)):
            argv.append(f"--gpucert-burn-in={record.burn_in:.15g}s")
        files = () if everything else dict.fromkeys(test.id.partition("::")[0] for test in self.tests)
        return shlex.join([*argv, *files])


def fault_causes(test: CheckRecord) -> frozenset[str]:
    return frozenset(problem.cause for problem in test.problems if problem.severity == "fault")


def _misses_a_pin(test: CheckRecord) -> bool:
    """Whether it failed only for a component or a version that is not the one ordered."""
    return test.check == BILL.name or fault_causes(test) == {"wrong-version"}


def read_claims(folder: Path) -> list[Claim]:
    record = store.read_record(folder)
    if record.verdict == "RUNNING":
        raise BadInput(f"{folder} was never finished; judge its evidence with --gpucert-replay first")
    if changes := store.alterations(folder):
        raise BadInput(f"{folder} cannot support a return: {changes[0]}")
    found = list(_of_cluster(folder, record) if record.hosts else _of_node(folder, record))
    if not found:
        earlier = record.amends or any(check.waiver for check in record.checks)
        hint = "; give the record from before the repair or the waiver" if earlier else ""
        raise BadInput(f"{folder} is {record.verdict} and shows no fault, so nothing is to be returned{hint}")
    return found


def _of_node(folder: Path, record: Record) -> Iterator[Claim]:
    for parts, findings in _faults(record.findings).items():
        node = record.nodes[0]
        components = [component(part, node) for part in parts] or [whole(node)]
        yield Claim(folder, record, [node], components, findings, _tests(findings, record))


def _of_cluster(folder: Path, record: Record) -> Iterator[Claim]:
    """A node's own record names the component, where the cluster's names only the host."""
    own = set()  # the tests of nodes whose own record shows the fault
    for check in record.checks:
        if check.check == NODE and check.outcome == "failed" and check.evidence:
            path = folder / store.EVIDENCE / check.evidence[0]
            for claim in _of_node(path, store.read_record(path)):
                own.add(check.id)
                yield claim
    between = [finding for finding in record.findings if not own.issuperset(finding.tests)]
    for hosts, findings in _faults(between).items():
        nodes = [node for node in record.nodes if node.hostname in hosts]
        tests = [test for test in _tests(findings, record) if test.id not in own]
        components = list(map(whole, nodes)) or [Component(findings[0].where)]
        yield Claim(folder, record, nodes, components, findings, tests)


def _faults(findings: Sequence[Finding]) -> dict[tuple[str, ...], list[Finding]]:
    return grouped((each for each in findings if each.severity == "fault"), lambda each: each.parts)


def _tests(findings: Sequence[Finding], record: Record) -> list[CheckRecord]:
    """A comparison between components measures nothing itself, so the component's own tests go with it."""
    ids, parts = {test for each in findings for test in each.tests}, set(findings[0].parts)
    named = [test for test in record.checks if test.id in ids]
    compared = {test.check for test in named if not test.parts and not test.evidence}
    own = (test for test in record.checks if test.check in compared and parts.intersection(test.parts))
    return [*named, *(test for test in own if test.id not in ids)]
