import gzip
import hashlib
import json
import os
import re
import shlex
from dataclasses import replace
from datetime import timedelta
from zipfile import ZipFile

import pytest
import yaml
from pydantic import TypeAdapter

from pytest_gpucert.baseline.load import load
from pytest_gpucert.checks.known import known_checks
from pytest_gpucert.diagnosis.findings import shortened
from pytest_gpucert.errors import BadInput
from pytest_gpucert.hardware.components import Adapter, Dimm, Disk
from pytest_gpucert.hardware.node import Nic, Node
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import BaselineRecord, Replacement
from pytest_gpucert.results import fault
from pytest_gpucert.rma import bug_report
from pytest_gpucert.rma.archive import write_return
from pytest_gpucert.rma.claims import read_claims
from pytest_gpucert.rma.components import component
from pytest_gpucert.rma.summary import faults, title, values
from pytest_gpucert.running.command import ExitStatus
from pytest_gpucert.running.process import execute
from pytest_gpucert.running.snapshot import SNAPSHOT
from tests import runs
from tests.fleet.records import cluster, member, of_node
from tests.format1.records import unpacked
from tests.reports import browser
from tests.reports.records import (
    START,
    check,
    finding,
    gemms,
    judged,
    marked_up,
    node,
    record,
    running,
    write_evidence,
)
from tests.simulation.benchmarks import Simulation
from tests.simulation.machines import hgx

SLOW = record(*gemms(72, 73, 74, 50))


def sealed(folder, content):
    store.write_record(folder, replace(content, files=store.hash_files(folder)))
    return folder


def packed(folder, executor=execute):
    write_return(folder, path := folder.parent / "return.zip", executor)
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def words_of(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", " ", page.decode(), flags=re.DOTALL).split())


def test_each_faulty_gpu_of_the_first_release_gets_its_summary_and_only_its_evidence(tmp_path):
    files = packed(folder := unpacked("failed", tmp_path))
    evidence = {tuple(name.split("/")[:3:2]) for name in files if "/evidence/" in name}
    assert evidence == {("gpu3-of-node01", "gemm-gpu3"), ("gpu1-of-node01", "stream-gpu1")}
    text = words_of(files["gpu1-of-node01/summary.html"])
    for fact in (
        *(
            "NVIDIA GB200",
            "Part number not read",
            "1650000000002",
            "module 2, PCI 0009:01:00.0",
            "VBIOS 96.00.A5.00.1A",
        ),
        *("6,248 GB/s ≥ 6,800 GB/s", " UTC", "suites/test_stream.py", "simulated record"),
        store.stored_fingerprint(folder),
    ):
        assert fact in text
    hashes = json.loads(files["gpu1-of-node01/fault.json"])["files"]
    assert hashes == {name: hashlib.sha256(files[f"gpu1-of-node01/{name}"]).hexdigest() for name in hashes}
    (tmp_path / "sent.yaml").write_bytes(files["gpu1-of-node01/baseline.yaml"])
    assert "stream.gpu" in load(str(tmp_path / "sent.yaml"), known_checks()).checks


def test_a_node_that_fails_with_every_partner_is_returned_with_the_tests_between_nodes(tmp_path):
    files = packed(unpacked("cluster-bad-node", tmp_path))
    assert {name.split("/")[0] for name in files} == {"gpu02"}
    assert {name.split("/")[2] for name in files if "/evidence/" in name} == {"groups"}
    assert "419 GB/s" in words_of(files["gpu02/summary.html"])


def test_a_clusters_record_returns_the_component_that_a_nodes_own_record_names(tmp_path):
    sealed(tmp_path / "evidence/nodes/n1/certification/n1", of_node("n1", rates=(72, 50)))
    (claim,) = read_claims(sealed(tmp_path, cluster(member("n0"), member("n1", "failed"))))
    assert [(each.name, each.serial) for each in claim.components] == [("gpu1", "165001")]


def test_a_fault_that_only_the_clusters_record_holds_is_not_lost(tmp_path):
    sealed(tmp_path / "evidence/nodes/n1/certification/n1", of_node("n1"))
    (claim,) = read_claims(sealed(tmp_path, cluster(member("n0"), member("n1", "failed"))))
    assert [(each.name, each.kind) for each in claim.components] == [("n1", "node")]


def test_a_gpu_that_only_lags_the_others_comes_with_its_own_value_and_evidence(tmp_path):
    own = [replace(each, evidence=each.parts) for each in gemms(80, 81, 70)]
    for each in own:
        write_evidence(tmp_path, each.parts[0])
    spread = check("gemm.fp32", id="suites/test_spread.py::test_spread[gemm.fp32]", outcome="failed")
    (claim,) = read_claims(
        sealed(tmp_path, record(*own, spread, findings=(finding(spread, parts=("gpu2",)),)))
    )
    assert {name.split("/")[1] for name in claim.files} == {"gpu2"}
    assert [(each.measured, each.others) for each in values(claim)] == [("70 TFLOP/s", "80.5 TFLOP/s")]
    assert claim.command.endswith("suites/test_spread.py suites/test_gemm.py")


def test_an_inspections_fault_comes_with_the_snapshot_and_is_repeated_by_the_whole_run(tmp_path):
    write_evidence(tmp_path, SNAPSHOT.name)
    (claim,) = read_claims(
        sealed(tmp_path, record(check("health.ecc", "gpu0", outcome="failed"), burn_in=60))
    )
    assert "evidence/survey/stdout.txt" in claim.files
    assert claim.command.endswith("--gpucert-level=standard --gpucert-burn-in=60s")


def test_the_dates_are_of_this_gpu_and_not_of_the_one_that_it_replaced(tmp_path):
    days = [START + timedelta(days=day) for day in range(4)]
    *earlier, last = (replace(gemms(50)[0], finished=days[day]) for day in (0, 2, 3))
    replaced = (Replacement("gpu0", "serial 1", "serial 2", days[1]),)
    (claim,) = read_claims(sealed(tmp_path, record(replace(last, earlier=tuple(earlier)), replaced=replaced)))
    assert claim.dates == days[2:]


def failed(name, *parts, cause, message="bad", blames=(), **fields):
    problems = (fault(cause, message, *blames),)
    line = f"{' '.join((*parts, name))}: {message}"
    return check(name, *parts, outcome="failed", problems=problems, message=line, **fields)


def one_finding(tests, **fields):
    evidence = shortened([test.message for test in tests])
    return finding(tests[0], evidence=evidence, tests=tuple(test.id for test in tests), **fields)


@pytest.mark.parametrize("repeats", [6, 9], ids=["last-in-the-finding", "cut-from-the-finding"])
def test_each_cause_has_a_line_and_a_value_before_any_has_a_second(tmp_path, repeats):
    tests = [
        failed(f"gemm.p{n}", "gpu3", cause="wrong-values", measured=judged(5, metric="wrong"))
        for n in range(repeats)
    ]
    ecc = {"message": "2 uncorrectable errors", "measured": judged(2, metric="uncorrected")}
    tests.append(failed("health.ecc", "gpu3", cause="ecc-uncorrected", **ecc))
    content = record(*tests, findings=(one_finding(tests, cause="wrong-values"),))
    text = words_of(packed(sealed(tmp_path / "record", content))["gpu3-of-tray-07/summary.html"])
    assert "gpu3 gemm.p0: bad gpu3 health.ecc: 2 uncorrectable errors gpu3 gemm.p1: bad" in text
    assert "(more in fault.json)" in text
    assert "gpu3 health.ecc uncorrected" in text


def test_one_finding_does_not_crowd_out_the_others(tmp_path):
    groups = [[failed(f"{name}.p{n}", "gpu3", cause=f"{name}{n}") for n in range(7)] for name in "abcd"]
    findings = tuple(one_finding(tests, title=f"Fault {n}") for n, tests in enumerate(groups))
    folder = sealed(tmp_path / "record", record(*(t for tests in groups for t in tests), findings=findings))
    assert all(each.lines for each in faults(read_claims(folder)[0]))
    text = words_of(packed(folder)["gpu3-of-tray-07/summary.html"])
    assert all(each.title in text for each in findings)


EIGHT = tuple(f"gpu{n}" for n in range(8))


@pytest.mark.parametrize(
    ("cause", "parts", "expected"),
    [
        ("wrong-version", ("BMC firmware", *EIGHT), "Firmware mismatch in tray-07: BMC firmware, 8 GPUs"),
        ("wrong-version", ("BIOS", "kernel"), "Version mismatch in tray-07: BIOS, kernel"),
        ("wrong-version", ("BIOS",), "BIOS of tray-07"),
        ("fabric-down", EIGHT, "8 GPUs of tray-07"),
        ("slow-fabric", EIGHT[:2], "gpu0-gpu1 of tray-07"),
    ],
)
def test_the_title_says_what_is_returned_and_every_gpu_shows_its_serial(tmp_path, cause, parts, expected):
    test = failed("inventory.bill", cause=cause, blames=parts)
    content = record(test, nodes=(node(8),), findings=(finding(test, cause=cause, parts=parts),))
    folder = sealed(tmp_path / "record", content)
    assert title(read_claims(folder)[0]) == expected
    (page,) = (words_of(text) for name, text in packed(folder).items() if name.endswith("summary.html"))
    assert all(gpu.serial in page for gpu in node(8).gpus if gpu.id in parts)


PINS = {
    "inventory.bill": {"with": {"bmc": "7.10"}},
    "inventory.driver": {"with": {"version": "580.95.05"}},
    "health.firmware": {"with": {"vbios": "96.00.99.00.01"}},
    "site.test_fan": {"level": "quick"},
}


@pytest.mark.parametrize(
    ("name", "cause", "kept", "selected"),
    [
        ("health.ecc", "ecc-uncorrected", [], []),
        ("health.firmware", "inforom-corrupt", [], []),
        ("health.firmware", "wrong-version", ["health.firmware"], ["suites/test_health.py"]),
        ("inventory.bill", "component-missing", ["inventory.bill"], ["suites/test_inventory.py"]),
    ],
)
def test_the_suppliers_baseline_pins_only_what_failed(tmp_path, name, cause, kept, selected):
    baseline = BaselineRecord("ours.yaml", "", {"format": 1, "checks": PINS | {"health.ecc": {}}})
    content = record(failed(name, "gpu0", cause=cause), baseline=baseline)
    files = packed(sealed(tmp_path / "record", content))
    sent = yaml.safe_load(files["gpu0-of-tray-07/baseline.yaml"])["checks"]
    unpinned = {"inventory.driver": {}, "health.firmware": {}, "health.ecc": {}}
    assert sent == unpinned | {each: PINS[each] for each in kept}
    assert json.loads(files["gpu0-of-tray-07/fault.json"])["command"].split()[3:] == selected


@pytest.mark.parametrize(
    ("name", "serial", "position"),
    [
        ("mlx5_0.2", "MT1", "PCI 0000:5e:00.0, port 2"),
        ("adapter 0000:6e:00.0", "MT2", "PCI 0000:6e:00.0"),
        ("nvme0", "S1", "0000:e5:00.0"),
        ("DIMM B7", "D1", "B7"),
        ("gpu7", None, None),
    ],
)
def test_other_components_have_their_serial_and_position(name, serial, position):
    machine = replace(
        node(),
        nics=tuple(Nic("mlx5_0", port, "0000:5e:00.0") for port in (1, 2)),
        adapters=tuple(Adapter(f"0000:{n + 4}e:00.0", "15b3:1021", serial=f"MT{n}") for n in (1, 2)),
        disks=(Disk("nvme0", "0000:e5:00.0", "nvme", "0000:e5:00.0", serial="S1"),),
        dimms=(Dimm("B7", 2**36, serial="D1"),),
    )
    found = component(name, machine)
    assert (found.serial, found.position) == (serial, position)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (record(*gemms(72)), "a.zip", "is PASSED and shows no fault"),
        (record(*gemms(72), amends=(START,)), "a.zip", "from before the repair"),
        (running(), "a.zip", "never finished"),
        (SLOW, "record.json", "end its name in .zip"),
        (SLOW, "evidence/a.zip", "would alter the record"),
    ],
)
def test_what_supports_no_return_is_refused_and_nothing_is_written(tmp_path, content, name, message):
    with pytest.raises(BadInput, match=message):
        write_return(sealed(tmp_path, content), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["record.json"]


def test_altered_evidence_and_links_out_of_the_record_are_refused(tmp_path):
    write_evidence(folder := tmp_path / "record", "gemm")
    content = record(replace(gemms(50)[0], evidence=("gemm",)))
    sealed(folder, content)
    (tmp_path / "notes.txt").write_text("ours")
    (folder / "evidence/gemm/notes.txt").symlink_to(tmp_path / "notes.txt")
    with pytest.raises(BadInput, match=r"notes\.txt was added"):
        packed(folder)
    with pytest.raises(BadInput, match="outside the record"):
        packed(sealed(folder, content))


WRITES = "echo report $* | gzip > nvidia-bug-report.log.gz"
HUNG = replace(node(), gpus=(), driver_state="hung")
TWIN = replace(node(), gpus=tuple(replace(gpu, uuid=f"{gpu.uuid}-twin") for gpu in node().gpus))


@pytest.mark.parametrize(
    ("here", "origin", "script", "report", "said"),
    [
        (node(), "live", WRITES, b"report\n", "made with this summary."),
        (HUNG, "live", WRITES, b"report --safe-mode\n", "made with this summary."),
        (node(), "live", f"{WRITES}; sleep 600", b"report\n", "incomplete: nvidia-bug-report.sh hung"),
        (node(), "live", "echo 'ERROR: Please run it as root.'; exit 1", None, "Please run it as root"),
        (TWIN, "live", WRITES, None, "not made on the node"),
        (replace(HUNG, hostname="login"), "live", WRITES, None, "not made on the node"),
        (node(), "replay", WRITES, None, "this is a replay record"),
    ],
    ids=["own", "driver-hung", "tool-hangs", "not-root", "same-name", "elsewhere", "replay"],
)
def test_the_bug_report_is_made_only_on_the_records_own_node(
    tmp_path, monkeypatch, here, origin, script, report, said
):
    (tool := tmp_path / bug_report.TOOL).write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    if "sleep" in script:
        monkeypatch.setattr(bug_report, "DEADLINE", 2)

    def executor(command, folder, environment):
        if command.name != SNAPSHOT.name:
            return execute(command, folder, environment)
        (folder / "stdout.txt").write_bytes(TypeAdapter(Node).dump_json(here))
        return ExitStatus("exited")

    files = packed(sealed(tmp_path / "record", replace(SLOW, origin=origin)), executor)
    made = files.get("gpu3-of-tray-07/nvidia-bug-report.log.gz")
    assert (made and gzip.decompress(made)) == report
    assert said in words_of(files["gpu3-of-tray-07/summary.html"])


def test_without_the_tool_nothing_is_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    files = packed(sealed(tmp_path / "record", SLOW), executor=None)
    assert "nvidia-bug-report.sh was not found" in words_of(files["gpu3-of-tray-07/summary.html"])


def test_text_stays_text_in_the_page_and_in_the_zips_names(tmp_path):
    files = packed(sealed(tmp_path / "record", marked_up(tmp_path / "record")))
    assert all(re.fullmatch(r"[\w-]+", name.split("/")[0]) for name in files)
    page = next(text for name, text in files.items() if name.endswith("summary.html")).decode()
    assert not re.search(r"<script|<u |\x1b|\x00", page)
    assert "injected" in page


def longest(parts):
    """More of everything than the page has room for."""
    long = "Many Long Words " * 40
    machine = replace(node(16, long, long), product=long, system=long, serial=long, bios=long)
    tests = [
        check(
            "gemm.fp32", "gpu0", id=f"suites/test_{'x' * 22}{n % 5}.py::{n}", measured=judged(1, metric=long)
        )
        for n in range(20)
    ]
    ids = tuple(test.id for test in tests)
    evidence = tuple(f"{n} {long}" for n in range(7))
    found = finding(tests[0], parts=parts, title=long, evidence=evidence, action=long, tests=ids)
    return record(*tests, nodes=(machine,), findings=(found,) * 9, origin="simulated")


@runs.only_in_ci
@pytest.mark.parametrize(
    "parts",
    [(), ("gpu0",), ("gpu16",), tuple(f"gpu{n}" for n in range(16))],
    ids=["node", "one-gpu", "lost-gpu", "many-gpus"],
)
def test_the_longest_summary_prints_on_one_page(tmp_path, parts):
    files = packed(sealed(tmp_path / "record", longest(parts)))
    page = next(text for name, text in files.items() if name.endswith("summary.html"))
    (tmp_path / "summary.html").write_bytes(page)
    # Chromium prints on US Letter, which is shorter than A4.
    browser.run(tmp_path, "summary.html", f"--print-to-pdf={tmp_path / 'summary.pdf'}")
    assert len(re.findall(rb"/Type\s*/Page\b", (tmp_path / "summary.pdf").read_bytes())) == 1


@runs.only_in_ci
def test_the_summarys_command_repeats_the_fault_from_the_zip_alone(tmp_path, certify_on):
    machine = Simulation(hgx(), {"gemm.fp32 gpu5": 0.7})
    run = certify_on(machine, "h100.yaml", "--gpucert-level=quick")
    done = runs.gpucert("rma", run.folder, "-o", tmp_path / "return.zip", "--json")
    (claim,) = json.loads(done.stdout)["claims"]
    assert claim["components"][0]["part_number"] == "692-2G520-0200-000"
    with ZipFile(tmp_path / "return.zip") as archive:
        archive.extractall(tmp_path / "supplier")
    bench = tmp_path / "supplier" / claim["folder"]
    command = shlex.split(json.loads((bench / "fault.json").read_text())["command"])
    again = runs.certify(bench, machine, None, *command[1:])
    assert [each.where for each in again.record.findings] == [run.record.findings[0].where]


@runs.only_in_ci
def test_the_summarys_command_passes_on_a_healthy_machine_with_other_firmware(tmp_path, certify_on):
    ours, theirs = hgx(), hgx()
    pins = {"with": {"vbios": ours.gpus[0].vbios}}
    checks = {"inventory.bill": pins, "health.firmware": pins}
    (tmp_path / "ours.yaml").write_text(json.dumps({"format": 1, "extends": "h100.yaml", "checks": checks}))
    ours.gpus[3].uncorrected = 2
    for gpu in theirs.gpus:
        gpu.vbios = "96.00.74.00.01"
    run = certify_on(ours, "ours.yaml", "--gpucert-level=inspect")
    (claim,) = write_return(run.folder, tmp_path / "return.zip")
    with ZipFile(tmp_path / "return.zip") as archive:
        archive.extractall(tmp_path / "supplier")
    bench, command = tmp_path / "supplier" / claim.folder, shlex.split(claim.claim.command)[1:]
    healthy = runs.certify(bench, theirs, None, *command, out="healthy")
    assert healthy.exit_code == 0, healthy.output
    theirs.gpus[5].uncorrected = 2
    assert runs.certify(bench, theirs, None, *command).having("failed") == ["test_ecc[gpu5]"]
