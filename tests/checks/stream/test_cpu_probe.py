import os
import platform
import re

import pytest
from llvmlite import binding as llvm

from pytest_gpucert.checks.stream.probe import native
from pytest_gpucert.checks.stream.probe.cpu import Team, measure, misplaced
from pytest_gpucert.units import MiB
from tests.checks.communication import causes, values

CPUS = sorted(os.sched_getaffinity(0))[:2]


@pytest.fixture
def team():
    return Team(CPUS, MiB + 1)


def test_each_thread_is_pinned_and_the_shares_cover_the_size(team):
    assert team._on_each(lambda _: os.sched_getaffinity(0)) == [{cpu} for cpu in CPUS]
    assert MiB < team.array_size == sum(share[0].nbytes for share in team.shares)


def test_one_round_computes_the_four_kernels_to_the_last_element(team):
    assert all(seconds > 0 for seconds in team.one_round().values())
    for share in team.shares:
        assert [set(array.round(12)) for array in share] == [{0.096}, {0.04}, {0.14}]


def test_a_wrong_value_is_a_fault(team):
    team.shares[-1][0][-1] *= 1 + 1e-9
    result = measure(team, 0)
    assert (values(result)["wrong"], causes(result)[0]) == (3, ("fault", "wrong-values"))


@pytest.mark.parametrize(
    ("triple", "cpu", "vector_multiply", "fused"),
    [
        ("x86_64-unknown-linux-gnu", "sapphirerapids", r"vmulpd.*ymm", "vfmadd"),
        ("x86_64-unknown-linux-gnu", "x86-64", r"mulpd.*xmm", "vfmadd"),
        ("aarch64-unknown-linux-gnu", "neoverse-v2", r"fmul\s+v\d+\.2d", "fmla"),
    ],
)
def test_the_kernels_are_vector_code_and_unfused(triple, cpu, vector_multiply, fused):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"llvmlite for {platform.machine()} cannot emit {triple}")
    assembly = target.create_target_machine(cpu=cpu, opt=3).emit_assembly(native.module())
    assert re.search(vector_multiply, assembly)
    assert fused not in assembly
    assert "__aarch64_" not in assembly  # helpers that the loader would not find


def test_arrays_on_another_node_are_not_judged():
    library = "7f00 default file=/lib/libc.so mapped=900 N0=900 kernelpagesize_kB=4\n"
    arrays = "7f10 default anon=1000 dirty=1000 N0={} N1={} kernelpagesize_kB=4\n"
    assert misplaced(library + arrays.format(10, 990), 1) == []
    (problem,) = misplaced(library + arrays.format(400, 600), 1)
    assert (problem.severity, "only 60%" in problem.message) == ("error", True)
