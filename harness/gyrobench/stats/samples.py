"""Launches' figures: which of them are independent, which belong together, and how to choose among many."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median
from typing import Literal, NamedTuple

# What an interval's figures are. `allocation`: launches that all shared one job, so it says nothing of another.
Unit = Literal["launch", "job", "allocation"]


class Sample(NamedTuple):
    value: float
    launch: str = ""
    job: str = ""


def unit_of(samples: Sequence[Sample]) -> Unit:
    jobs = {sample.job for sample in samples}
    if len(jobs) > 1:
        return "job"
    return "allocation" if any(jobs) else "launch"


def _units(samples: Sequence[Sample]) -> list[list[Sample]]:
    """A job's place in the network shifts all of its launches alike, so they count as one."""
    if unit_of(samples) != "job":
        return [[sample] for sample in samples]
    by_job: dict[str | int, list[Sample]] = defaultdict(list)
    for number, sample in enumerate(samples):
        by_job[sample.job or number].append(sample)
    return list(by_job.values())


def independent(samples: Sequence[Sample]) -> list[float]:
    return [median(sample.value for sample in unit) for unit in _units(samples)]


def paired(formula: Callable[..., float], *series: Sequence[Sample]) -> list[Sample]:
    """A formula of figures that were taken together, so that the noise that they share cancels.

    They pair by launch where most share one, and otherwise round by round.
    """
    by_launch = [{sample.launch: sample for sample in each if sample.launch} for each in series]
    rows = [tuple(each[name] for each in by_launch) for name in by_launch[0] if all(name in each for each in by_launch)]
    if 2 * len(rows) <= min(map(len, series)):
        rows = list(zip(*(sorted(each, key=lambda sample: sample.job) for each in series), strict=False))
    return [row[0]._replace(value=formula(*(sample.value for sample in row))) for row in rows]


def least_of(rivals: Sequence[Sequence[Sample]]) -> tuple[int, list[Sample]]:
    """Which is least by its first third, and its other samples. The luck that won the choice is not in those."""
    split = [_units(each) for each in rivals]
    spent = 0 if len(rivals) == 1 else (min(map(len, split)) + 1) // 3
    firsts = [median(sample.value for unit in units[: spent or None] for sample in unit) for units in split]
    winner = firsts.index(min(firsts))
    return winner, [sample for unit in split[winner][spent:] for sample in unit]
