"""The node-by-check heat map. Cells of one colour share a path, so that thousands of nodes stay light."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_gpucert.checks.known import declared
from pytest_gpucert.fleet.fleet import FleetNode
from pytest_gpucert.grouping import grouped
from pytest_gpucert.record.schema import WORST_FIRST
from pytest_gpucert.reports import palette
from pytest_gpucert.reports.digest import family_label
from pytest_gpucert.reports.fleet import words

NAMES, COLUMN, ROW, HEAD = 250, 21, 16, 130  # pixels
_ROWS = 64  # of one drawing, after which the names of the checks come again
_WORST_FIRST = (*(each for each in WORST_FIRST if each != "passed"), "unread", "passed")


@dataclass(frozen=True)
class Look:
    meaning: str
    colour: str
    mark: str = ""
    ink: str = palette.INK


LOOKS = {
    "passed": Look("passed", palette.blend(palette.GOOD.tint, palette.bar("ok"), 0.35)),
    "behind": Look("% behind the median, yet no outlier", "#f6e7b4"),
    "outlier": Look("% behind: an outlier", palette.bar("warning")),
    "failed": Look("failed", palette.BAD.ink, "\N{MULTIPLICATION SIGN}", palette.WHITE),
    "error": Look("could not be judged", palette.NEUTRAL.ink, "?", palette.WHITE),
    "waived": Look("waived", palette.bar("unjudged"), "w"),
    "unread": Look("unread", palette.CAUTION.tint, "u"),
    "not-run": Look("not run", palette.RULE, "\N{EN DASH}"),
}


@dataclass(frozen=True)
class Mark:
    x: int
    y: int
    text: str
    ink: str
    title: str


@dataclass(frozen=True)
class Block:
    nodes: Sequence[FleetNode]
    paths: Mapping[str, str]  # by colour
    marks: Sequence[Mark]


def columns(nodes: Sequence[FleetNode]) -> dict[str, list[str]]:
    """The checks of each column. A family of checks that have no speed shares one."""
    names = dict.fromkeys(name for node in nodes for name in node.outcomes)
    between_nodes = {name for node in nodes for name in node.between_nodes}
    alone = {name for node in nodes for name in node.gaps} | between_nodes
    families = grouped(names, lambda name: (name in between_nodes, family_label(name))).values()
    ordered = (name for family in families for name in family)
    return grouped(ordered, lambda name: name if name in alone else family_label(name))


def blocks(nodes: Sequence[FleetNode], heads: Mapping[str, list[str]]) -> list[Block]:
    return [_block(nodes[at : at + _ROWS], heads) for at in range(0, len(nodes), _ROWS)]


def _block(nodes: Sequence[FleetNode], heads: Mapping[str, list[str]]) -> Block:
    strokes: dict[str, list[str]] = {}
    marks = []
    for row, node in enumerate(nodes):
        for column, checks in enumerate(heads.values()):
            if own := [(check, state) for check in checks if (state := _state(node, check))]:
                look, mark, title = _cell(node, *min(own, key=lambda each: _WORST_FIRST.index(each[1])))
                x, y = NAMES + column * COLUMN, HEAD + row * ROW + ROW // 2
                strokes.setdefault(look.colour, []).append(f"M{x} {y}h{COLUMN - 1}")
                marks += [Mark(x + COLUMN // 2, y + 4, mark, look.ink, title)] if mark else []
    return Block(nodes, {colour: "".join(each) for colour, each in strokes.items()}, marks)


def _state(node: FleetNode, check: str) -> str:
    """Empty for a check that the node lacks, or that does not apply to it."""
    outcome = node.outcomes.get(check, "")
    state = node.coverage.get(check, outcome) if outcome == "passed" else outcome
    return "" if state == "not-applicable" else state


def _cell(node: FleetNode, check: str, state: str) -> tuple[Look, str, str]:
    gap = node.gaps.get(check)
    if state == "passed" and gap and gap.behind > declared(check).noise:
        look = LOOKS["outlier" if gap.outlier else "behind"]
        return look, f"{min(gap.behind, 999):.0f}", f"{node.host} {words.lag(check, gap)}"
    look = LOOKS[state]
    lag = f"; {words.lag(check, gap)}" if gap and look.mark else ""
    return look, look.mark, f"{node.host} {check}: {look.meaning}{lag}"
