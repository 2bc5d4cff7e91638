import pytest

from pytest_gpucert.errors import BadInput
from pytest_gpucert.files.document import parse_document

TEXT = "format: 1\nlimits:\n  min: 3 GB/s\n  warn: 4 GB/s\n"
DATA = {"format": "1", "limits": {"min": "3 GB/s", "warn": "4 GB/s"}}
PROMPTS = ["$", "me@n1:~/site$", "root@n1:~#", "[root@n1 site]#", "(venv) me@mac site %", r"PS C:\Users\me>"]


@pytest.mark.parametrize("prompt", PROMPTS)
def test_a_pasted_prompt_changes_neither_the_data_nor_the_lines(prompt):
    document = parse_document(f"{prompt} cat f\n{TEXT}{prompt} ", "f")
    assert (document.data, document.place(("limits", "warn"))) == (DATA, "f:5")


@pytest.mark.parametrize(
    "text",
    [
        f"```yaml\n{TEXT}```\n",
        TEXT.replace(" ", "\N{NO-BREAK SPACE}"),
        TEXT.replace("\n", "\n\t\n"),
        TEXT.replace("limits", "\ufefflimits"),
        TEXT.replace(": ", " :   "),
    ],
)
def test_other_pasting(text):
    assert parse_document(text, "f").data == DATA


def test_values_stay_as_they_are_written():
    data = parse_document("a: [580.10, 017, True, no, 2027-01-31, null]\nb: |\n  $ echo\n", "f").data
    assert data == {"a": ["580.10", "017", "True", "no", "2027-01-31", None], "b": "$ echo\n"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format:1", "f:1: put a space after the colon"),
        ("min: 3", "min:3", "f:3: put a space after the colon"),
        ("warn: 4", "warn:4", "f:4: put a space after the colon"),
        ("limits:", "extends:/site/base.yaml # ours\nlimits:", "f:2: expected `key: value`"),
        ("3 GB/s", '"3 GB/s', "f:3: this quote is never closed"),
        ("3 GB/s", "RMA: 7", "f:3: .*needs quotes"),
        ("  warn", " warn", "f:4: this line's indent"),
        ("  warn", "   warn", "f:4: check the indent"),
        ("  warn", "\twarn", "f:4: a tab indents"),
        ("limits", "---\nlimits", "f:2: a file holds one document"),
        ("4 GB/s", "\x1b[0m", r"f:4: not a text file: it holds the character '\\x1b'"),
    ],
)
def test_a_syntax_error_is_told_at_the_line_to_mend(old, new, message):
    with pytest.raises(BadInput, match=message):
        parse_document(TEXT.replace(old, new), "f")


@pytest.mark.parametrize("text", ["a: &a {}\n", "a: &a {{? {}: 1}}\n"], ids=["value", "key"])
def test_aliases_of_one_long_text_are_a_bomb_too(text):
    with pytest.raises(BadInput, match="larger than the limit of 1 MiB, aliases counted in full"):
        parse_document(text.format("x" * 100_000) + "b:\n" + "- *a\n" * 20, "f")
