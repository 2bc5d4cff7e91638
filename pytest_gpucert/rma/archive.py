"""A return as a zip file. Each faulty component has a folder that is complete in itself."""

import io
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import yaml
from pydantic_core import to_json

from pytest_gpucert.errors import BadInput
from pytest_gpucert.files.text import write_whole
from pytest_gpucert.record import store
from pytest_gpucert.rma import summary
from pytest_gpucert.rma.bug_report import BugReport, Reporter
from pytest_gpucert.rma.claims import BASELINE, Claim, read_claims
from pytest_gpucert.running.process import Executor, execute


@dataclass(frozen=True)
class Packed:
    folder: str  # in the zip
    claim: Claim
    bug_report: BugReport


def write_return(folder: Path, path: Path, executor: Executor = execute) -> Sequence[Packed]:
    if path.suffix.lower() != ".zip":
        raise BadInput(f"{path}: a return is a zip file, so end its name in .zip")
    if path.resolve().is_relative_to((folder / store.EVIDENCE).resolve()):
        raise BadInput(f"{path} would alter the record's evidence; write it elsewhere")
    claims, content = read_claims(folder), io.BytesIO()
    packed: dict[str, Packed] = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        ZipFile(content, "w", ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        reporter = Reporter(Path(scratch), executor)
        for number, claim in enumerate(claims, 1):
            name = re.sub(r"[^A-Za-z0-9_]+", "-", summary.title(claim)).strip("-")[:80] or "component"
            name = f"{name}-{number}" if name in packed else name
            packed[name] = Packed(name, claim, reporter.report(claim))
            _add(archive, packed[name])
    write_whole(path, content.getvalue())
    return list(packed.values())


def _add(archive: ZipFile, packed: Packed) -> None:
    claim, record = packed.claim, packed.claim.record
    facts = {
        "fingerprint": store.stored_fingerprint(claim.folder),
        "origin": record.origin,
        "components": claim.components,
        "findings": claim.findings,
        "command": claim.command,
        "tests": claim.tests,
        "files": {name: record.files[name] for name in claim.files},
    }
    texts = {
        "summary.html": summary.page(claim, packed.bug_report).encode(errors="replace"),
        "fault.json": to_json(facts, indent=1, inf_nan_mode="strings"),
        BASELINE: yaml.safe_dump(claim.baseline, sort_keys=False).encode(),
    }
    for name, text in texts.items():
        archive.writestr(f"{packed.folder}/{name}", text)
    for name in claim.files:
        # The zip leaves the site, so no link may draw in a file from elsewhere.
        if not (claim.folder / name).resolve().is_relative_to((claim.folder / store.EVIDENCE).resolve()):
            raise BadInput(f"{claim.folder / name} is a link to a file outside the record's evidence")
        archive.write(claim.folder / name, f"{packed.folder}/{name}")
    if file := packed.bug_report.file:
        archive.write(file, f"{packed.folder}/{file.name}")
