"""From text to YAML's nodes, within limits, and with its syntax errors in plain words."""

import re

import yaml
from yaml.reader import Reader

from pytest_gpucert.errors import BadInput
from pytest_gpucert.files.text import MAX_TEXT
from pytest_gpucert.units import show_size

MAX_DEPTH = 32
MAX_VALUES = 20_000
TAG = "tag:yaml.org,2002:"

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_UNSPACED = re.compile(r" *[\w.]+:[^\s/]")
_PLAINER = {
    "mapping values are not allowed": "check the indent here and above; a value that holds `: ` needs quotes",
    "did not find expected key": "this line's indent or quotes do not fit the lines above",
    "could not find expected ':'": "expected `key: value` here",
    "found unexpected end of stream": "this quote is never closed",
    "but found another document": "a file holds one document, and this `---` begins a second",
    "exceeded maximum nesting depth": _TOO_DEEP,
}


def compose(text: str, name: str) -> yaml.MappingNode:
    if odd := Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, odd.start()) + 1
        raise BadInput(f"{name}:{line}: not a text file: it holds the character {odd[0]!a}")
    try:
        _check_size(text, name)
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as problem:
        line, cause = _explain(problem, text.split("\n"))
        raise BadInput(f"{name}:{line + 1}: {cause}") from None
    if not isinstance(root, yaml.MappingNode):
        raise BadInput(f"{name}:1: expected lines of `key: value`")
    return root


def check_limits(place: str, depth: int, values: int, characters: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise BadInput(f"{place}: {_TOO_DEEP}")
    if values > MAX_VALUES:
        raise BadInput(f"{place}: more than the limit of {MAX_VALUES:,} values, aliases counted in full")
    if characters > MAX_TEXT:
        raise BadInput(f"{place}: larger than the limit of {show_size(MAX_TEXT)}, aliases counted in full")


def pairs_of(mapping: yaml.MappingNode) -> list[tuple[yaml.Node, yaml.Node]]:
    """In `{min: 1,207 GFLOP/s}` YAML ends the value at the comma and takes the rest for a key. Undo that."""
    pairs: list[tuple[yaml.Node, yaml.Node]] = mapping.value[:1]
    for key, value in mapping.value[1:]:
        name, before = pairs[-1]
        is_rest = isinstance(key.value, str) and key.value[:1].isdigit() and value.value == ""
        follows = isinstance(before, yaml.ScalarNode) and key.start_mark.index == before.end_mark.index + 1
        if is_rest and follows:
            whole = f"{before.value},{key.value}"
            pairs[-1] = name, yaml.ScalarNode(f"{TAG}str", whole, before.start_mark, key.end_mark)
        else:
            pairs.append((key, value))
    return pairs


def _check_size(text: str, name: str) -> None:
    """Look before composing, which recurses without a bound."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, _Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        check_limits(f"{name}:{event.start_mark.line + 1 if event.start_mark else 1}", depth, count // 2)


def _explain(problem: yaml.MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    """The line to mend, counted from 0, and why. YAML itself often notices only further down."""
    line = min(problem.problem_mark.line if problem.problem_mark else 0, len(lines) - 1)
    if lines[line].lstrip(" ").startswith("\t"):
        return line, "a tab indents this line; YAML takes only spaces"
    if isinstance(problem, yaml.scanner.ScannerError) and problem.context_mark:
        line = min(line, problem.context_mark.line)
    for suspect in (line, max(line - 1, 0)):
        if _UNSPACED.match(lines[suspect]):
            return suspect, "put a space after the colon"
    said = str(problem.problem)
    return line, next((plain for start, plain in _PLAINER.items() if said.startswith(start)), said)
