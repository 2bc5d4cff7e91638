"""The job across nodes that answers each check."""

from pytest_gpucert.jobs.cluster.group import GroupJob
from pytest_gpucert.jobs.cluster.hpl import GroupHpl
from pytest_gpucert.jobs.cluster.nccl import GroupNccl
from pytest_gpucert.jobs.cluster.rdma import GroupRdma
from pytest_gpucert.jobs.cluster.tcp import Tcp
from pytest_gpucert.jobs.cluster.training import GroupTraining


def group_job(check: str, mnnvl: bool | None) -> GroupJob:
    match check.split("."):
        case "nccl", collective:
            return GroupNccl(collective, mnnvl)
        case "rdma", kind:
            return GroupRdma(kind)
    plain: tuple[GroupJob, ...] = (Tcp(), GroupHpl(), GroupTraining())
    return next(job for job in plain if job.check == check)
