"""Which records are of one machine, and which of them counts. In doubt, no record hides another."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from pytest_gpucert.fleet.summary.node import Kept, Outcomes

# What an image calls itself until someone names it.
_UNNAMED = re.compile(r"(localhost|ubuntu(-?server)?|debian|fedora|linux|\(none\))(\..*)?", re.IGNORECASE)


def histories(records: Iterable[Kept]) -> Iterator[list[Kept]]:
    """Each machine's records, oldest first."""
    by_name: dict[str, list[Kept]] = {}
    for kept in records:
        by_name.setdefault(kept.run.host, []).append(kept)
    for name, namesakes in by_name.items():
        machines = _by_gpus([kept for kept in namesakes if kept.gpus])
        # A dead driver leaves only the name to go by, which will do where it is one machine's own.
        bare = [kept for kept in namesakes if not kept.gpus]
        serials = {kept.serial for kept in namesakes if kept.serial}
        if len(machines) > 1 or len(serials) > 1 or _UNNAMED.fullmatch(name):
            machines += [[kept] for kept in bare]
        else:
            machines = [namesakes]
        yield from (sorted(machine, key=_precedence) for machine in machines)


def present(history: Sequence[Kept]) -> Kept:
    """The newest record; but a pass at a lower level undoes no failure of a check that it did not run."""
    newest = history[-1]
    if newest.run.verdict != "PASSED":
        return newest
    return next(_still_failing(history, lambda kept: kept.outcomes), newest)


def open_clusters(history: Sequence[Kept]) -> Iterator[str]:
    """The folders of cluster runs with a failure between nodes. No node can make that good by itself."""
    return (kept.run.record for kept in _still_failing(history, lambda kept: kept.between))


def _still_failing(history: Sequence[Kept], outcomes: Callable[[Kept], Outcomes]) -> Iterator[Kept]:
    """Newest first, the records that failed a check which has not passed since."""
    passed: set[str] = set()
    for kept in reversed(history):
        if kept.run.origin == history[-1].run.origin:
            found = outcomes(kept).items()
            if any(outcome == "failed" and name not in passed for name, outcome in found):
                yield kept
            passed.update(name for name, outcome in found if outcome in ("passed", "waived"))


def _by_gpus(namesakes: Sequence[Kept]) -> list[list[Kept]]:
    """A record is of the machine that has most of its GPUs: a few may have been lost or replaced."""
    machines: list[list[Kept]] = []
    owners: dict[str, int] = {}
    for kept in sorted(namesakes, key=lambda kept: -len(kept.gpus)):
        shared = Counter(owners[gpu] for gpu in kept.gpus if gpu in owners)
        owner = next((each for each, count in shared.items() if 2 * count > len(kept.gpus)), len(machines))
        if owner == len(machines):
            machines.append([])
        machines[owner].append(kept)
        owners |= dict.fromkeys(kept.gpus, owner)
    return machines


def _precedence(kept: Kept) -> tuple[bool, datetime, bool]:
    """A replay is dated when it was judged, not when it was measured. Of two as new, the worse counts."""
    return kept.run.origin == "live", kept.run.started, kept.run.verdict != "PASSED"
