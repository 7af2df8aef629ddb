"""Experiments' folders with chosen times."""

from itertools import product

from gyrobench.suites.claims import all_papers, chosen_papers, experiments_of
from gyrobench.suites.claims._verdicts import judge
from procurement.fabricated import record, write_sweep

EXPERIMENTS = {each.name: each for each in experiments_of(all_papers())}
PHASES = ("transpose", "halo", "column transpose")


def keep(folder, name, seconds, *, conditions=(), nodes=4, launches=None, noise=(), **changes):
    """`seconds` gives each point's time from its axes, and that stands for every quantity of its records.

    `noise` multiplies the first variant's launches in turn.
    """
    study = EXPERIMENTS[name].study
    records, launches = [], launches or study.launches
    for turn, ranks, variant, *values in product(range(launches), study.ranks, study.variants, *study.vary.values()):
        vary = dict(zip(study.vary, values, strict=True))
        time = seconds(variant=variant, ranks=ranks, **vary)
        time *= noise[turn] if noise and variant == study.variants[0] else 1
        figures = {
            "phases": {phase: {"min": time, "mean": time, "max": time} for phase in PHASES},
            "results": {"bracket_seconds": time},
            "setup_seconds": {"mpi_init": time, "first_step": time},
            "memory": {"mpi_bytes": 2**20 * time},
            "conditions": list(conditions),
        }
        shape = {"ranks": ranks, "threads": study.threads[0], "nodes": nodes, "vary": vary}
        records.append(record(study.program, variant, [time], **shape, **figures | changes))
    return write_sweep(folder / name, records, **study.model_dump(mode="json") | {"launches": launches})


def finding(folder, claim):
    (paper,) = chosen_papers([claim])
    (found,) = judge(paper, folder).findings
    return found


def slower(factor, **where):
    """One second, and `factor` seconds at the points that have these axes."""
    return lambda **axes: factor if where.items() <= axes.items() else 1.0
