"""Decides which experiments the machines at hand can run, and makes their sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.records import write_json
from gyrobench.running.executables import Executables, is_built
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import Machine, read_machine
from gyrobench.study.programs import Setup, Unavailable, find_program
from gyrobench.suites.claims._evidence import PLAN
from gyrobench.suites.claims._experiment import Experiment, Site


@dataclass(frozen=True)
class Means:
    """What the user offers."""

    machine: Machine
    link: Machine | None = None
    simulate: bool = True
    assistant_cpus: str = ""
    launches: int | None = None

    def __post_init__(self) -> None:
        if self.machine.simulated or (self.link and self.link.simulated):
            raise InputError("reproduce chooses its own simulated machines; give a real one, or none")
        if self.link and self.link.nodes < 2:
            raise InputError("--link needs a machine of two hosts; set 'nodes = 2' in its file")
        if self.assistant_cpus and not all(word.isdecimal() for word in self.assistant_cpus.split(",")):
            raise InputError(f"--assistant-cpus: '{self.assistant_cpus}' is not a list of CPUs, such as 32,33")


@dataclass(frozen=True)
class Agenda:
    plans: list[Experiment]
    sweeps: list[Sweep]
    left_out: dict[str, str]  # why, by experiment


def agenda_for(experiments: Sequence[Experiment], means: Means, out: Path) -> Agenda:
    """Checks every study and folder, so that bad input shows before the first launch. It writes nothing."""
    agenda = Agenda([], [], {})
    for experiment in sorted(experiments, key=lambda each: each.site.value):
        try:
            machine = _machine_for(experiment, means)
            if experiment.site is Site.PLAN:
                agenda.plans.append(experiment)
            else:
                agenda.sweeps.append(_sweep(experiment, machine, means, out))
        except Unavailable as reason:
            agenda.left_out[experiment.name] = str(reason)
    return agenda


def keep_plan(experiment: Experiment, machine: Machine, out: Path) -> None:
    study = experiment.study
    setup = Setup(study.variants[0], study.ranks[0], study.threads[0], study.options)
    (plan,) = Executables(find_program(study.program), machine.environment).plans(setup, [setup.variant])
    (out / experiment.name).mkdir(parents=True, exist_ok=True)
    write_json(out / experiment.name / PLAN, plan)


def _machine_for(experiment: Experiment, means: Means) -> Machine:
    machine = means.machine
    if experiment.site is Site.SIMULATION:
        if not means.simulate:
            raise Unavailable("--no-simulate is given")
        machine = read_machine(Path(experiment.simulated_on))
    elif experiment.site is Site.LINK:
        if not means.link:
            raise Unavailable("it needs two hosts; give their machine file with --link")
        machine = means.link.model_copy(update={"cores_per_node": 1})  # so that each gets one rank
    _check_room(experiment, machine, means)
    if not is_built(find_program(experiment.study.program), machine.simulated):
        raise Unavailable(f"{experiment.study.program} is not built" + (" for SimGrid" if machine.simulated else ""))
    return machine


def _check_room(experiment: Experiment, machine: Machine, means: Means) -> None:
    """A scheduler never oversubscribes, and a run at the paper's scale is made only where it could decide."""
    ranks, threads = experiment.study.ranks[-1], experiment.study.threads[-1]
    a_node = machine.cores_per_node // threads
    must_fit = experiment.site is Site.CLUSTER or (machine.batch and experiment.site is not Site.PLAN)
    if must_fit and ranks > a_node * machine.nodes:
        raise Unavailable(f"it needs room for {ranks:,} ranks" + (f" of {threads} threads" if threads > 1 else ""))
    if experiment.site is not Site.CLUSTER:
        return
    if ranks <= a_node:
        raise Unavailable(f"its {ranks} ranks would cross no network; give several nodes, and lower 'cores_per_node'")
    if experiment.torus and not machine.allocation_for(ranks, a_node).network.title.startswith("torus"):
        raise Unavailable("it needs a torus; see 'network' in a machine file")
    if experiment.assistants and not (means.assistant_cpus or machine.holds_spare_cores(ranks, threads)):
        raise Unavailable(
            "its progress threads need cores of their own; give more nodes, or name some with --assistant-cpus"
        )


def _sweep(experiment: Experiment, machine: Machine, means: Means, out: Path) -> Sweep:
    study = experiment.study
    if means.launches:
        study = study.model_copy(update={"launches": means.launches})
    if experiment.assistants and means.assistant_cpus:
        study = study.model_copy(update={"options": {**study.options, "assistant_cpus": means.assistant_cpus}})
    sweep = Sweep(study, machine, out / experiment.name)
    try:
        sweep.check_fits()
    except InputError as reason:
        raise Unavailable(str(reason)) from None
    return sweep
