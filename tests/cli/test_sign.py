"""With real OpenSSH, on records of the first release."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.record import store
from pytest_gpucert.record.signature import NotSigned, sign, signer_of
from tests.format1.records import unpacked, with_nodes
from tests.runs import ROOT, gpucert

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")


@pytest.fixture
def key(tmp_path):
    for name in ("other", "certificates"):
        argv = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "QA lab", "-f", tmp_path / name]
        subprocess.run(argv, check=True)
    return tmp_path / "certificates"


@pytest.fixture
def signed(key, tmp_path):
    sign(record := unpacked("host", tmp_path), key)
    return record


def test_a_customer_verifies_without_the_baseline(key, tmp_path):
    record = unpacked("h200", tmp_path)
    assert gpucert("sign", record, "--key", key).returncode == 0
    (node,) = store.read_record(record).nodes
    demands = ("--signer", f"{key}.pub", "--serial", node.gpus[0].serial, "--json")
    answer = json.loads(gpucert("verify", record, *demands, "--node", "NODE01").stdout)
    assert (answer["problems"], answer["node"], answer["baseline"]) == ([], "node01", "vm.yaml")
    assert answer["signer"].startswith("QA_lab (SHA256:")
    done = gpucert("verify", record, "--signer", tmp_path / "other.pub", "--node", "gpu04")
    assert (done.returncode, done.stdout.count("NOT VERIFIED")) == (1, 2)
    assert "give --baseline" in gpucert("verify", record).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_or_an_allowed_signers_file_as_windows_saves_it(signed, key, tmp_path, encoding):
    ours, other = (path.with_suffix(".pub").read_text() for path in (key, tmp_path / "other"))
    for text, name in ((other + ours, "QA_lab"), (f"# Lab\nx {other}qa@lab {ours}", "qa@lab")):
        (tmp_path / "signers").write_text(text, encoding, newline="\r\n")
        assert signer_of(signed, tmp_path / "signers").startswith(f"{name} (SHA256:")


def test_a_resealed_record_loses_its_signature(signed, key):
    store.write_record(signed, store.read_record(signed))
    assert store.alterations(signed) == []
    with pytest.raises(NotSigned, match="does not hold"):
        signer_of(signed, key.with_suffix(".pub"))
    (signed / store.SIGNATURE).write_text("garbage")
    with pytest.raises(NotSigned, match="not signed by a key"):
        signer_of(signed, key.with_suffix(".pub"))
    (signed / store.SIGNATURE).unlink()
    with pytest.raises(NotSigned, match=r"not signed$"):
        signer_of(signed, key.with_suffix(".pub"))


def test_bad_input_names_its_cause_and_keeps_the_signature(signed, key):
    before = (signed / store.SIGNATURE).read_text()
    with pytest.raises(BadInput, match="holds no SSH public key"):
        signer_of(signed, key)
    with pytest.raises(BadInput, match="absent cannot sign"):
        sign(signed, key.with_name("absent"))
    (signed / store.REPORT).write_text("PASSED")
    with pytest.raises(BadInput, match=r"report\.html was changed"):
        sign(signed, key)
    assert (signed / store.SIGNATURE).read_text() == before


@pytest.mark.parametrize("changed", [None, store.RECORD, store.REPORT, "evidence/survey/stdout.txt"])
def test_the_manual_s_steps_with_openssh_alone_cover_a_cluster_s_nodes(key, tmp_path, changed):
    record = unpacked("cluster", tmp_path)
    store.write_record(record, replace(store.read_record(record), verdict="PASSED", origin="live"))
    sign(record, key)
    if changed:
        with (with_nodes(record)[0] / changed).open("a") as file:
            file.write("\n")
    done = with_openssh_alone(record)
    assert (done.returncode, bool(store.alterations(record))) == (bool(changed), bool(changed)), done.stderr


@pytest.mark.parametrize(("fields", "code"), [({}, 0), ({"verdict": "FAILED"}, 1), ({"origin": "replay"}, 1)])
def test_those_steps_accept_only_a_live_pass(key, tmp_path, fields, code):
    record = unpacked("host", tmp_path)
    store.write_record(record, replace(store.read_record(record), **fields))
    sign(record, key)
    assert with_openssh_alone(record).returncode == code


def with_openssh_alone(record):
    manual = (ROOT / "docs/commands.md").read_text()
    (steps,) = re.findall(r'```sh\n(echo "supplier .*?)```', manual, re.DOTALL)
    return subprocess.run(["sh", "-e", "-c", steps], cwd=record, capture_output=True, text=True)


def test_the_report_shows_its_record_s_fingerprint(healthy_tray):
    assert store.stored_fingerprint(healthy_tray.folder) in (healthy_tray.folder / store.REPORT).read_text()
