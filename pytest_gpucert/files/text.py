"""Text in and out: read in any encoding and line ending that an editor leaves, and written whole."""

import codecs
import io
import os
from pathlib import Path
from typing import TextIO

from pytest_gpucert.errors import BadInput
from pytest_gpucert.units import MiB, show_size

MAX_TEXT = MiB  # of a file that a person writes


def user_path(text: str) -> Path:
    """With `~` expanded, which no shell does in a file or after `--option=`."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 - never raises


def open_text(path: Path) -> TextIO:
    """Open for reading line by line. Bytes that are not text become U+FFFD."""
    try:
        raw = path.open("rb")
        # A pipe can be read only once, so its start is only peeked at.
        return io.TextIOWrapper(raw, _encoding(raw.peek(4)[:4]), errors="replace")
    except OSError as problem:
        raise BadInput(f"{path}: {problem.strerror}") from None


def read_text(path: Path, limit: int = MAX_TEXT) -> str:
    with open_text(path) as file:
        # A file tells its size at once; a pipe only by being read.
        if os.fstat(file.fileno()).st_size <= limit and len(text := file.read(limit + 1)) <= limit:
            return text
    raise BadInput(f"{path}: larger than the limit of {show_size(limit)}")


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a kill or a full disk never leaves half of it."""
    # A link or a device, such as /dev/stdout, must stay what it is.
    in_place = path.is_symlink() or (path.exists() and not path.is_file())
    draft = path if in_place else path.with_name(f".{path.name}.{os.getpid()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        if not in_place:
            draft.replace(path)
    except OSError as problem:  # which names the draft, or on a full disk nothing
        raise OSError(problem.errno, problem.strerror, str(path)) from None
    finally:
        if not in_place and os.path.lexists(draft):
            draft.unlink()


def new_folder(parent: Path, name: str) -> Path:
    """A folder that nobody else has: NAME, else NAME-2, NAME-3..."""
    parent.mkdir(parents=True, exist_ok=True)
    folder, number = parent / name, 1
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            number += 1
            folder = parent / f"{name}-{number}"
        else:
            return folder


def printable(text: str) -> str:
    """Keep escape codes in a tool's or a user's text from acting on the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, UTF-16 shows in the zero byte beside each ASCII character.
    if len(start) == 4 and all(start[::2]) and not any(start[1::2]):
        return "utf-16-le"
    if len(start) == 4 and all(start[1::2]) and not any(start[::2]):
        return "utf-16-be"
    return "utf-8-sig"
