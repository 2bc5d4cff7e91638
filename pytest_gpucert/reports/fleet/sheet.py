"""The sign-off sheet as CSV: a row for each node, also for one whose record is missing or unsound."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_gpucert.files.text import printable
from pytest_gpucert.fleet.fleet import Fleet
from pytest_gpucert.reports.fleet import words
from pytest_gpucert.reports.words import moment

_COLUMNS = (
    *("node", "verdict", "good", "summary", "serial", "gpu_serials", "findings", "actions"),
    *("outliers", "differences", "origin", "started", "record", "report"),
    *("baseline", "level", "unread", "past"),
)
# Also after a semicolon or a break, where a spreadsheet of another locale begins a new cell.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=[ "]*[=+\-@])""")
# A serial would lose its leading zeros or its last digits, and the host `dec01` would become a date.
_NUMBER_OR_DATE = re.compile(
    r"(?=.*\d)(?:[\d\s.,:/%$()e+-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)+|true|false",
    re.IGNORECASE,
)


def sheet(fleet: Fleet, folder: Path) -> str:
    """`folder` is where the sheet will lie."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows({name: _as_text(cell) for name, cell in row.items()} for row in _rows(fleet, folder))
    return "\N{BYTE ORDER MARK}" + text.getvalue()  # without it, Excel does not take the file for UTF-8


def _rows(fleet: Fleet, folder: Path) -> Iterator[dict[str, str]]:
    for host in fleet.missing:
        yield {"node": host, "verdict": "NO RECORD", "good": "no"}
    for unread in fleet.unread:
        yield {"verdict": "NOT READ", "good": "no", "summary": unread.reason, "record": unread.record}
    for run in (each for each in fleet.clusters if each.verdict != "PASSED"):
        summary = f"cluster run: {run.summary}"
        yield {"verdict": run.verdict, "good": "no", "summary": summary, "record": run.record}
    differences = _differences(fleet)
    for node in words.worst_first(fleet):
        yield {
            "node": node.host,
            "verdict": node.verdict,
            "good": "yes" if node.good else "no",
            "summary": node.summary,
            "serial": node.serial or "",
            "gpu_serials": ", ".join(f"{slot} {serial}" for slot, serial in node.gpu_serials.items()),
            "findings": "\n".join(f"{f.severity.upper()} {f.where}: {f.title}" for f in node.findings),
            "actions": "\n".join(finding.action for finding in node.findings),
            "outliers": "\n".join(words.lags(node)),
            "differences": "\n".join(differences.get(node.host, ())),
            "origin": node.origin,
            "started": moment(node.started),
            "record": node.record,
            "report": words.report_path(node, folder),
            "baseline": node.baseline,
            "level": node.level,
            "unread": ", ".join(node.unread),
            "past": "\n".join(words.past(node)),
        }


def _differences(fleet: Fleet) -> dict[str, list[str]]:
    """Where each node departs from the commonest."""
    found: dict[str, list[str]] = {}
    for skew in (*fleet.hardware, *fleet.skew):
        usual, *others = skew.versions
        for version in others:
            for host in skew.versions[version]:
                found.setdefault(host, []).append(f"{skew.what}: {version}, against {usual}")
    return found


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running or converting it. Quotation marks do not."""
    cell = _FORMULA.sub("'", printable(cell))
    return f"'{cell}" if _NUMBER_OR_DATE.fullmatch(cell) else cell
