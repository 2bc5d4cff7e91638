import os
from pathlib import Path

import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.files.text import read_text, write_whole


def piped(content):
    """As the shell's `<(command)` gives it."""
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    return os.fdopen(reading), Path(f"/dev/fd/{reading}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_pipe_loses_nothing(encoding):
    pipe, path = piped("gpu01\r\ngpu02".encode(encoding))
    with pipe:
        assert read_text(path) == "gpu01\ngpu02"


def test_the_limit_holds_for_files_and_pipes(tmp_path):
    (tmp_path / "file").write_text("x" * 11)
    assert read_text(tmp_path / "file", limit=11) == "x" * 11
    pipe, path = piped(b"x" * 11)
    with pipe:
        for each in (tmp_path / "file", path):
            with pytest.raises(BadInput, match="larger than the limit of 10 B"):
                read_text(each, limit=10)


def test_a_link_is_written_through_and_stays_a_link(tmp_path):
    (tmp_path / "target").touch()
    (tmp_path / "link").symlink_to("target")
    write_whole(tmp_path / "link", "new")
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "target").read_text()) == (True, "new")


def test_a_full_disk_names_the_file():
    with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
        write_whole(Path("/dev/full"), "text")


def test_a_failed_write_names_the_file_and_leaves_the_old_one(tmp_path):
    (tmp_path / "out").write_text("old")
    (tmp_path / f".out.{os.getpid()}").symlink_to("/dev/full")
    with pytest.raises(OSError, match=f"No space left on device: '{tmp_path}/out'"):
        write_whole(tmp_path / "out", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}
