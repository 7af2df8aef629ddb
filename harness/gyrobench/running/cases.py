"""Turns a study into points, and gathers the points that can share a launch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from gyrobench.base.errors import InputError, unknown
from gyrobench.running.executables import Executables
from gyrobench.running.placement import place, split_placement
from gyrobench.site.launchers import Launcher
from gyrobench.site.machine import Machine
from gyrobench.site.placed import Placed
from gyrobench.study.points import Point, options_at
from gyrobench.study.programs import Program, Setup, Unavailable
from gyrobench.study.study import Study


@dataclass
class Case:
    """Points that differ only in variant, and so run in one launch on identical data."""

    executable: Path
    setup: Setup  # of the first point
    environment: dict[str, str]
    points: dict[str, Point] = field(default_factory=dict)  # by the variant that runs
    placed: Placed | None = None
    variables: dict[str, str] = field(default_factory=dict)  # the study's, which override all others
    choices: int = 1  # combinations of the options that list several, each of which gives a record


@dataclass
class Expansion:
    cases: list[Case]
    unavailable: list[tuple[Point, str]]


def _variables(study: Study, point: Point) -> dict[str, str]:
    varied = {key[1:]: value for key, value in point.vary.items() if key.startswith("$") and value is not False}
    return study.environment | varied


def machine_for(study: Study, program: Program, machine: Machine) -> Machine:
    """If one point uses GPUs, all get a rank a GPU. If one has a progress thread, all get a core for it.

    So they compete on equal terms. Ranks spread over more nodes for that core only if the largest launch can, lest a
    node's load change along a curve.
    """
    varied = ({key: value} for key, values in study.vary.items() for value in values)
    if any(map(program.uses_gpus, (study.options, *study.at.values(), *varied))):
        machine = machine.with_rank_a_gpu()
    if machine.simulated or not any(program.has_progress_thread(name, study.options) for name in study.variants):
        return machine
    widths = [threads for threads in study.threads if threads < machine.cores_per_node]
    fits = all(machine.holds_spare_cores(study.counts[-1], threads) for threads in widths)
    return machine.with_spare_cores(spread_out=fits or bool(study.nodes))


def ranks_at(study: Study, machine: Machine, count: int, threads: int) -> int:
    """`count` is one of the study's rank or node counts."""
    if not study.nodes:
        return count
    if count > machine.nodes:
        raise InputError(f"the study needs {count} nodes, and there are {machine.nodes}; see 'nodes' in a machine file")
    machine.check_rank_fits(threads)
    return count * machine.ranks_to_fill_node(threads)


def case_for(asked: Setup, executables: Executables, launcher: Launcher) -> Case:
    """How one variant is launched here. It has no points yet. May raise Unavailable."""
    program, machine = executables.program, launcher.machine
    placement, options = split_placement(asked.options)
    setup = program.resolved(replace(asked, options=options))
    if shape := program.shapes.get(asked.variant):
        setup = shape(setup, machine.ranks_per_node(asked.ranks, asked.threads))
    executable = executables.holding(setup.variant)
    if machine.simulated and setup.threads > 1:
        raise Unavailable("a simulated rank has one thread")
    environment = launcher.coarray_environment(setup.ranks) if setup.variant in program.coarray_variants else {}
    return Case(
        executable, setup, environment, placed=place(placement, executables, setup, machine) if placement else None
    )


def expand(study: Study, executables: Executables, launcher: Launcher, points: Sequence[Point] = ()) -> Expansion:
    program = executables.program
    cases: dict[str, Case] = {}
    unavailable = []
    for point in points or _points(study, _variants(study, executables), launcher.machine):
        try:
            setup = Setup(point.variant, point.ranks, point.threads, options_at(study, program, point))
            case = replace(case_for(setup, executables, launcher), variables=_variables(study, point))
        except Unavailable as reason:
            unavailable.append((point, str(reason)))
            continue
        alone = point.variant if point.variant in program.shapes or study.isolate or case.placed else None
        key = repr((point.ranks, point.threads, point.vary, case.executable, case.environment, alone))
        cases.setdefault(key, case).points[case.setup.variant] = point
    return Expansion(list(cases.values()), unavailable)


def _variants(study: Study, executables: Executables) -> list[str]:
    valid = ["all", *executables.variants, *executables.program.shapes]
    for name in study.variants:
        if name not in valid:
            raise InputError(unknown(f"{study.program} variant", name, valid))
    names = [each for name in study.variants for each in (executables.variants if name == "all" else [name])]
    variants = list(dict.fromkeys(names))
    try:
        study.check_size(len(variants))
    except ValueError as error:
        raise InputError(str(error)) from None
    return variants


def _points(study: Study, variants: list[str], machine: Machine) -> Iterator[Point]:
    for count, threads, values in product(study.counts, study.threads, product(*study.vary.values())):
        vary = ({"nodes": count} if study.nodes else {}) | dict(zip(study.vary, values, strict=True))
        yield from (Point(variant, ranks_at(study, machine, count, threads), threads, vary) for variant in variants)
