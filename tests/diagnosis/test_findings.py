"""Which symptoms share a finding, and what a finding says."""

from dataclasses import replace

import pytest

from pytest_gpucert.diagnosis.table import cause
from pytest_gpucert.hardware.node import Nic
from pytest_gpucert.results import Problem, error, fault, warning
from tests.diagnosis.symptoms import blamed, findings, having
from tests.reports import records
from tests.reports.records import node

SLOW = fault("slow", "too slow")


def symptom(text):
    """`fault slow gemm.fp32 gpu1`"""
    severity, key, check, *components = text.split()
    return having(check, " ".join(components), Problem(severity, key, "bad"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("fault thermal health.temperature gpu1", "fault slow gemm.fp32 gpu1"),
        ("fault thermal health.temperature gpu1", "fault slow bandwidth.p2p_read gpu0 gpu1"),
        ("fault thermal health.temperature gpu1", "fault slow nccl.all_reduce"),
        ("fault thermal health.temperature gpu1", "warning marginal gemm.fp32 gpu1"),
        ("fault fatal-xid health.xid gpu1", "error crashed gemm.fp32 gpu1"),
        ("fault fabric-down nvlink.fabric", "fault slow gemm.fp32 gpu1"),
        ("fault nic-down network.ports", "fault slow rdma.write gpu0 mlx5_0"),
        ("fault driver-hung inventory.driver", "error not-run stream.cpu numa0"),
        ("fault slow gemm.fp32 gpu1", "fault slow nccl.all_reduce"),
        ("fault slow gemm.fp32 gpu1", "fault spread stream.gpu gpu1"),
        ("fault slow gemm.fp32 gpu1", "warning marginal stream.gpu gpu1"),
        ("fault slow nccl.all_reduce", "fault spread hpl.gpu"),
        ("error busy gemm.fp32 gpu1", "error not-run stream.gpu gpu1"),
        ("error crashed gemm.fp32 gpu1", "error no-result stream.gpu gpu1"),
        ("error crashed gemm.fp32 gpu1", "error unread health.ecc"),
    ],
)
def test_a_cause_and_its_effect_are_one_finding(first, second):
    head, effect = symptom(first), symptom(second)
    (finding,) = findings(effect, head)
    assert (finding.tests, finding.parts) == ((head.id, effect.id), head.parts)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("fault slow gemm.fp32 gpu1", "error crashed stream.gpu gpu1"),  # slowness explains no crash
        ("fault slow gemm.fp32 gpu1", "error timed-out nccl.all_reduce"),
        ("fault xid health.xid gpu1", "error crashed gemm.fp32 gpu1"),
        ("fault slow gemm.fp32 gpu1", "fault slow gemm.fp32 gpu2"),
        ("fault slow gemm.fp32 gpu1", "fault over-limit health.xid"),
        ("fault slow nccl.all_reduce", "fault spread gemm.fp32 gpu1"),
        ("fault thermal health.temperature gpu1", "fault slow gemm.fp32 gpu2"),
        ("fault thermal health.temperature gpu1", "fault power-limit health.power gpu1"),
        ("fault thermal health.temperature gpu1", "fault slow hpl.cpu"),
        ("fault thermal health.temperature gpu1", "fault over-limit network.errors"),
        ("fault thermal health.temperature gpu1", "error not-run gemm.fp32 gpu1"),
        ("fault nic-down network.ports", "fault slow nccl.all_reduce"),
        ("error busy gemm.fp32 gpu1", "warning marginal stream.gpu gpu1"),
        ("warning thermal health.temperature gpu1", "warning marginal gemm.fp32 gpu1"),
        ("fault slow gemm.fp32 gpu1", "warning thermal health.temperature gpu1"),
        ("fault thermal health.temperature gpu1", "warning thermal gemm.fp32 gpu1"),
    ],
)
def test_unrelated_symptoms_are_two_findings_with_the_graver_first(first, second):
    graver, other = symptom(first), symptom(second)
    assert [each.tests for each in findings(graver, other)] == [(graver.id,), (other.id,)]


def test_faults_come_before_errors_and_warnings_and_then_by_rank():
    texts = ["warning ecc-off health.ecc gpu0", "error busy gemm.fp32 gpu1", "fault slow gemm.fp32 gpu2"]
    found = blamed(*map(symptom, [*texts, "fault thermal health.temperature gpu3"]))
    assert found == ["thermal gpu3", "slow gpu2", "busy gpu1", "ecc-off gpu0"]


@pytest.mark.parametrize(
    ("gpus", "head", "count"),
    [
        (0, "fault gpu-missing inventory.count", 1),
        (3, "fault gpu-missing inventory.count", 2),
        (0, "fault host-short inventory.host", 2),
    ],
)
def test_tests_that_did_not_run_follow_from_the_loss_of_all_gpus(gpus, head, count):
    assert len(findings(symptom(head), symptom("error not-run gemm.fp32"), on=node(gpus))) == count


@pytest.mark.parametrize(
    ("own", "other", "count"),
    [
        ("fault slow site.own gpu1", "fault thermal health.temperature gpu1", 1),
        ("fault slow site.own gpu1", "fault slow gemm.fp32 gpu1", 2),
        ("fault site-test site.own gpu1", "fault slow gemm.fp32 gpu1", 2),
        ("fault slow site.own gpu1", "fault spread site.own gpu1", 1),
    ],
)
def test_a_site_s_action_gives_way_only_to_a_known_cause(own, other, count):
    assert len(findings(symptom(own), symptom(other), about="{action: Call us.}")) == count


@pytest.mark.parametrize(
    ("problem", "bad", "expected"),
    [
        (SLOW, 3, ["slow gpu0", "slow gpu1", "slow gpu2"]),
        (SLOW, 4, ["slow gpu0 gpu1 gpu2 gpu3"]),
        (error("crashed", "exit 1"), 2, ["crashed gpu0 gpu1"]),
        (warning("marginal", "close"), 2, ["marginal gpu0 gpu1"]),
    ],
)
def test_each_faulty_gpu_has_its_own_finding_unless_all_have_the_fault(problem, bad, expected):
    assert blamed(*(having("gemm.fp32", f"gpu{n}", problem) for n in range(bad))) == expected


def test_a_fault_of_both_gpus_is_one_finding_and_different_faults_are_two():
    first = having("gemm.fp32", "gpu0", SLOW)
    assert blamed(first, having("gemm.fp32", "gpu1", SLOW), on=node(2)) == ["slow gpu0 gpu1"]
    assert len(blamed(first, having("gemm.fp32", "gpu1", fault("thermal", "hot")), on=node(2))) == 2


def test_the_only_gpu_keeps_its_finding_apart_from_another_component():
    checks = [having("site.own", each, fault("site-test", "bad")) for each in ("gpu0", "numa0")]
    assert blamed(*checks, on=node(1)) == ["site-test gpu0", "site-test numa0"]


def test_a_symptom_that_repeats_on_one_gpu_stays_beside_its_first():
    checks = [symptom(f"warning thermal {each}") for each in ("gemm.fp32 gpu0", "gemm.fp32 gpu1")]
    (finding,) = findings(*checks, symptom("warning thermal stream.gpu gpu0"))
    assert finding.tests == ("gemm.fp32 gpu0", "stream.gpu gpu0", "gemm.fp32 gpu1")


def test_a_finding_says_what_where_why_and_what_to_do():
    hot = having("gemm.fp32", "gpu1", SLOW, fault("thermal", "at 95 C"))
    (finding,) = findings(hot)
    assert (finding.severity, finding.cause, finding.parts) == ("fault", "thermal", ("gpu1",))
    assert (finding.title, finding.action) == (cause("thermal").title, cause("thermal").action)
    assert finding.evidence == ("gpu1 gemm.fp32: at 95 C", "gpu1 gemm.fp32: too slow")
    assert (finding.tests, finding.retest) == ((hot.id,), ((hot.id,), False))


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("fault wrong-values nccl.all_reduce", True),
        ("fault wrong-values gemm.fp32 gpu1", False),
        ("fault slow nccl.all_reduce", False),
    ],
)
def test_wrong_values_of_no_one_component_need_a_whole_new_certification(text, whole):
    (finding,) = findings(symptom(text))
    assert finding.retest[1] is whole


@pytest.mark.parametrize(
    ("components", "where"),
    [
        ("", "tray-07"),
        ("gpu1", "gpu1 (serial 165001, PCI 0018:01:00.0)"),
        ("gpu0", "gpu0 (GPU-00000000, PCI 0008:01:00.0)"),
        ("numa1", "numa1"),
        ("mlx5_0", "mlx5_0 (port 1)"),
        ("numa0 mlx5_1.2", "numa0 and mlx5_1.2 (PCI 0002:01:00.0, port 2)"),
        ("gpu0 gpu1 gpu2", "gpu0, gpu1, gpu2"),
    ],
)
def test_a_finding_tells_a_technician_where_the_component_is(components, where):
    tray = node()
    gpus = (replace(tray.gpus[0], serial=None), *tray.gpus[1:])
    tray = replace(tray, gpus=gpus, nics=(*tray.nics, Nic("mlx5_1", 2, "0002:01:00.0")))
    (finding,) = findings(having("gemm.fp32", components, SLOW), on=tray)
    assert finding.where == where


@pytest.mark.parametrize(("lines", "shown", "last"), [(7, 7, "line 6"), (8, 7, "2 more"), (20, 7, "14 more")])
def test_long_evidence_is_cut_short_with_a_count(lines, shown, last):
    (finding,) = findings(having("gemm.fp32", "gpu1", *(fault("slow", f"line {n}") for n in range(lines))))
    assert (len(finding.evidence), finding.evidence[-1].endswith(last)) == (shown, True)


def test_many_checks_do_not_crowd_another_cause_out_of_the_evidence():
    names = ("fp64", "fp32", "tf32", "bf16", "fp16", "fp8", "fp4")
    wrong = [having(f"gemm.{name}", "gpu1", fault("wrong-values", "5 wrong values")) for name in names]
    (finding,) = findings(*wrong, having("health.ecc", "gpu1", fault("ecc-uncorrected", "2 errors")))
    assert finding.evidence[1] == "gpu1 health.ecc: 2 errors"


def test_many_pairs_do_not_crowd_another_check_out_of_the_evidence():
    pairs = [having("bandwidth.p2p_read", f"gpu0 gpu{n}", SLOW) for n in range(1, 8)]
    (finding,) = findings(*pairs, having("nccl.all_reduce", "", SLOW), on=node(8))
    assert [line.partition(":")[0] for line in finding.evidence[:3]] == [
        "gpu0-gpu1 bandwidth.p2p_read",
        "nccl.all_reduce",
        "gpu0-gpu2 bandwidth.p2p_read",
    ]


@pytest.mark.parametrize(
    ("ids", "shown"), [((2, 1), 2), ((0, 1), None), ((1, 1), None), ((None, None), None)]
)
def test_a_module_position_is_shown_only_where_it_tells_gpus_apart(ids, shown):
    machine = records.node(2)
    gpus = tuple(replace(gpu, module=each) for gpu, each in zip(machine.gpus, ids, strict=True))
    assert replace(machine, gpus=gpus).module_of(gpus[0]) == shown
