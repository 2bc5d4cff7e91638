"""Finding the records under the folders that a user names."""

from collections.abc import Iterator, Sequence
from os.path import realpath
from pathlib import Path

from pytest_gpucert.errors import BadInput
from pytest_gpucert.record import store


def record_folders(paths: Sequence[Path]) -> list[Path]:
    """Also those that ought to hold a record and do not, so that reading them fails and names them."""
    seen: set[str] = set()
    found: list[Path] = []
    for path in map(store.folder_of, paths):
        if not path.is_dir():
            raise BadInput(f"{path}: " + ("not a folder" if path.exists() else "no such folder"))
        if realpath(path) not in seen:
            found += list(_search(path, seen)) or [path]
    return found


def moved_aside(folder: Path) -> list[Path]:
    """The records that later runs in this folder displaced."""
    return [each for each in sorted(folder.glob(f"{store.EARLIER}*")) if each.is_dir()]


def _search(folder: Path, seen: set[str]) -> Iterator[Path]:
    """A folder without a record counts where its neighbours have one: its node may have died."""
    seen.add(realpath(folder))
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    is_record = any(
        entry.name in (store.RECORD, store.WORK) or entry.name.startswith(store.EARLIER) for entry in entries
    )
    inner = {
        entry: list(_search(entry, seen))
        for entry in entries
        if not entry.name.startswith((".", store.EARLIER))
        and entry.name != store.EVIDENCE
        and (entry.is_dir() or (entry.is_symlink() and not entry.exists()))
        and realpath(entry) not in seen
    }
    if is_record:
        yield folder
    if any(inner.values()):
        for entry, found in inner.items():
            yield from found or ([] if is_record else [entry])
