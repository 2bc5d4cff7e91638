"""What changed between two records."""

from dataclasses import replace

import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.hardware.components import Bmc, Disk
from pytest_gpucert.hardware.node import Nic
from pytest_gpucert.judging.compare import Change, Moved, compare
from pytest_gpucert.record.schema import BaselineRecord, Judged
from pytest_gpucert.units import GiB
from tests.reports.records import check, judged, node, record

TRAY = node()


def changes(before, after):
    """By section, without those that are empty."""
    return {section: found for section, found in vars(compare(before, after)).items() if found}


@pytest.mark.parametrize(
    ("was", "now", "section"),
    [
        ("passed", "passed", None),
        ("failed", "passed", "cured"),
        ("waived", "passed", "cured"),
        ("passed", "error", "broken"),
        ("not-run", "failed", "broken"),
        (None, "failed", "broken"),
        (None, "passed", None),
        ("error", "failed", "still_bad"),
        ("failed", "not-run", "not_rerun"),
        ("passed", None, "not_rerun"),
    ],
)
def test_outcomes(was, now, section):
    def run(outcome):
        tests = [check("gemm.fp32", id="it", outcome=outcome, message=outcome)] if outcome else []
        return record(*tests, verdict="FAILED")

    assert changes(run(was), run(now)) == ({section: [Change("it", was, now)]} if section else {})


def with_gpu(**fields):
    return {"nodes": (replace(TRAY, gpus=(replace(TRAY.gpus[0], **fields), *TRAY.gpus[1:])),)}


def with_node(**fields):
    return {"nodes": (replace(TRAY, **fields),)}


@pytest.mark.parametrize(
    ("fields", "section", "what", "after"),
    [
        ({"verdict": "FAILED"}, "context", "verdict", "FAILED"),
        ({"level": "full"}, "context", "level", "full"),
        ({"baseline": BaselineRecord("gb200.yaml", "ab" * 32, {})}, "context", "baseline", "(abababab)"),
        (with_node(hostname="pod-7"), "context", "host", "pod-7"),
        (with_node(serial="B77"), "parts", "board", "B77"),
        (with_node(cpu_model="Grace"), "parts", "CPU", "Grace"),
        (with_node(installed_memory=480 * GiB), "parts", "memory", "480 GiB"),
        (with_node(nics=(Nic("mlx5_0", pci_address="0002:01"),)), "parts", "port mlx5_0", "0002:01"),
        (with_gpu(serial="777"), "parts", "GPU at 0008:01:00.0", "serial 777, GPU-00000000"),
        (with_gpu(serial=None), "parts", "GPU at 0008:01:00.0", "GB200, GPU-00000000"),
        (with_node(driver="590.44"), "versions", "driver", "590.44"),
        (with_node(cuda="13.1"), "versions", "CUDA", "13.1"),
        (with_node(kernel="6.11"), "versions", "kernel", "6.11"),
        (with_node(system="Ubuntu"), "versions", "system", "Ubuntu"),
        (with_node(bios="2.1"), "versions", "BIOS", "2.1"),
        (with_node(bmc=Bmc(firmware="7.10")), "versions", "BMC firmware", "7.10"),
        (
            with_node(disks=(Disk("sda", "A", "scsi", "", firmware="2"),)),
            "versions",
            "firmware of the disk at A",
            "2",
        ),
        (with_gpu(vbios="97"), "versions", "VBIOS at 0008:01:00.0", "97"),
        (with_gpu(firmware="590"), "versions", "firmware at 0008:01:00.0", "590"),
        (with_gpu(inforom="G5"), "versions", "InfoROM at 0008:01:00.0", "G5"),
        (with_node(nics=(Nic("mlx5_0", firmware="28"),)), "versions", "firmware of mlx5_0", "28"),
        ({"version": "9.0"}, "versions", "pytest-gpucert", "9.0"),
        ({"environment": {"NCCL_ALGO": "Ring"}}, "versions", "NCCL_ALGO", "Ring"),
        (
            {"checks": (check("nccl.all_reduce", conditions={"nccl_version": 2.28, "ranks": 4}),)},
            "versions",
            "nccl_version",
            "2.28",
        ),
    ],
)
def test_each_change_is_listed_once_with_both_sides(fields, section, what, after):
    changed = replace(record(), **fields)
    ((found, (change,)),) = changes(record(), changed).items()
    assert (found, change.what, change.after.endswith(after)) == (section, what, True)
    assert changes(changed, record())[section] == [Change(what, change.after, change.before)]


def test_a_lost_gpu_does_not_make_those_after_it_look_new():
    rest = tuple(replace(gpu, index=gpu.index - 1) for gpu in TRAY.gpus[1:])
    (change,) = compare(record(), record(**with_node(gpus=rest))).parts
    assert (change.what, change.after) == ("GPU at 0008:01:00.0", None)


@pytest.mark.parametrize("hosts", [(("n1",), ()), ((), ("n1",))])
def test_a_cluster_s_record_is_refused(hosts):
    with pytest.raises(BadInput, match="cluster"):
        compare(*(record(hosts=each) for each in hosts))


def moved(name, before, after, **fields):
    runs = (record(check(name, "gpu1", id="it", measurements=each), **fields) for each in (before, after))
    return compare(*runs).moved


def test_a_value_that_moved_is_listed_with_its_test():
    assert moved("gemm.fp32", (judged(80),), (judged(60),)) == [
        Moved("it", "gemm.fp32", ("gpu1",), "rate", 80, 60, "TFLOP/s", -25, False)
    ]


@pytest.mark.parametrize(
    ("name", "metric", "unit", "before", "after", "expected"),
    [
        ("gemm.fp32", "rate", "TFLOP/s", 80, 82, []),
        ("gemm.fp32", "rate", "TFLOP/s", 80, 100, [(25, True)]),
        ("gemm.fp32", "spread", "%", 1, 2, []),
        ("gemm.fp32", "wrong", "", 0, 2, []),
        ("bandwidth.h2d", "latency", "ns", 800, 1000, [(25, False)]),
        ("bandwidth.h2d", "latency", "ns", 800, 600, [(-25, True)]),
        ("health.temperature", "temperature", "C", 30, 60, []),
        ("site.disk", "retries", "", 80, 100, []),
        ("site.disk", "retries", "", 80, 120, [(50, False)]),
    ],
)
def test_only_benchmarks_beyond_their_noise_have_moved(name, metric, unit, before, after, expected):
    about = {"noise": "25%", "lower_is_better": ["retries"]}
    baseline = BaselineRecord("site.yaml", "", {"checks": {"site.disk": {"about": about}}})
    found = moved(name, *((Judged(metric, each, unit),) for each in (before, after)), baseline=baseline)
    assert [(each.percent, each.better) for each in found] == expected


@pytest.mark.parametrize(
    ("before", "after", "metrics"),
    [
        ((Judged("a", 80), judged(80)), (Judged("a", 40), judged(40)), ["rate"]),
        ((Judged("a", 80), Judged("b", 80)), (Judged("a", 40), Judged("b", 40)), ["a"]),
        ((Judged("a", 80, "", {"size": 8}),), (Judged("a", 40, "", {"size": 4}),), []),
        ((Judged("a", 80, "GB/s"),), (Judged("a", 40, "Gb/s"),), []),
    ],
)
def test_the_limited_values_or_else_the_first_are_compared_like_with_like(before, after, metrics):
    assert [each.metric for each in moved("site.any", before, after)] == metrics
