"""NCCL's collectives from 8 bytes up, on every GPU that CUDA shows: alone, or as one of several processes."""

import argparse
import ctypes
import hashlib
import os
import socket
from collections.abc import Mapping, Sequence
from statistics import fmean

from pytest_gpucert.checks.nccl.probe.collectives import Collectives
from pytest_gpucert.checks.nccl.probe.layout import ELEMENT, Layout
from pytest_gpucert.checks.nccl.probe.library import Communicator, connect
from pytest_gpucert.cuda.runtime import attempt, visible_gpus
from pytest_gpucert.model.traffic import COLLECTIVES, bus_factor
from pytest_gpucert.results import Measurement, Result, Scalar, error
from pytest_gpucert.running.launchers.ranks import task_number
from pytest_gpucert.running.probe_output import report
from pytest_gpucert.units import GiB


def sweep(collectives: Collectives, collective: str, largest: int, nodes: int) -> Result:
    ranks = collectives.communicator.ranks
    layouts = [Layout(collective, 1 << power, ranks) for power in range(3, largest.bit_length())]
    if not layouts[-1].count:
        return Result(problems=(error("conditions", f"{largest} B cannot be shared among {ranks} ranks"),))
    curve, wrong = [], 0
    for layout in (layout for layout in layouts if layout.count):
        size = layout.whole * ELEMENT
        for placement, in_place in (("out-of-place", False), ("in-place", True)):
            # The checked run also warms up. An alltoall in place overwrites what it has yet to send.
            if in_place and collective == "alltoall":
                collectives.run(layout, in_place)
            else:
                wrong += collectives.wrong(layout, in_place)
            seconds = collectives.seconds(layout, _iterations(size), in_place)
            busbw = size / seconds / 1e9 * bus_factor(collective, ranks)
            curve.append(Measurement("busbw", busbw, "GB/s", {"size": size, "placement": placement}))
    speeds = [point.value for point in curve]
    measurements = (
        Measurement("busbw", speeds[-2], "GB/s"),
        Measurement("busbw_peak", max(speeds), "GB/s"),
        # nccl-tests counts the sizes that are too small to share as 0.
        Measurement("busbw_avg", fmean(speeds) * len(speeds) / (2 * len(layouts)), "GB/s"),
        Measurement("wrong", wrong),
    )
    conditions: dict[str, Scalar] = {"ranks": ranks, "nodes": nodes, "size": size}
    return Result(measurements, conditions=conditions, curve=tuple(curve))


def _iterations(size: int) -> int:
    """The 20 of nccl-tests, but fewer above 1 GiB, where each takes long enough to time."""
    return min(20, max(5, 20 * GiB // size))


def count_nodes(communicator: Communicator) -> int:
    """NCCL's own count will not do: it takes a whole NVLink domain for one node."""
    host = os.environ.get("NCCL_HOSTID") or socket.gethostname()
    marks = [0] * communicator.ranks
    marks[communicator.local[0].number] = int(hashlib.sha256(os.fsencode(host)).hexdigest()[:12], 16)
    return len(set(communicator.total(marks)) - {0})


def first_rank(gpus: int, environment: Mapping[str, str]) -> int:
    """From the launcher's number for this process, where all processes have as many GPUs."""
    if (task := task_number(environment)) is None:
        raise ValueError("no launcher has numbered this process; give --first-rank")
    return task * gpus


def serve(sizes: Mapping[str, int], ranks: int | None, first: int | None) -> int:
    """Rank 0's process reports the results; any process reports its own failure."""
    waiting = dict(sizes)

    def run() -> Result:
        gpus = visible_gpus()
        offset = first if first is not None else first_rank(len(gpus), os.environ) if ranks else 0
        # Closing waits for a poll of 500 ms in NCCL's proxy, and only other processes need it.
        with connect(gpus, offset, ranks or len(gpus), close=bool(ranks)) as communicator:
            nodes = count_nodes(communicator)
            collectives = Collectives(communicator, max(sizes.values()))
            for collective, largest in sizes.items():
                result = sweep(collectives, collective, largest, nodes)
                if offset == 0:
                    report(f"nccl.{collective}", (), result)
                del waiting[collective]
        return Result()

    failure = attempt(run)
    for collective in waiting:
        report(f"nccl.{collective}", (), failure)
    # The exit code makes a launcher end the other processes, and tells of a failure that no report holds.
    return int(bool(failure.problems and (ranks or not waiting)))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="+", type=_sweep, metavar="COLLECTIVE=BYTES", help="the largest size")
    parser.add_argument("--ranks", type=int, help="of all processes together")
    parser.add_argument("--first-rank", type=int, help="of this process; by default from srun or mpirun")
    parser.add_argument("--rendezvous", metavar="HOST:PORT", help="where the process of rank 0 listens")
    given = parser.parse_args(argv)
    if bool(given.ranks) != bool(given.rendezvous):
        parser.error("give both --ranks and --rendezvous, or neither")
    os.environ.pop("NCCL_COMM_ID", None)
    if given.rendezvous:
        os.environ["NCCL_COMM_ID"] = given.rendezvous
    libc = ctypes.CDLL(None)
    libc.setlinebuf(ctypes.c_void_p.in_dll(libc, "stdout"))  # or half a line of NCCL's would precede a report
    return serve(dict(given.sweeps), given.ranks, given.first_rank)


def _sweep(text: str) -> tuple[str, int]:
    collective, _, size = text.partition("=")
    if collective not in COLLECTIVES or not size.isdecimal() or int(size) < 8:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(COLLECTIVES)}, then = and 8 or more")
    return collective, int(size)


if __name__ == "__main__":
    os._exit(main())  # NCCL's threads may still run, and must not see CUDA being unloaded
