"""Counts and lists as messages say them."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def listed(items: Iterable[object], most: int = 8) -> str:
    """`a, b, c and 12 more`, each once."""
    names = list(dict.fromkeys(map(str, items)))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
