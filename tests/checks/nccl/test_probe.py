"""The NCCL probe driving several simulated GPUs from one process, read by its job."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pytest_gpucert.checks.nccl.job import Nccl
from pytest_gpucert.checks.nccl.probe import collectives as nccl_collectives
from pytest_gpucert.checks.nccl.probe import library as nccl_library
from pytest_gpucert.checks.nccl.probe import main as nccl
from pytest_gpucert.checks.nccl.probe import pair
from pytest_gpucert.checks.nccl.probe.layout import Layout
from pytest_gpucert.model.traffic import COLLECTIVES
from tests.checks.communication import causes, context_of, evidence_of, node_of, values
from tests.checks.nccl.simulated_library import SimulatedNccl
from tests.cuda.emulated import EmulatedGpus, needs_compiler

SIZE = 4096
OVER_NVLINK = "node:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/direct pointer\n"


@pytest.fixture
def library(monkeypatch, request):
    gpus = EmulatedGpus(monkeypatch, getattr(request, "param", 3))
    simulated = SimulatedNccl(monkeypatch, gpus)
    monkeypatch.setattr(nccl, "visible_gpus", lambda: gpus.uuids)
    with np.errstate(over="ignore", invalid="ignore"):  # timed runs in place add up whatever is there
        yield simulated


@pytest.fixture
def served(library, capsys, tmp_path):
    def serve(*collectives):
        context = context_of(node_of(len(library.gpus.uuids)))
        sizes = dict.fromkeys(collectives, SIZE)
        assert nccl.serve(sizes, None, None) == 0
        command = Nccl(collectives[0]).command(context)
        command = replace(command, asked={**command.asked, **sizes})
        evidence = evidence_of(tmp_path, command, OVER_NVLINK + capsys.readouterr().out)
        return {collective: Nccl(collective).read(evidence, context) for collective in collectives}

    return serve


@needs_compiler
@pytest.mark.parametrize("library", [1, 3, 8], indirect=True)
def test_right_collectives_have_no_wrong_values(library, served):
    ranks = len(library.gpus.uuids)
    for result in served(*COLLECTIVES).values():
        assert (values(result)["wrong"], result.problems) == (0, ())
        assert {"ranks": ranks, "nodes": 1, "size": SIZE}.items() <= result.conditions.items()
    assert library.devices == {rank: rank for rank in range(ranks)}


@needs_compiler
@pytest.mark.parametrize(("ranks", "ended"), [(None, []), (3, ["destroyed"] * 3)])
def test_only_a_launched_process_takes_the_time_to_close(library, ranks, ended):
    assert nccl.serve({"all_reduce": SIZE}, ranks, 0) == 0
    assert library.ended == ended


@needs_compiler
@pytest.mark.parametrize("library", [130], indirect=True)
def test_sums_stay_exact_with_many_ranks(library):
    with nccl_library.connect(library.gpus.uuids, 0, 130) as communicator:
        assert nccl_collectives.Collectives(communicator, SIZE).wrong(Layout("all_reduce", SIZE, 130)) == 0


@needs_compiler
@pytest.mark.parametrize("collective", COLLECTIVES)
def test_one_flipped_bit_on_the_last_rank_is_counted(library, collective):
    def flip(rank, received):
        received.view(np.uint32)[-1] ^= rank == 2

    library.tamper = flip
    with nccl_library.connect(library.gpus.uuids, 0, 3) as communicator:
        wrong = nccl_collectives.Collectives(communicator, SIZE).wrong(Layout(collective, SIZE, 3))
    assert wrong == (3 if collective == "alltoall" else 1)  # it arrives as three messages


@needs_compiler
@pytest.mark.parametrize(
    ("collective", "size", "factor", "sizes_with_data"),
    [("all_reduce", 4096, 4 / 3, 10), ("broadcast", 4096, 1, 10), ("all_gather", 4080, 2 / 3, 7)],
)
def test_figures_are_those_of_nccl_tests(served, monkeypatch, collective, size, factor, sizes_with_data):
    def seconds(self, layout, iterations, in_place):
        return layout.whole * 4 / (300e9 if in_place else 100e9)

    monkeypatch.setattr(nccl_collectives.Collectives, "seconds", seconds)
    result = served(collective)[collective]
    average = 200 * factor * sizes_with_data / 10
    expected = {"busbw": 100 * factor, "busbw_peak": 300 * factor, "busbw_avg": average, "wrong": 0}
    assert values(result) == pytest.approx(expected)
    assert (len(result.curve), result.curve[-1].labels) == (sizes_with_data, {"size": size})


@needs_compiler
def test_an_error_of_nccl_aborts_every_rank_and_reaches_every_check(library, served):
    library.status = 1
    for result in served("all_reduce", "broadcast").values():
        assert (causes(result), result.measurements) == ([("error", "crashed")], ())
    assert library.ended == ["aborted"] * 3


def test_file_cache_in_a_gpus_memory_is_not_busy(library, served):
    library.gpus.free, library.gpus.file_cache = SIZE - 1, 100 * SIZE
    assert causes(served("all_reduce")["all_reduce"]) == []


def test_a_full_gpu_is_busy_not_broken(library, served):
    library.gpus.free = SIZE - 1
    assert causes(served("all_reduce")["all_reduce"]) == [("error", "busy")]


def test_the_launcher_numbers_the_processes():
    assert nccl.first_rank(4, {"SLURM_PROCID": "3"}) == 12
    assert nccl.first_rank(8, {"SLURM_PROCID": "0", "OMPI_COMM_WORLD_RANK": "1"}) == 8
    assert nccl.first_rank(4, {"SLURM_PROCID": "3", "PMIX_RANK": "0"}) == 12
    assert nccl.first_rank(4, {"PMI_RANK": "2"}) == 8
    with pytest.raises(ValueError, match="give --first-rank"):
        nccl.first_rank(8, {})


@needs_compiler
@pytest.mark.parametrize("library", [2], indirect=True)
def test_a_pair_over_nics_checks_its_values_and_reports_a_failure(library, monkeypatch, tmp_path):
    monkeypatch.setattr(pair, "SIZE", SIZE)
    monkeypatch.setattr(pair, "visible_gpus", lambda: library.gpus.uuids)

    def transfer(name):
        pair.main(tmp_path / name)
        return json.loads((tmp_path / name).read_text())

    sound = transfer("sound")
    assert (sound["wrong"], sound["problem"], sound["rate"] > 0) == (0, None, True)
    library.tamper = lambda rank, received: np.put(received, 7, received[7] + rank)
    assert transfer("tampered")["wrong"] == 3  # one in each checked round
    library.status = 6
    assert transfer("refused")["problem"]["cause"] == "crashed"
