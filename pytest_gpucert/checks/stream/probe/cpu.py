"""STREAM on one NUMA node. Arguments: `NODE ARRAY_SIZE CPU...`."""

import ctypes
import mmap
import os
import re
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pytest_gpucert.checks.stream.method import KERNELS, SCALAR, START, after, best_rates
from pytest_gpucert.checks.stream.probe.native import NativeKernels
from pytest_gpucert.results import Measurement, Problem, Result, error, fault
from pytest_gpucert.running.probe_output import report

T = TypeVar("T")

_LEAST_LOCAL = 0.95


class Team:
    """One pinned thread for each CPU, each with its own share of the three arrays."""

    def __init__(self, cpus: Sequence[int], array_size: int) -> None:
        self.cpus = cpus
        self._share = -(-array_size // (len(cpus) * mmap.PAGESIZE)) * mmap.PAGESIZE
        self.array_size = self._share * len(cpus)
        self._kernels = NativeKernels()
        self.shares = self._on_each(lambda _: [self._touched(value) for value in START])

    def one_round(self) -> dict[str, float]:
        """Each kernel's seconds, from the first thread's start to the last one's end."""
        arrived = {name: ctypes.c_int64() for name in KERNELS}

        def work(thread: int) -> list[tuple[float, float]]:
            share = self.shares[thread]
            return [
                self._kernels.run(name, arrived[name], len(self.cpus), [share[i] for i in arrays])
                for name, arrays in KERNELS.items()
            ]

        spans = np.array(self._on_each(work))
        seconds = spans[:, :, 1].max(axis=0) - spans[:, :, 0].min(axis=0)
        return dict(zip(KERNELS, seconds.tolist(), strict=True))

    def wrong(self, expected: Sequence[float]) -> int:
        def count(thread: int) -> int:
            pairs = zip(self.shares[thread], expected, strict=True)
            return sum(int(np.count_nonzero(array != value)) for array, value in pairs)

        return sum(self._on_each(count))

    def _touched(self, value: float) -> Any:
        # Not numpy's own memory: it asks for huge pages, where STREAM takes what the system's policy gives.
        array = np.frombuffer(mmap.mmap(-1, self._share, flags=mmap.MAP_PRIVATE), np.float64)
        array.fill(value)
        return array

    def _on_each(self, work: Callable[[int], T]) -> list[T]:
        def pinned(thread: int) -> T:
            os.sched_setaffinity(0, [self.cpus[thread]])
            return work(thread)

        # A new pool each time: a used one may start too few threads for the kernels' barrier.
        with ThreadPoolExecutor(len(self.cpus)) as pool:
            return list(pool.map(pinned, range(len(self.cpus))))


def measure(team: Team, numa_node: int) -> Result:
    rates, rounds = best_rates(team.one_round, team.array_size, window=5, tolerance=0.02, patience=1.2)
    expected = after(rounds, START, SCALAR)
    wrong = team.wrong(expected)
    problems = [fault("wrong-values", f"{wrong:,} values of the arrays are wrong")] if wrong else []
    numa_maps = Path("/proc/self/numa_maps")
    if numa_maps.exists():
        problems += misplaced(numa_maps.read_text(errors="replace"), numa_node)
    return Result(
        (*rates.measurements, Measurement("wrong", wrong)),
        tuple(problems),
        {"array_size": team.array_size, "threads": len(team.cpus)},
        tool="builtin",
        samples=rates.samples,
    )


def misplaced(numa_maps: str, numa_node: int) -> list[Problem]:
    """An error if the arrays are on another NUMA node, as a full node or a memory policy can cause."""
    anonymous = "\n".join(
        line for line in numa_maps.splitlines() if " anon=" in line and " file=" not in line
    )
    pages = [(int(node), int(count)) for node, count in re.findall(r" N(\d+)=(\d+)", anonymous)]
    local, total = sum(count for node, count in pages if node == numa_node), sum(count for _, count in pages)
    if local >= _LEAST_LOCAL * total:
        return []
    advice = "free its memory or its page cache, and run without a memory policy"
    return [error("conditions", f"only {local / total:.0%} of the arrays lay on this NUMA node; {advice}")]


def main() -> None:
    numa_node, array_size, *cpus = map(int, sys.argv[1:])
    team = Team(cpus, array_size)
    report("stream.cpu", [f"numa{numa_node}"], measure(team, numa_node))


if __name__ == "__main__":
    main()
