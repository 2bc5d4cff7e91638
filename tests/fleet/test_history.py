import json
import random
from dataclasses import replace
from datetime import timedelta

import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.fleet.history import moved, read_history
from pytest_gpucert.fleet.outliers import Kind
from pytest_gpucert.reports import history as report
from tests.fleet.records import HEALTHY, cluster, member, of_node, write, write_cluster
from tests.reports.records import MARKUP, START, node
from tests.runs import gpucert

TRIAD = Kind("stream.gpu", "triad", "GB/s", False, 3, None, (), ())
SLOWER = (*HEALTHY[:3], 71.7)


def flagged(kind, values):
    """After how many runs, as someone would learn who looks after each."""
    return next((count for count in range(len(values) + 1) if moved(kind, values[:count])), None)


def test_a_step_of_one_percent_shows_within_three_runs_and_a_steady_triad_raises_no_alarm():
    """Ten real runs had a range of 0.1%. Ten of these, at 0.05% standard deviation, have 0.15%."""
    for seed in range(200):
        draw = random.Random(seed)
        steady = [draw.gauss(3110, 1.55) for _ in range(40)]
        step = draw.randrange(6, 35)
        assert flagged(TRIAD, steady) is None
        assert (
            step
            < flagged(TRIAD, [x * (0.99 if at >= step else 1) for at, x in enumerate(steady)])
            <= step + 3
        )


def test_a_value_that_wanders_is_held_to_its_own_noise():
    copies = TRIAD._replace(noise=10)
    histories = [[draw.gauss(49.3, 1.3) for _ in range(60)] for draw in map(random.Random, range(200))]
    assert sum(bool(moved(copies, values)) for values in histories) == 0
    assert all(moved(copies, [*values, 35, 35]) for values in histories)


def test_neither_a_gain_nor_one_bad_run_is_flagged_but_a_slow_decline_is():
    assert not any(moved(TRIAD, [100] * 9 + last) for last in ([102, 102], [90], [90, 90, 100]))
    assert moved(TRIAD._replace(cost=True), [100] * 9 + [102, 102]).since == 9
    assert moved(TRIAD, [100 - 0.01 * at for at in range(100)])


def on_day(day, host="gpu04", **fields):
    return of_node(host, started=START + timedelta(day), **fields)


@pytest.fixture
def week(tmp_path):
    for day in range(7):
        write(tmp_path / "gpu04" / (f"earlier-{day}" if day else ""), on_day(day))
    write(tmp_path / "other", on_day(3, "gpu05", machine=replace(node(), gpus=())))
    return tmp_path


def test_a_node_s_gpu_falls_behind(week):
    assert "7 runs of gpu04 from 2026-03-04 to 2026-03-10; no value" in report.text(
        read_history([week], "gpu04", None)
    )
    for day in (7, 8):
        write(week / f"day{day}", on_day(day, rates=SLOWER))
    done = gpucert("history", week, "--node", "GPU04", "--json")
    (series,) = (each for each in json.loads(done.stdout)["series"] if each["moved"])
    assert (done.returncode, series["component"], series["moved"]["since"]) == (1, "gpu3 (165003)", 7)
    assert "71.7 TFLOP/s is 1.1% behind its first 72.5" in report.text(read_history([week], "gpu04", None))


def test_a_gpu_keeps_its_past_in_another_slot_and_node_and_a_new_one_has_none(week):
    tray = node()
    turned = replace(tray, gpus=tuple(replace(gpu, index=3 - gpu.index) for gpu in reversed(tray.gpus)))
    new = replace(tray, gpus=(*tray.gpus[:3], replace(tray.gpus[3], serial="170001", uuid="GPU-new")))
    for day in (7, 8):
        write(week / f"moved{day}", on_day(day, "gpu09", machine=turned, rates=SLOWER[::-1]))
        write(week / f"new{day}", on_day(day, machine=new, rates=SLOWER))
    found = read_history([week], None, "165003")
    assert [(run.host, run.slot) for run in found.runs[6:8]] == [("gpu04", "gpu3"), ("gpu09", "gpu0")]
    assert (
        [each.component for each in found.moved]
        == [each.component for each in found.series]
        == ["gpu0 (165003)"]
    )
    of_the_node = read_history([week], "gpu04", None)
    assert of_the_node.moved == []
    said = ["gpu3 was replaced: 165003, now 170001." in row[-1] for row in report.rows(of_the_node)]
    assert said == [False] * 7 + [True, False]


@pytest.mark.parametrize(("serial", "cleared"), [("165000", True), ("165001", False)])
def test_a_gpu_is_not_blamed_for_its_neighbour_s_fault(tmp_path, serial, cleared):
    write(tmp_path, on_day(0, rates=(72.5, 60)))
    ((*_, verdict, summary),) = report.rows(read_history([tmp_path], None, serial))
    assert (verdict, summary.startswith("No fault names this GPU.")) == ("FAILED", cleared)


def test_only_what_was_measured_anew_and_is_unedited_counts(week):
    write(week / "copy", on_day(2))
    write(week / "replay", on_day(7, origin="replay"))
    amended = on_day(8)
    write(
        week / "amended",
        replace(amended, checks=tuple(replace(each, finished=START) for each in amended.checks)),
    )
    path = write(week / "edited", on_day(9)) / "record.json"
    path.write_text(path.read_text().replace("72.5", "79.5"))
    write_cluster(week / "rack", cluster(member("gpu04"), member("gpu05")), gpu04=on_day(10, "localhost"))
    found = read_history([week], "gpu04", None)
    assert (len(found.runs), list(found.series[0].runs)) == (9, [*range(7), 8])
    assert ["was changed" in each.reason for each in found.unread] == [True]


def test_an_unknown_node_is_refused(week):
    with pytest.raises(BadInput, match="no record of gpu4 was found"):
        read_history([week], "gpu4", None)


def test_the_page_keeps_text_as_text(tmp_path):
    write(tmp_path / "a", on_day(0, MARKUP))
    assert "<svg" not in report.page(read_history([tmp_path], None, "165003"))  # one value is no plot
    write(tmp_path / "b", on_day(1, MARKUP))
    page = report.page(read_history([tmp_path], None, "165003"))
    assert ("<u id" in page, page.count("<svg")) == (False, 1)
