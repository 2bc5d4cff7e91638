"""What is frozen of each release stays as it was, and no release goes unfrozen."""

import hashlib

import pytest

from pytest_gpucert import __version__
from pytest_gpucert.baseline import releases
from pytest_gpucert.baseline.load import load
from pytest_gpucert.baseline.locate import shipped_names
from pytest_gpucert.baseline.releases import RELEASED, baselines_of, earlier_release, frozen_versions
from pytest_gpucert.checks.known import known_checks
from tests.releases import freeze, to_freeze

# As the first release itself computed them, and as its records hold them.
HASHES = {
    "_inspections": "f64fe9c69a5d9b3eabff1a88e33d328a8caca42cecc54147a7db8f329e48b7b6",
    "_unjudged": "5cb451c7728107f06a17a7cdc2a3db678af14e0300e7775010550156460574a6",
    "a100": "847178d913daa48d701eea138cf3e2e9428139c71a39b70ed1a1ba119a6699ba",
    "aws-gb200": "f55fbc1c7ede464f723da729ff2952f6aa789dea6231cebc4c296365540bee00",
    "aws-gb300": "af3c443fff175c0eff017b72b3ae2920914a0e8c4dc2ede2c5b67ef9584dcaa8",
    "aws-h100": "5510976ca47ce84f567275fb60306532abbe9029593a9bededf554e9faf0fb9d",
    "b200": "9c0a4a2f37990a109d15263d4b14f9b4a87dbf43584b53a41cfbad98ee55d029",
    "gb200-nvl72": "f6197ccec7659dec3459b3d7f129a7a79cd5a1f14adecb9d15c235c803916043",
    "gb200": "8eedb32286a32d5e5f8feb1a7d4ce1350b3b23b93df0c330afb9efbb06b68c2d",
    "gb300": "da7e0fea437c40c833fa0eef4e3eb4f32331cadc266327c1bbfe43eae3e3e089",
    "gcp-gb200": "8b9313577523f21450456fcffa36747e8d3707124962263e040f3dc6fd3ef8ea",
    "gcp-h100": "d93cda9a0fe64d24692a2c972d762dd7a85ef66d7fc90874b8b705345ade1f8a",
    "h100-1gpu": "02b16872c465a437f52c90e6ce40ea256aaf58beccdbec97ed660d7fb6479ed9",
    "h100-ib": "7ab3ee5659ef445e8165b626e8a7f0af1aae2e009741d832c830b0b57f73ec66",
    "h100": "261a792f3a30c0aa5fe458df61f32aa798ccc1d49f6c4d19b974d717962c3bda",
    "h200-1gpu": "f24dc8cfccc12744d4f958d97c16758648ff7228b7b1acaa4ff2b888535bd9ee",
    "h200": "a58ffa0e2d2d514fd0e882065361a6219f6bcf20d209143fb1de4a37ce66ec97",
    "host": "25c32cb9bcdd56c81575f462a1e719c098c0f5c003526dfd8efe02031d6f8232",
}
# Of all that is frozen of each release.
DIGESTS = {
    "0.1.0": "24b7b037250c10f0c49603966fe9c245e39d630e84e78e398013a0a8e2564506",
    "0.2.0": "480f7d54081e1b3a84e2d084a26bf891674e3dc4748b913ed5d48d4d35ede5cd",
}


def frozen(folder):
    files = sorted(set(folder.rglob("*.yaml")) - {folder / "changes.yaml"})
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_first_release_s_baselines_keep_their_hashes():
    folder, release = baselines_of("0.1.0"), earlier_release("0.1.0")
    found = {
        path.stem: load(path.stem, known_checks(), (), release, folder).hash for path in folder.iterdir()
    }
    assert found == HASHES


@pytest.mark.parametrize("version", frozen_versions())
def test_a_frozen_release_is_never_edited(version):
    files = frozen(RELEASED / version)
    digest = hashlib.sha256(b"".join(name.encode() + content for name, content in files.items())).hexdigest()
    assert digest == DIGESTS.get(version), f"restore its files, or add a new release to DIGESTS: {digest}"


def test_a_change_after_a_release_needs_a_new_version():
    is_released = __version__ in frozen_versions()
    assert not is_released or frozen(RELEASED / __version__) == to_freeze(), "raise __version__"


def test_no_version_is_left_behind_unfrozen():
    major, minor, patch = map(int, frozen_versions()[0].split("."))
    following = (f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}.0", f"{major + 1}.0.0")
    assert __version__ in (frozen_versions()[0], *following), "a release is not frozen; see tests/releases.py"


def test_nothing_frozen_shows_as_a_shipped_name():
    assert not {"released", "parts.yaml", "checks.yaml", "changes.yaml"} & set(shipped_names())


@pytest.mark.parametrize("version", [__version__, "0.0.9", "", "../released/0.1.0"])
def test_only_a_released_version_counts(version):
    assert earlier_release(version) is None


def test_the_release_step_and_changes_that_reach_back(tmp_path, monkeypatch):
    for version in ("0.0.9", "0.0.10"):
        freeze(tmp_path / version)
    (tmp_path / "0.0.9/changes.yaml").write_text("stricter: {nvlink.*: [nvlink-errors]}")
    (tmp_path / "0.0.10/changes.yaml").write_text("stricter: {health.after: ['*']}")
    monkeypatch.setattr(releases, "RELEASED", tmp_path)
    older, newer = map(earlier_release.__wrapped__, ("0.0.9", "0.0.10"))
    assert [each.is_stricter_now("health.after", "xid") for each in (older, newer)] == [True, True]
    assert [each.is_stricter_now("nvlink.errors", "nvlink-errors") for each in (older, newer)] == [
        True,
        False,
    ]
    assert newer.has_test("suites/test_gemm.py::test_gemm[gpu0-fp32]")
    assert newer.levels == {name: check.level for name, check in known_checks().items()}
    assert frozen(tmp_path / "0.0.10") == to_freeze()
