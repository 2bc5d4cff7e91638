import json
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.fleet.fleet import summarise_fleet
from pytest_gpucert.hardware.components import Dimm
from pytest_gpucert.record.schema import BaselineRecord
from pytest_gpucert.record.store import append_journal, move_aside
from pytest_gpucert.results import error
from tests.fleet.records import (
    absent,
    cluster,
    group,
    isolation,
    member,
    of_node,
    write,
    write_cluster,
    write_nodes,
)
from tests.reports.records import START, check, gemms, node, running

LATER = START + timedelta(hours=1)
FAILING = (72.5, 60, 72.5, 72.5)


def summary(*paths):
    return summarise_fleet(paths)


def verdicts(fleet):
    return {each.host: each.verdict for each in fleet.nodes}


def test_each_node_keeps_its_verdict(tmp_path):
    assert summary(write_nodes(tmp_path, 3)).good
    fleet = summary(write_nodes(tmp_path, 3, n1=of_node("n1", rates=FAILING)))
    assert verdicts(fleet) == {"n0": "PASSED", "n1": "FAILED", "n2": "PASSED"}
    assert fleet.nodes[1].outcomes == {"health.ecc": "passed", "gemm.fp32": "failed"}
    assert not fleet.good


def test_a_record_counts_once_however_it_is_reached(tmp_path):
    write_nodes(tmp_path / "rack" / "a", 2)
    (tmp_path / "rack" / "latest").symlink_to("a")
    (tmp_path / "rack" / "a" / "up").symlink_to("..")
    fleet = summary(tmp_path, tmp_path / "rack/a/n0", tmp_path / "rack/a/n1/record.json")
    assert (list(verdicts(fleet)), fleet.superseded, fleet.unread) == (["n0", "n1"], [], [])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("other", "counts"),
    [
        ({"started": LATER}, "PASSED"),
        ({"started": START - timedelta(hours=1)}, "FAILED"),
        ({"started": START}, "FAILED"),
        ({"started": LATER, "origin": "replay"}, "FAILED"),
    ],
)
def test_the_newest_live_record_of_a_host_counts(tmp_path, order, other, counts):
    folders = (
        write(tmp_path / "a", of_node("n0", rates=FAILING)),
        write(tmp_path / "b", of_node("n0", **other)),
    )
    fleet = summary(*folders[::order])
    assert verdicts(fleet) == {"n0": counts}
    assert [run.verdict != counts for run in fleet.superseded] == [True]


def test_what_was_moved_aside_is_not_the_present_state(tmp_path):
    write_nodes(tmp_path, 2)
    aside = [move_aside(tmp_path / host) for host in ("n0", "n1")]
    write(tmp_path / "n0", of_node("n0", rates=FAILING, started=START - timedelta(days=1)))
    fleet = summary(tmp_path)
    assert verdicts(fleet) == {"n0": "FAILED"}
    missing = f"{tmp_path / 'n1'} holds no record.json; a later run moved one to {aside[1]}"
    assert [each.reason for each in fleet.unread] == [missing]
    assert "moved aside" in summary(tmp_path / "n0", aside[1]).unread[0].reason


def rerun(folder, *records):
    """Into one folder, an hour apart."""
    for hour, each in enumerate(records):
        move_aside(folder)
        write(folder, replace(each, started=START + timedelta(hours=hour)))
    return summary(folder)


def test_running_again_into_one_folder_hides_no_failure(tmp_path):
    failed = of_node("n0", check("memory.pattern", "gpu0", outcome="failed"))
    cured, quick = of_node("n0", check("memory.pattern", "gpu0")), of_node("n0", level="quick")
    assert verdicts(rerun(tmp_path / "a", failed, quick, quick)) == {"n0": "FAILED"}
    fleet = rerun(tmp_path / "b", failed, cured, quick)
    assert (fleet.good, fleet.nodes[0].earlier_failures, len(fleet.superseded)) == (True, 1, 2)


def test_another_machine_or_a_killed_run_in_that_folder_is_no_part_of_the_fleet(tmp_path):
    (tmp_path / "earlier-1").mkdir()
    fleet = rerun(tmp_path, of_node("n1", rates=FAILING), of_node("n0"))
    assert (verdicts(fleet), fleet.good) == ({"n0": "PASSED"}, True)


def test_neither_a_killed_run_nor_an_amendment_that_errs_changes_what_counts(tmp_path):
    failed, quick = of_node("n0", check("memory.pattern", outcome="failed")), of_node("n0", level="quick")
    erred = of_node("n0", check("memory.pattern", outcome="error"), amends=(START,))
    assert verdicts(rerun(tmp_path / "a", failed, erred, quick)) == {"n0": "FAILED"}
    killed = of_node("n0", verdict="RUNNING")
    assert rerun(tmp_path / "b", of_node("n0"), killed, of_node("n0", level="inspect")).good


def test_a_replay_in_place_that_fails_counts(tmp_path):
    assert not rerun(tmp_path, of_node("n0"), of_node("n0", rates=FAILING, origin="replay")).good


@pytest.mark.parametrize("spoil", [lambda text: text[:500], lambda text: text.replace('Z"', '"')])
def test_a_damaged_record_that_was_moved_aside_is_named(tmp_path, spoil):
    rerun(tmp_path, of_node("n0", rates=FAILING), of_node("n0"))
    (path,) = tmp_path.glob("earlier-*/record.json")
    path.write_text(spoil(path.read_text()))
    assert [each.record for each in summary(tmp_path).unread] == [str(path.parent)]


def test_a_displaced_record_that_this_user_may_not_open_is_named(tmp_path, monkeypatch):
    rerun(tmp_path, of_node("n0", rates=FAILING), of_node("n0"))
    (closed,), exists = tmp_path.glob("earlier-*"), type(tmp_path).exists

    def as_another_user(path):  # no mode keeps root out
        if path.parent == closed:
            raise PermissionError(13, "Permission denied")
        return exists(path)

    monkeypatch.setattr(type(tmp_path), "exists", as_another_user)
    assert [each.record for each in summary(tmp_path).unread] == [str(closed)]


def test_a_cluster_that_passes_in_the_same_folder_with_a_spare_is_good(tmp_path):
    write_cluster(tmp_path, cluster(member("n0"), member("n1"), group("n0", "n1", busbw=100)))
    move_aside(tmp_path)
    checks = (member("n0"), member("spare"), group("n0", "spare"))
    write_cluster(tmp_path, cluster(*checks, started=LATER))
    assert summary(tmp_path).good


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: text[:500], "not JSON"),
        (lambda text: "", "not JSON"),
        (lambda text: "[]", "not a record"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade"),
        (lambda text: text.replace('"PASSED"', '"FINE"'), "verdict: Input should be"),
        (lambda text: text.replace('"passed"', '"failed"', 1), "does not follow from the checks"),
        (lambda text: json.dumps(json.loads(text) | {"checks": []}), "does not follow from the checks"),
    ],
)
def test_an_unreadable_record_is_named(tmp_path, spoil, reason):
    path = write_nodes(tmp_path, 3) / "n1" / "record.json"
    path.write_text(spoil(path.read_text()))
    fleet = summary(tmp_path)
    assert list(verdicts(fleet)) == ["n0", "n2"]
    assert [(each.record, reason in each.reason) for each in fleet.unread] == [(str(path.parent), True)]
    assert not fleet.good


def test_a_record_that_windows_saved_is_read(tmp_path):
    path = write_nodes(tmp_path, 1) / "n0" / "record.json"
    path.write_text(path.read_text(), encoding="utf-16")
    assert verdicts(summary(tmp_path)) == {"n0": "PASSED"}


def test_a_node_that_left_no_finished_record_is_named(tmp_path):
    write_nodes(tmp_path, 2)
    write(tmp_path / "n1-again", replace(running(), nodes=(node(hostname="n1"),), started=LATER))
    append_journal(tmp_path / "n1-again", gemms(60))
    write(tmp_path / "n2", running())
    (tmp_path / "n3").mkdir()
    (tmp_path / "n3" / "slurm.out").write_text("killed")
    (tmp_path / "n4").symlink_to("unmounted")
    fleet = summary(tmp_path)
    assert verdicts(fleet) == {"n0": "PASSED", "n1": "RUNNING"}
    assert fleet.nodes[1].outcomes == {"gemm.fp32": "failed"}
    assert [each.record for each in fleet.unread] == [str(tmp_path / host) for host in ("n2", "n3", "n4")]


def test_no_record_at_all_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"holds no record\.json"):
        summary(tmp_path)
    with pytest.raises(BadInput, match="typo: no such folder"):
        summary(write_nodes(tmp_path, 1), tmp_path / "typo")


def test_skew_is_among_like_parts(tmp_path):
    def machine(name, *vbioses, **fields):
        own = node(len(vbioses), name=name)
        gpus = tuple(replace(gpu, vbios=vbios) for gpu, vbios in zip(own.gpus, vbioses, strict=True))
        return replace(own, gpus=gpus, **fields)

    fleet = summary(
        write_nodes(
            tmp_path,
            3,
            n0=of_node("n0", machine=machine("GB200", "97.1", "97.2", driver="570.1")),
            n1=of_node("n1", machine=machine("GB200", "97.1", "97.1")),
            n2=of_node(
                "n2", machine=machine("GB300", "98.0"), baseline=BaselineRecord("gb200.yaml", "ab", {})
            ),
        )
    )
    assert {skew.what: list(skew.versions.items()) for skew in fleet.skew} == {
        "driver": [("580.95.05", ["n1", "n2"]), ("570.1", ["n0"])],
        "VBIOS of GB200": [("97.1", ["n0", "n1"]), ("97.2", ["n0"])],
        "baseline": [("gb200.yaml (hash 5f5f5f5f5f5f)", ["n0", "n1"]), ("gb200.yaml (hash ab)", ["n2"])],
    }
    assert fleet.good


def test_a_cluster_record_gives_its_nodes_under_their_listed_names(tmp_path):
    record = cluster(*map(member, "abcd"), group("a", "b"), group("c", "d"))
    fleet = summary(write_cluster(tmp_path, record, c=of_node("localhost", rates=(72.5, 72.5, 69, 72.5))))
    assert verdicts(fleet) == dict.fromkeys("abcd", "PASSED")
    assert [(each.host, list(each.outliers)) for each in fleet.nodes if each.outliers] == [
        ("c", ["gemm.fp32"])
    ]
    assert fleet.nodes[0].outcomes["nccl.all_reduce (pair)"] == "passed"


NOT_RUN = group("a", "b", scope="all", outcome="not-run", problems=(error("not-run", "interrupted"),))


@pytest.mark.parametrize(
    ("checks", "of_a", "of_b"),
    [
        ((isolation("bad-node", "a"),), "FAILED", "PASSED"),
        ((isolation("bad-path", "a", "b"),), "INCOMPLETE", "INCOMPLETE"),
        ((), "INCOMPLETE", "INCOMPLETE"),
        ((NOT_RUN, isolation("bad-node", "a")), "FAILED", "INCOMPLETE"),
    ],
)
def test_a_failed_group_fails_only_the_node_that_is_blamed(tmp_path, checks, of_a, of_b):
    record = cluster(*map(member, "abcd"), absent("e"), group("a", "b", busbw=500), group("c", "d"), *checks)
    fleet = summary(write_cluster(tmp_path, record))
    assert verdicts(fleet) == {"a": of_a, "b": of_b, "c": "PASSED", "d": "PASSED", "e": "INCOMPLETE"}
    assert fleet.nodes[-1].summary == "excluded: no answer"


def test_a_member_without_its_own_record_has_not_passed(tmp_path):
    write_cluster(tmp_path, cluster(member("a"), member("b"), group("a", "b")))
    shutil.rmtree(tmp_path / "evidence/nodes/b")
    fleet = summary(tmp_path)
    assert verdicts(fleet) == {"a": "PASSED", "b": "INCOMPLETE"}
    assert "holds no record.json" in fleet.nodes[1].summary


def test_a_killed_cluster_run_passes_no_node(tmp_path):
    record = cluster(member("a"), member("b"), verdict="RUNNING")
    append_journal(write_cluster(tmp_path, record), record.checks[:1])
    assert verdicts(summary(tmp_path)) == {"a": "RUNNING", "b": "RUNNING"}


def test_a_failed_cluster_run_stands_until_all_its_nodes_have_run_again(tmp_path):
    checks = member("a"), member("b"), group("a", "b", busbw=500), isolation("bad-node", "a")
    write_cluster(tmp_path / "first", cluster(*checks))
    write(tmp_path / "a-alone", of_node("a", started=LATER))
    fleet = summary(tmp_path)
    assert (verdicts(fleet), fleet.good) == ({"a": "PASSED", "b": "PASSED"}, False)
    again = *checks[:2], group("a", "b"), check("cluster.isolation")
    write_cluster(tmp_path / "second", cluster(*again, started=LATER))
    assert summary(tmp_path).good


def with_gpus(*numbers, **fields):
    own = node()
    gpus = (replace(gpu, uuid=f"GPU-{number}") for gpu, number in zip(own.gpus, numbers, strict=False))
    return replace(own, gpus=tuple(gpus), **fields)


@pytest.mark.parametrize(
    ("name", "before", "after", "same"),
    [
        ("localhost", with_gpus(0, 1, 2, 3), with_gpus(4, 5, 6, 7), False),
        ("n0", with_gpus(0, 1, 2, 3), with_gpus(4, 5, 6, 7), False),
        ("localhost", with_gpus(0, 1, 2, 3), with_gpus(4, 5, 6, 3), False),  # one GPU has moved over
        ("localhost", with_gpus(0, 1, 2, 3), with_gpus(0, 1, 2, 7), True),
        ("localhost", with_gpus(2), with_gpus(0, 1, 2, 3), True),
        ("n0", with_gpus(), with_gpus(0, 1, 2, 3), True),  # its driver was dead
        ("ubuntu", with_gpus(), with_gpus(0, 1, 2, 3), False),
        ("localhost.localdomain", with_gpus(), with_gpus(), False),
        ("n0", with_gpus(serial="A"), with_gpus(0, 1, 2, 3, serial="B"), False),
    ],
)
def test_a_pass_supersedes_a_failure_only_of_the_same_machine(tmp_path, name, before, after, same):
    write(tmp_path / "a", of_node(name, rates=FAILING, machine=before))
    write(tmp_path / "b", of_node(name, machine=after, started=LATER))
    fleet = summary(tmp_path)
    apart = {f"{name} (a)": "FAILED", f"{name} (b)": "PASSED"}
    assert verdicts(fleet) == ({name: "PASSED"} if same else apart)
    assert (fleet.good, len(fleet.superseded)) == (same, same)


def test_a_name_that_two_machines_share_vouches_for_no_record_without_gpus(tmp_path):
    write(tmp_path / "a", of_node("image", rates=FAILING, machine=with_gpus()))
    for folder, first in (("b", 0), ("c", 4)):
        write(tmp_path / folder, of_node("image", machine=with_gpus(*range(first, first + 4)), started=LATER))
    assert verdicts(summary(tmp_path)) == {
        "image (a)": "FAILED",
        "image (b)": "PASSED",
        "image (c)": "PASSED",
    }


def test_a_quick_pass_does_not_undo_the_failure_of_a_check_that_it_did_not_run(tmp_path):
    write(tmp_path / "standard", of_node("n0", check("memory.pattern", "gpu1", outcome="failed")))
    write(tmp_path / "prolog", of_node("n0", level="quick", started=LATER + timedelta(hours=1)))
    fleet = summary(tmp_path)
    assert [(each.verdict, each.record) for each in fleet.nodes] == [("FAILED", str(tmp_path / "standard"))]
    write(tmp_path / "repaired", of_node("n0", check("memory.pattern", "gpu1"), started=LATER))
    assert summary(tmp_path).good


def test_no_smaller_cluster_makes_good_a_failure_between_nodes(tmp_path):
    def run_on(hosts, busbw, **when):
        record = cluster(*map(member, hosts), group(*hosts, busbw=busbw))
        write_cluster(tmp_path / f"{hosts}-{busbw}", replace(record, **when))

    run_on("abcd", 500)
    for half in ("ab", "cd"):
        run_on(half, 900, started=LATER)
    assert not summary(tmp_path).good
    run_on("abcd", 900, started=LATER)
    assert summary(tmp_path).good


def test_no_node_makes_good_a_failure_between_nodes_by_itself(tmp_path):
    checks = member("a"), member("b"), group("a", "b", busbw=500)
    write_cluster(tmp_path / "cluster", cluster(*checks))
    for host in "ab":
        write(tmp_path / host, of_node(host, started=LATER))
    fleet = summary(tmp_path)
    assert verdicts(fleet) == {"a": "PASSED", "b": "PASSED"}
    assert ([each.verdict for each in fleet.clusters], fleet.good) == (["FAILED"], False)


def as_passed(path):
    path.write_text(path.read_text().replace('"FAILED"', '"PASSED"').replace('"failed"', '"passed"'))


def test_a_failed_record_that_was_edited_to_a_pass_does_not_count(tmp_path):
    write_nodes(tmp_path, 2, n1=of_node("n1", rates=FAILING))
    as_passed(tmp_path / "n1/record.json")
    fleet = summary(tmp_path)
    assert (verdicts(fleet), fleet.good) == ({"n0": "PASSED"}, False)
    assert fleet.unread[0].reason.endswith("n1/record.json was changed after its run")


def test_the_seals_of_a_cluster_and_of_its_nodes_are_checked(tmp_path):
    write_cluster(tmp_path / "a", cluster(member("n0"), member("n1")), n1=of_node("n1", rates=FAILING))
    write_cluster(tmp_path / "b", cluster(member("n2", "failed")))
    as_passed(tmp_path / "a/evidence/nodes/n1/certification/n1/record.json")
    as_passed(tmp_path / "b/record.json")
    fleet = summary(tmp_path)
    assert verdicts(fleet) == {"n0": "PASSED", "n1": "INCOMPLETE"}
    assert [each.record for each in fleet.unread] == [str(tmp_path / "b")]


def test_expected_nodes_without_a_record_are_named(tmp_path):
    for folder, host in enumerate(("n0", "N1.rack", "n2", "n3.rack")):
        write(tmp_path / str(folder), of_node(host))
    write(tmp_path / "twin", of_node("n0", machine=with_gpus(4, 5, 6, 7)))
    assert summarise_fleet([tmp_path], ["n0", "n1", "n2.rack"]).good
    fleet = summarise_fleet([tmp_path], ["n0", "n1", "n2.rack", "n3.other", "n4"])
    assert (fleet.missing, fleet.unexpected, fleet.good) == (["n3.other", "n4"], ["n3.rack"], False)
    assert len(fleet.nodes) == 5


def test_hardware_that_differs_is_listed_and_what_was_not_read_is_not(tmp_path):
    def machine(dimms, more=0):
        installed = tuple(Dimm(f"A{n}", 2**36, 4800, serial=f"{more}-{n}") for n in range(dimms))
        return replace(node(), dimms=installed, installed_memory=dimms * 2**36 + more)

    machines = {"n0": machine(4), "n1": machine(4, 2**20), "n2": machine(3), "n3": node()}
    fleet = summary(write_nodes(tmp_path, 4, **{n: of_node(n, machine=each) for n, each in machines.items()}))
    memory, dimms = fleet.hardware
    assert memory.versions == {"256 GiB": ["n0", "n1"], "192 GiB": ["n2"]}
    assert dimms.versions["3 \N{MULTIPLICATION SIGN} 64 GiB 4800 MT/s"] == ["n2"]


def test_a_node_of_a_cluster_has_its_own_findings_once_and_those_between_nodes(tmp_path):
    own, pair = member("n1", "failed"), group("n0", "n1", busbw=100)
    run = cluster(member("n0"), own, pair)
    fleet = summary(write_cluster(tmp_path, run, n1=of_node("n1", rates=FAILING)))
    places = {each.host: [todo.where.split()[0] for todo in each.findings] for each in fleet.nodes}
    assert places == {"n0": ["n0-n1"], "n1": ["gpu1", "n0-n1"]}
