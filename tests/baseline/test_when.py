import pytest

from pytest_gpucert.baseline import when
from pytest_gpucert.errors import BadInput
from tests.baselines import baseline_of


def requirement_of(check, condition):
    text = f"checks:\n  {check}:\n    cases:\n    - {{when: {{{condition}}}, limits: {{}}}}"
    return baseline_of(text).checks[check]


@pytest.mark.parametrize(
    ("check", "condition", "name", "holds", "fails"),
    [
        ("nccl.all_reduce", "mnnvl: true", "mnnvl", True, False),
        ("nccl.all_reduce", "mnnvl: Yes", "mnnvl", True, False),
        ("nccl.all_reduce", "mnnvl: 'false'", "mnnvl", False, True),
        ("nccl.all_reduce", "min_size: 8 GiB", "size", 2**33, 2**33 - 1),
        ("nccl.all_reduce", "min_clique_size: 72", "clique_size", 72, 64),
        ("nccl.all_reduce", "nccl_version: 2.27.3", "nccl_version", "2.27.3", "2.27.5"),
        ("nccl.all_reduce", "nic_bandwidth: 400 Gb/s", "nic_bandwidth", 50, 400),
        ("site.ours", "disk: NVMe", "disk", "nvme", "sata"),
        ("site.ours", "version: 2.1", "version", "2.1", "2.10"),
        ("site.ours", "version: 2.10", "version", "2.10", "2.1"),
        ("site.ours", "version: 2.1.3", "version", "2.1.3", "2.1.4"),
        ("site.ours", "queues: 4", "queues", 4.0, 5),
        ("site.ours", "min_block_size: 1 MiB", "block_size", 2**20, 2**20 - 1),
        ("site.ours", "batch_size: 64", "batch_size", 64, 32),
        ("training.custom", "global_batch_size: 64", "global_batch_size", 64, 32),
        ("gpu_burn", "min_duration: 5 min", "duration", 300, 299),
        ("mlperf.server", "min_duration: 10 min", "min_duration", 600, 60),
        ("mlperf.server", "max_target_latency: 130 ms", "target_latency", 130, 131),
        ("mlperf.server", "model: 01-ai/Yi", "model", "01-ai/Yi", "bert-large"),
    ],
)
def test_a_condition_means_what_it_says(check, condition, name, holds, fails):
    read = requirement_of(check, condition)
    found = [when.matches(read.check, read.cases[0], {name: value}) for value in (holds, fails)]
    assert found == [True, False]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("nic_bandwidth: 400", "400 needs a unit"),
        ("min_size: 8", "8 needs a unit"),
        ("min_size: true", "not a number"),
        ("mnnvl: ture", "true or false, not 'ture'"),
        ("ranks: four", "expected a number"),
        ("ranks: 4 GB", "as a plain number"),
        ("min_nccl_version: 2.27", "can only be matched whole"),
    ],
)
def test_one_that_could_never_hold_is_refused(condition, cause):
    with pytest.raises(BadInput, match=cause):
        requirement_of("nccl.all_reduce", condition)
