import csv
import io
import re
from dataclasses import replace

import pytest

from pytest_gpucert.fleet.fleet import summarise_fleet
from pytest_gpucert.record.schema import Replacement
from pytest_gpucert.reports.fleet import heat_map, words
from pytest_gpucert.reports.fleet.page import page
from pytest_gpucert.reports.fleet.sheet import sheet
from tests.fleet.records import of_node, write, write_nodes
from tests.reports import browser
from tests.reports.records import MARKUP, SPELT_OUT, START, check, judged, node, waived


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = write_nodes(
        tmp_path_factory.mktemp("fleet"),
        12,
        n3=of_node("n3", waived(), check("health.xid")),
        n7=of_node("n7", rates=(72.5, 72.5, 69, 72.5), machine=replace(node(), driver="570.1")),
        n10=of_node("n10", rates=(60, 72.5, 72.5, 72.5)),
    )
    (folder / "n12").mkdir()
    return summarise_fleet([folder])


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    folder = write_nodes(tmp_path_factory.mktemp("marked"), 2)
    site = check(f"site.{MARKUP}", MARKUP, outcome="failed")
    write(
        folder / "<u id='injected'>", of_node(f"host {MARKUP}", site, machine=replace(node(), driver=MARKUP))
    )
    return summarise_fleet([folder])


def test_the_text_puts_the_worst_first_and_the_sum_last(fleet):
    lines = words.text(fleet).splitlines()
    assert [line.split()[:2] for line in lines[:6:2]] == [
        ["n10", "FAILED"],
        ["n7", "PASSED"],
        ["n0", "PASSED"],
    ]
    assert lines[3].split(None, 1) == [
        "outlier",
        "gpu2 gemm.fp32 rate: 69 TFLOP/s, 4.8% behind the median of 72.5",
    ]
    assert "  driver 570.1: 1 node (n7)" in lines
    assert "  gemm.fp64 on n3" in lines
    assert any(line.endswith("n12 holds no record.json") for line in lines)
    assert lines[-1] == "12 nodes: 1 FAILED, 11 PASSED; 2 outliers; 1 folder not read"


def test_each_cell_that_is_not_plainly_good_has_a_mark(fleet):
    nodes = words.worst_first(fleet)
    columns = heat_map.columns(nodes)
    assert list(columns) == ["health.*", "gemm.fp32", "gemm.fp64"]
    (block,) = heat_map.blocks(nodes, columns)
    cells = {
        (
            nodes[(mark.y - heat_map.HEAD) // heat_map.ROW].host,
            list(columns)[(mark.x - heat_map.NAMES) // heat_map.COLUMN],
        ): mark.text
        for mark in block.marks
    }
    assert cells == {
        ("n10", "gemm.fp32"): "\N{MULTIPLICATION SIGN}",
        ("n7", "gemm.fp32"): "5",
        ("n3", "gemm.fp64"): "w",
    }
    assert sum(path.count("M") for path in block.paths.values()) == 12 * 2 + 1


def test_every_node_of_a_large_fleet_has_a_row(fleet):
    many = replace(fleet, nodes=[replace(fleet.nodes[0], host=f"h{number}") for number in range(200)])
    assert re.findall(r"<title>(h\d+)</title>", page(many)) == [f"h{number}" for number in range(200)]


def test_the_page_stands_alone_and_keeps_text_as_text(marked_up):
    assert not re.search(r"<script|<link|<img|<u |https?:|\x1b|\x00", page(marked_up))


def test_a_browser_shows_it_without_css_or_scripts(fleet, marked_up, tmp_path):
    (tmp_path / "fleet.html").write_text(page(fleet))
    (tmp_path / "marked.html").write_text(page(marked_up))
    seen = browser.look_at(tmp_path, ["fleet.html", "marked.html"])
    strict = seen["fleet.html", True]
    assert (strict["has_css"], strict["drawings"], strict["width"]) == (False, ["Nodes by check"], 1000)
    assert "12 nodes: 1 FAILED" in strict["first_screen"]
    assert "4.8% behind" in strict["first_screen"]
    assert not seen["marked.html", False]["injected"]
    assert f"host {SPELT_OUT}" in seen["marked.html", False]["unfolded"]


def test_a_lag_within_the_fleets_scatter_is_shown_and_is_no_outlier(tmp_path):
    scattered = {f"n{n}": of_node(f"n{n}", rates=[rate]) for n, rate in enumerate((70, 73, 75, 77, 79))}
    nodes = summarise_fleet([write_nodes(tmp_path, **scattered)]).nodes
    (block,) = heat_map.blocks(nodes, heat_map.columns(nodes))
    assert [mark.text for mark in block.marks] == ["7"]
    assert list(block.paths) == [heat_map.LOOKS[name].colour for name in ("passed", "behind")]


def rows(fleet, folder):
    return list(csv.DictReader(io.StringIO(sheet(fleet, folder).removeprefix("\N{BYTE ORDER MARK}"))))


def test_the_sheet_has_serials_findings_actions_and_a_link(tmp_path):
    slow = of_node("n1", rates=(72.5, 60), machine=replace(node(2), serial="SN-1", driver="570.1"))
    write_nodes(tmp_path / "rack #1", 3, n1=slow)
    (tmp_path / "rack #1/n1/report.html").touch()
    fleet = summarise_fleet([tmp_path], ["n0", "n1", "n2", "n3"])
    missing, bad, good, _ = rows(fleet, tmp_path / "sheets")
    assert (missing["node"], missing["verdict"], missing["good"]) == ("n3", "NO RECORD", "no")
    assert (good["node"], good["good"], good["findings"], good["report"]) == ("n0", "yes", "", "")
    wanted = {
        "verdict": "FAILED",
        "serial": "SN-1",
        "gpu_serials": "gpu0 165000, gpu1 165001",
        "findings": "FAULT gpu1 (serial 165003): Slower than the baseline",
        "actions": "Check its cooling.",
        "report": "../rack #1/n1/report.html",
    }
    assert {name: bad[name] for name in wanted} == wanted
    assert "driver: 570.1, against 580.95.05" in bad["differences"]
    shown = page(fleet, tmp_path / "sheets")
    for fact in ('href="../rack%20%231/n1/report.html"', "SN-1", "gpu1&nbsp;165001", "Check its cooling."):
        assert fact in shown
    assert "3 nodes: 1 to look at, 2 good" in shown
    assert "2 nodes to look at" in shown  # with the one that has no record


def test_the_sheet_says_what_is_accepted_and_what_was_not_seen(tmp_path):
    unjudged = (check("host.sensors", coverage="unread"), check("storage.speed", coverage="not-applicable"))
    replaced = (Replacement("gpu3", "A", "B"),)
    write(tmp_path / "before", of_node("n0", rates=(60,), started=START.replace(year=2025)))
    write(tmp_path / "after", of_node("n0", check("host.pcie"), *unjudged, replaced=replaced))
    fleet = summarise_fleet([tmp_path])
    (row,) = rows(fleet, tmp_path)
    assert (row["baseline"], row["level"], row["unread"]) == ("gb200.yaml", "standard", "host.sensors")
    assert row["past"] == "gpu3 was replaced: A, now B.\n1 other record of this node FAILED."
    shown = page(fleet)
    assert "host.sensors on n0" in shown
    assert "n0 gpu3 was replaced: A, now B." in shown
    assert "1 node judged by gb200.yaml at the standard level" in shown.partition('id="sign-off"')[2]
    (block,) = heat_map.blocks(fleet.nodes, columns := heat_map.columns(fleet.nodes))
    assert [mark.title for mark in block.marks] == ["n0 host.sensors: unread"]
    assert sum(path.count("M") for path in block.paths.values()) == len(columns) - 1


def test_a_second_slow_gpu_is_named(tmp_path):
    def with_gpu0_at(rate):
        return (check(f"gemm.{name}", "gpu0", measured=judged(rate, 1)) for name in ("fp64", "bf16", "fp8"))

    others = {host: of_node(host, *with_gpu0_at(100)) for host in ("n1", "n2")}
    slow = of_node("n0", *with_gpu0_at(50), rates=(72.5, 72.5, 69, 72.5))
    first, second = words.lags(summarise_fleet([write_nodes(tmp_path, 3, n0=slow, **others)]).nodes[0])
    assert first.startswith("gpu0 gemm.fp64")
    assert first.endswith("; also gemm.bf16, gemm.fp8")
    assert second.startswith("gpu2 gemm.fp32")


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((each, f"'{each}") for each in ("=1+1", "+A1", "-A1", "@SUM(A1)", " =A1")),
        *((each, f"'{each}") for each in ("0012345", "1650000000001", "12E34", "3-4", "dec01", "TRUE")),
        ("a;=A1", "a;'=A1"),
        ("a\r=A1", "a\\r=A1"),
        *((each, each) for each in ("gpu-01", "7XK2 1", 'a,"b"', "Malmö", "dec")),
    ],
)
def test_text_stays_text_in_a_spreadsheet(fleet, text, cell, tmp_path):
    (row,) = rows(
        replace(fleet, nodes=[replace(fleet.nodes[0], host=text, serial=text)], unread=[]), tmp_path
    )
    assert (row["node"], row["serial"]) == (cell, cell)
