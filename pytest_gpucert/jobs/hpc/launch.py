"""Starting the HPC benchmarks: NVIDIA's scripts, here or in their container, and plain MPI programs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pytest_gpucert.errors import Unavailable
from pytest_gpucert.jobs import affinity
from pytest_gpucert.jobs.affinity import Place
from pytest_gpucert.jobs.job import Bench
from pytest_gpucert.running.command import Command
from pytest_gpucert.running.launch_container import in_container
from pytest_gpucert.running.launch_mpi import under_mpirun
from pytest_gpucert.site.launchers import Container

HPC_BENCHMARKS = (
    "NVIDIA's HPC benchmarks, https://docs.nvidia.com/nvidia-hpc-benchmarks; "
    "or name their image under `container` in the site file"
)
_OPEN_MPI = "Open MPI, https://www.open-mpi.org (package openmpi-bin)"
_ENGINES = {
    "docker": "https://docs.docker.com/engine/install, with NVIDIA's Container Toolkit",
    "apptainer": "https://apptainer.org",
    "enroot": "https://github.com/NVIDIA/enroot",
}


def gpu_ranks(bench: Bench) -> list[Place]:
    if not bench.node.gpus:
        raise Unavailable("the node shows no GPU")
    return affinity.gpu_places(bench.node, bench.baseline)


def all_cores(bench: Bench) -> tuple[int, ...]:
    if cores := tuple(core for numa_node in bench.node.numa_nodes for core in numa_node.cores):
        return cores
    raise Unavailable("the node's CPU cores could not be read")


def takes_grace_script(bench: Bench, script: str, *others: str) -> bool:
    """NVIDIA's build for the CPU comes first on Grace, unless the site file names another program."""
    is_grace = bench.node.architecture == "aarch64" and (
        any(gpu.c2c for gpu in bench.node.gpus) or not bench.node.gpus
    )
    if script in bench.site.tools or not is_grace or bench.site.tools.keys() & others:
        return script in bench.site.tools
    return bool(bench.site.container or bench.find(script))


def nvidia_script(command: Command, bench: Bench, places: Sequence[Place] = ()) -> Command:
    """`command.argv` starts with the script's bare name. One rank runs in each place; with none, no MPI."""
    script, *arguments = command.argv
    container = None if script in bench.site.tools else bench.site.container
    found = str(PurePosixPath(container.folder, script)) if container else bench.need(script, HPC_BENCHMARKS)
    command = replace(command, argv=(found, *arguments))
    if places:
        mpirun = "mpirun" if container else bench.need("mpirun", _OPEN_MPI)
        command = under_mpirun(placed(command, places), len(places), mpirun, bench.site.launcher, False)
    if not container:
        return command
    return in_container(command, container_engine(container, bench), container, bench.site.environment)


def on_all_cores(command: Command, bench: Bench, ranks: int) -> Command:
    """Fewer ranks than cores fill them with threads."""
    cores, mpirun = len(all_cores(bench)), bench.need("mpirun", _OPEN_MPI)
    threads = {
        f"{name}_NUM_THREADS": str(max(1, cores // ranks)) for name in ("OMP", "OPENBLAS", "MKL", "BLIS")
    }
    return under_mpirun(replace(command, env=threads), ranks, mpirun, bench.site.launcher, ranks == cores)


def placed(command: Command, places: Sequence[Place]) -> Command:
    gpus = tuple(place.gpu.uuid for place in places if place.gpu)
    # The scripts choose each rank's GPU by its number, which must then count along the bus as ours does.
    env = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} if gpus else {}
    if threads := min(len(place.cores) for place in places):
        env["OMP_NUM_THREADS"] = str(threads)
    return replace(command, argv=(*command.argv, *affinity.options(places)), gpus=gpus, env=env)


def container_engine(container: Container, bench: Bench) -> str:
    engine = bench.need(container.runtime, _ENGINES[container.runtime])
    if container.is_file and not Path(container.image).exists():
        raise Unavailable(f"the site file's image, {container.image}, does not exist")
    return engine
