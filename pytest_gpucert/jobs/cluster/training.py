"""BERT's pretraining over several nodes, with one torchrun on each."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_gpucert.baseline.schema import Baseline
from pytest_gpucert.jobs.cluster.group import Member, Needs, Seat, on_host
from pytest_gpucert.jobs.cluster.nccl import network_problems
from pytest_gpucert.jobs.job import Bench
from pytest_gpucert.jobs.logs import all_output
from pytest_gpucert.jobs.nccl_messages import DEBUG
from pytest_gpucert.jobs.workloads import training
from pytest_gpucert.jobs.workloads.training_ranks import result_of
from pytest_gpucert.jobs.workloads.workload import cause_of_death, gpus_for, need_packages
from pytest_gpucert.probes.workloads.plans import PLAN, TrainingPlan, as_input, parse_plan
from pytest_gpucert.probes.workloads.steps import RANKS, read_ranks
from pytest_gpucert.results import Result
from pytest_gpucert.running.command import BUILTIN, Command


@dataclass(frozen=True)
class GroupTraining:
    check: str = training.CHECK.name
    mnnvl: None = None

    def needs(self, bench: Bench, nodes: int) -> Needs:
        settings = bench.baseline.settings(self.check, training.Settings)
        return Needs(600 + (settings.warmup + settings.steps) * max(4, settings.batch / 8))

    def command(self, bench: Bench, seat: Seat) -> Command:
        settings, nodes = bench.baseline.settings(self.check, training.Settings), len(seat.hosts)
        gpus = gpus_for(settings, bench, settings.ranks)
        need_packages("torch")
        each = settings.ranks or len(gpus) or 1
        plan = TrainingPlan(**settings.model_dump(exclude={"ranks", "straggler"}), ranks=each * nodes)
        place = f"--nnodes={nodes}", f"--node-rank={seat.index}", f"--nproc-per-node={each}"
        meeting = f"--master-addr={seat.meeting}", f"--master-port={seat.port}"
        torchrun = (sys.executable, "-m", "torch.distributed.run", *place, *meeting)
        return Command(
            name="training-bert",
            tool=BUILTIN,
            argv=(*torchrun, "-m", "pytest_gpucert.probes.workloads.pretrain"),
            deadline=self.needs(bench, nodes).deadline,
            gpus=gpus,
            env=DEBUG,
            inputs=as_input(plan),
        )

    def read(self, members: Sequence[Member], baseline: Baseline) -> Result:
        """Its scaling efficiency is a rank's pace in the whole job over its pace alone."""
        first = members[0].evidence
        if not (ranks := read_ranks(first.lines(RANKS))):
            deaths = (on_host(member.host, cause_of_death(all_output(member.evidence))) for member in members)
            return Result(problems=tuple(replace(problem, parts=()) for each in deaths for problem in each))
        plan = parse_plan(TrainingPlan, first.command.inputs[PLAN])
        hosts = [member.host for member in members for _ in range(plan.ranks // len(members))]
        result = result_of(plan, ranks, hosts, baseline.settings(self.check, training.Settings).straggler)
        return replace(result, problems=(*network_problems(members, baseline), *result.problems))
