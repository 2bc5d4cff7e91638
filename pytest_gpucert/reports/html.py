"""The certificate. Attributes and inline SVG style it, so it is whole where CSS and scripts are barred."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_gpucert import units
from pytest_gpucert.files.text import printable
from pytest_gpucert.phrases import counted, listed
from pytest_gpucert.record import store
from pytest_gpucert.record.schema import Record
from pytest_gpucert.reports import (
    charts,
    cluster,
    comparisons,
    curves,
    digest,
    inventory,
    listing,
    palette,
    topology,
    words,
)
from pytest_gpucert.reports.notices import notices
from pytest_gpucert.reports.outputs import outputs
from pytest_gpucert.reports.roofline import roofline

# Bytes. pytest-html adds about 400 kB for a node of 8 GPUs, and the whole is to stay under 2 MB.
_ROOM = 1_400_000
_LEAST_FOR_OUTPUT, _MOST_FOR_OUTPUT = 100_000, 600_000
_LONGEST_WORD = 64


def title(record: Record) -> str:
    origin = "" if record.origin == "live" else f" ({record.origin})"
    return printable(f"{record.verdict}{origin}: {words.hosts(record)}")


def certificate(record: Record, folder: Path, tracebacks: Mapping[str, str] | None = None) -> str:
    """A fragment for a page's body. `folder` holds the record's `evidence`; `tracebacks` are by test id."""
    template = templates().get_template("certificate.html")
    shown = cluster.abridged(record, folder) if record.hosts else record
    context = {
        "record": record,
        "fingerprint": store.fingerprint(record),
        "notices": list(notices(record)),
        "overview": digest.overview(record),
        "tiles": cluster.tiles(record, folder) if record.hosts else [],
        "comparisons": comparisons.side_by_side(record),
        "heat_maps": [] if record.hosts else list(comparisons.heat_maps(record)),
        "sweeps": list(curves.sweeps(cluster.of_all_nodes(record) if record.hosts else record)),
        "time_lines": list(curves.time_lines(record)),
        "roofline": roofline(record),
        "drawing": topology.drawing(record.nodes[0], digest.severities(record))
        if len(record.nodes) == 1 and not record.hosts
        else None,
        "tracebacks": tracebacks,
        "listings": listing.listings(shown),
        "passed_again": sum(map(listing.passed_again, record.checks)),
        "shown": shown,
    }
    # The raw output gets the room that all the rest leaves.
    rest = len(template.render(context, outputs=outputs(shown, folder, 0)).encode())
    room = min(max(_ROOM - rest, _LEAST_FOR_OUTPUT), _MOST_FOR_OUTPUT)
    return template.render(context, outputs=outputs(shown, folder, room))


def page(record: Record, folder: Path) -> str:
    """The certificate as a page of its own."""
    body = Markup(certificate(record, folder))
    return templates().get_template("page.html").render(title=title(record), body=body)


def svg(chart: charts.Chart) -> str:
    """A chart as a file of its own."""
    return templates().get_template("chart.html").render(chart=chart) + "\n"


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["breakable"] = _breakable
    environment.globals.update(counted=counted, listed=listed)
    environment.globals.update(
        charts=charts, digest=digest, inventory=inventory, palette=palette, units=units, words=words
    )
    return environment


def _breakable(text: str) -> Markup:
    """Without CSS, one long word would push a table off the page."""
    pieces = re.split(rf"(\S{{{_LONGEST_WORD}}})(?=\S)", printable(text))
    return Markup("<wbr>").join("".join(pieces[at : at + 2]) for at in range(0, len(pieces), 2))
