import math
from dataclasses import replace
from datetime import timedelta
from html.parser import HTMLParser

import pytest

from pytest_gpucert.hardware.node import UnreachableGpu
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import Replacement
from pytest_gpucert.reports.html import page
from pytest_gpucert.reports.junit import junit_xml
from pytest_gpucert.reports.listing import listings
from pytest_gpucert.reports.words import attempt
from pytest_gpucert.results import Measurement, error, fault
from tests.reports.records import (
    SPELT_OUT,
    START,
    check,
    gemms,
    judged,
    marked_up,
    node,
    record,
    running,
    waived,
    write_evidence,
)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self._pieces = set(), set(), []
        self.feed(source)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)
        self._pieces.append(" " if tag in ("td", "br") else "")

    def handle_data(self, data):
        self._pieces.append(data)


@pytest.fixture
def text_of(tmp_path):
    return lambda made: Page(page(made, tmp_path)).text


def test_only_a_live_pass_calls_itself_a_certificate(text_of):
    passed = record(*gemms(72))
    assert "Certificate of acceptance" in text_of(passed)
    for other in (record(*gemms(50)), running(), replace(passed, verdict="INCOMPLETE")):
        assert "Certificate of acceptance" not in text_of(other)
    for origin in ("replay", "simulated"):
        text = text_of(replace(passed, origin=origin))
        assert "Certificate of acceptance" not in text
        assert "It is no certificate." in text


@pytest.mark.parametrize(
    ("fields", "heading"),
    [
        ({"level": "inspect"}, "Inspection report"),
        ({"gpus": ("gpu0", "gpu3")}, "Test report of gpu0, gpu3 only"),
        ({"level": "inspect", "gpus": ("gpu0",)}, "Inspection report of gpu0 only"),
    ],
)
def test_a_pass_that_does_not_certify_the_node_is_headed_for_what_it_is(text_of, fields, heading):
    text = text_of(record(*gemms(72), **fields))
    assert f"{heading} PASSED" in text
    assert "Certificate of acceptance" not in text


def test_a_gpu_that_was_not_chosen_is_not_called_passed(text_of):
    assert "gpu0 passed 165000 gpu1 not tested 165001" in text_of(record(*gemms(72), gpus=("gpu0",)))


def test_the_fingerprint_comes_before_the_findings(text_of):
    made = record(*gemms(50))
    assert f"Fingerprint {store.fingerprint(made)}" in text_of(made).partition("1 finding")[0]


def test_a_measurement_stands_beside_its_limit_its_source_and_the_peak(text_of):
    measured = judged(72, source="a datasheet", derived=True)
    text = text_of(record(check("gemm.fp32", "gpu0", measured=measured)))
    assert "gpu0 passed rate 72 TFLOP/s ≥ 68.9 TFLOP/s derived 90% of 80" in text
    assert "Source: a datasheet" in text


def test_an_amendment_shows_the_attempt_that_failed(text_of):
    good, bad = gemms(72, 50)
    made = record(replace(good, earlier=(replace(bad, parts=good.parts, message="it was slow"),)))
    text = text_of(replace(made, amends=(made.started,)))
    assert "gemm.fp32 on gpu0: passed on the second try" in text
    assert "earlier, failed: it was slow" in text


def test_earlier_attempts_with_the_same_result_are_only_counted(text_of):
    good, slow = gemms(72, 72, 72, 72), gemms(50, 50, 50, 50)
    made = record(
        replace(good[0], earlier=(good[0],)),
        replace(good[1], earlier=(good[1], good[1])),  # and gpu1 was replaced
        replace(good[2], earlier=(good[2], slow[2])),
        replace(slow[3], earlier=(good[3], slow[3])),
        amends=(START,),
        replaced=(Replacement("gpu1", "serial 1", "serial 2"),),
    )
    assert [[text for _, text in entry.remarks] for entry in listings(made)[0].entries] == [
        [],
        [],
        ["passed on the third try", "earlier, failed: gpu2 gemm.fp32: too slow"],
        ["too slow", "failed on the third try", "earlier, passed: gpu3 gemm.fp32: fine"],
    ]
    assert "2 tests passed again." in text_of(made)


def test_a_waiver_comes_before_the_measurements(text_of):
    text = text_of(record(*gemms(72), waived()))
    assert text.index("until 2027-01-31 for GPU-00000003: RMA 1234 open") < text.index("Overview")


def test_the_placeholder_shows_no_result(text_of):
    text = text_of(running())
    assert "RUNNING" in text
    assert "pass" not in text.lower()


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 0, -1, 1e300])
def test_no_figure_breaks_the_page(text_of, value):
    measured = judged(value, metric="bandwidth")
    curve = tuple(Measurement("bandwidth", value, "", {axis: 0.0}) for axis in ("size", "second"))
    parts = [("gpu0",), ("gpu1",), ("gpu0", "gpu1")]
    made = record(*(check("gemm.bf16", *each, measured=measured, curve=curve) for each in parts))
    assert "GPU pairs" in text_of(made)


def test_many_nodes_are_folded(text_of):
    made = record(*gemms(72, 71), nodes=tuple(node(hostname=f"tray-{n}") for n in range(18)))
    assert "18 nodes tray-0, tray-1, tray-2 and 15 more" in text_of(made)


def test_markup_stays_text(tmp_path):
    source = page(marked_up(tmp_path), tmp_path)
    parsed = Page(source)
    assert "u" not in parsed.tags
    assert not {"\x00", "\x1b"} & set(source)
    for field in ("host", "name", "output", "baseline", "reason", "summary", "source", "problem", "variable"):
        assert f"{field} {SPELT_OUT}" in parsed.text


def test_the_page_needs_no_script_no_style_attribute_and_no_other_file(tmp_path):
    parsed = Page(page(marked_up(tmp_path), tmp_path))
    assert not parsed.tags & {"script", "link", "img", "iframe"}
    assert not parsed.attributes & {"style", "src", "onclick"}


def test_endless_output_does_not_grow_the_page(tmp_path):
    for number in range(100):
        write_evidence(tmp_path, f"run{number}", "<&>\n" * 10_000)
    made = record(*(check("gemm.fp32", f"gpu{n}", evidence=(f"run{n}",)) for n in range(100)))
    assert len(page(made, tmp_path).encode()) < 800_000


def test_a_gpu_is_called_passed_only_where_the_node_is(text_of):
    assert "gpu2 passed 165002 gpu3 waived 165003" in text_of(record(*gemms(72), waived()))
    assert "gpu0 no finding 165000 gpu1 fault 165001" in text_of(record(*gemms(72, 50)))


def test_a_lost_gpu_keeps_its_place_among_the_others(text_of):
    first, _, third = node(3).gpus
    lost = replace(node(3), gpus=(first, third), unreachable_gpus=(UnreachableGpu(1, "lost"),))
    made = record(check("inventory.count", "gpu1", outcome="failed"), nodes=(lost,))
    assert "165000 gpu1 fault unreachable gpu2" in text_of(made)


def test_a_failure_at_a_good_speed_gives_its_reason(text_of):
    sockets = fault("socket-fallback", "it used sockets")
    made = record(check("nccl.alltoall", measured=judged(72), outcome="failed", problems=(sockets,)))
    assert "it used sockets" in text_of(made).rpartition("All measurements")[0]


def test_checks_that_did_not_run_are_named_once(text_of):
    why = (error("not-run", "cut off"),)
    idle = [
        check(name, f"gpu{n}", outcome="not-run", problems=why) for name in ("a.x", "b.y") for n in range(4)
    ]
    assert "8 tests not run cut off a.x, b.y" in text_of(record(*idle, verdict="INCOMPLETE"))


def test_a_new_gpu_has_had_no_earlier_try(text_of):
    def failed(minute, *parts, **fields):
        return check(
            "gemm.fp32", *parts, outcome="failed", finished=START + timedelta(minutes=minute), **fields
        )

    replaced = (Replacement("gpu3", "serial 1", "serial 2", START + timedelta(minutes=10)),)
    history = {
        "passed after gpu3 was replaced": [failed(1, "gpu3"), failed(2, "gpu3")],
        "passed on the second try after gpu3 was replaced": [failed(1, "gpu3"), failed(11, "gpu3")],
        "passed on the second try": [failed(1, "gpu0")],
    }
    for said, earlier in history.items():
        test = check("gemm.fp32", *earlier[0].parts, earlier=tuple(earlier))
        made = record(test, amends=(START,), replaced=replaced)
        assert said in junit_xml(made).splitlines()
        assert ("note", said) in listings(made)[0].entries[0].remarks
        assert ("second try" in text_of(made)) == ("second try" in said)
    of_the_node = check("gemm.fp32", earlier=(failed(1, problems=(fault("slow", "slow", "gpu3"),)),))
    assert attempt(of_the_node, replaced) == "passed after gpu3 was replaced"
