"""NVIDIA's HPL over all GPUs of several nodes. The launcher starts its ranks, one for each GPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from pytest_gpucert.baseline.schema import Baseline
from pytest_gpucert.errors import Unavailable
from pytest_gpucert.jobs.cluster.group import Member, Needs, Seat
from pytest_gpucert.jobs.hpc import hpl
from pytest_gpucert.jobs.hpc import launch as hpc_launch
from pytest_gpucert.jobs.hpc.hpl_input import System, dat, gpu_system
from pytest_gpucert.jobs.hpc.result import result_of
from pytest_gpucert.jobs.job import Bench
from pytest_gpucert.results import Result
from pytest_gpucert.running.command import Command
from pytest_gpucert.running.launch_container import in_container
from pytest_gpucert.tools import hpl as hpl_log

_SCRIPT = "hpl.sh"
_START = 900  # seconds to load an image, test the components and make the matrix
_SLOWEST = 1 / 5  # of the peak


@dataclass(frozen=True)
class GroupHpl:
    check: str = hpl.ON_GPU.name
    mnnvl: None = None

    def needs(self, bench: Bench, nodes: int) -> Needs:
        gpus = len(hpc_launch.gpu_ranks(bench))
        seconds = _system(bench, nodes).flop / (_SLOWEST * _peak(bench) * gpus * nodes)
        return Needs(round(_START + seconds), tasks_per_node=gpus, mpi=True)

    def command(self, bench: Bench, seat: Seat) -> Command:
        places, system = hpc_launch.gpu_ranks(bench), _system(bench, len(seat.hosts))
        container = None if _SCRIPT in bench.site.tools else bench.site.container
        if container and container.runtime == "docker":
            raise Unavailable(
                f"ranks in Docker cannot join the launcher's MPI; use Apptainer, Enroot or {_SCRIPT}"
            )
        script = (
            str(PurePosixPath(container.folder, _SCRIPT))
            if container
            else bench.need(_SCRIPT, hpc_launch.HPC_BENCHMARKS)
        )
        deadline, inputs = self.needs(bench, len(seat.hosts)).deadline, {"HPL.dat": dat(system)}
        command = Command(
            "hpl-gpu", "hpl", (script, "--dat", "HPL.dat"), deadline, inputs=inputs, asked=system.asked
        )
        command = hpc_launch.placed(command, places)
        if container:
            command = in_container(
                command, hpc_launch.container_engine(container, bench), container, bench.site.environment
            )
        # The script picks the rank's GPU. A task watches only that one: on the others are strangers to it.
        return replace(command, gpus=(command.gpus[seat.task % seat.tasks_per_node],))

    def read(self, members: Sequence[Member], baseline: Baseline) -> Result:
        first = members[0].evidence
        return result_of(hpl_log.parse(first.lines()), hpl.ON_GPU, first.command.asked)


def _system(bench: Bench, nodes: int) -> System:
    """The baseline's `order` is for one node, and grows so that each node holds as much."""
    places, order = hpc_launch.gpu_ranks(bench), bench.baseline.settings(hpl.ON_GPU.name, hpl.Settings).order
    return gpu_system(
        len(places) * nodes, hpl.smallest_gpu(places), _peak(bench), order and round(order * nodes**0.5)
    )


def _peak(bench: Bench) -> float:
    """FLOP/s of one GPU."""
    return 1e12 * (bench.baseline.part.peaks.get("fp64", 1) if bench.baseline.part else 1)
