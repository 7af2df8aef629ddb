"""Names what is slower than its peers.

Noise only ever adds time, and a fault is there in every launch. So a subject is named only if its very best launch
is slower than its peers' usual one, and stays so through retests.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from statistics import median

from gyrobench.stats.outliers import slower_than_peers
from gyrobench.suites.acceptance.trials import Trial

Run = Callable[[Sequence[Trial]], None]  # adds one launch to each


@dataclass(frozen=True)
class Outlier:
    ends: tuple[str, ...]
    best: float
    usual: float  # among its peers
    launches: int


def find_outliers(trials: Sequence[Trial], tolerance: float, retests: int, run: Run) -> list[Outlier]:
    """`trials` did equal work. An end that is slow with every partner is named; of the rest, a pair that is slow."""
    by_end: dict[tuple[str, ...], list[Trial]] = {}
    for trial in trials:
        for end in trial.ends:
            by_end.setdefault((end,), []).append(trial)
    ends = _confirmed(by_end, 1 + tolerance, retests, run)
    named = {outlier.ends[0] for outlier in ends}
    links: dict[tuple[str, ...], list[Trial]] = {
        trial.ends: [trial] for trial in trials if len(trial.ends) == 2 and named.isdisjoint(trial.ends)
    }
    return ends + _confirmed(links, 1 + tolerance, retests, run)


def _confirmed(subjects: Mapping[tuple[str, ...], list[Trial]], factor: float, retests: int, run: Run) -> list[Outlier]:
    def best(subject: tuple[str, ...]) -> float:
        return min(time for trial in subjects[subject] for time in trial.times)

    suspects = slower_than_peers({subject: best(subject) for subject in subjects}, factor)
    if not suspects:
        return []
    doubted = {trial for subject in suspects for trial in subjects[subject]}
    peers = list(dict.fromkeys(t for own in subjects.values() for t in own if t not in doubted and min(t.times) < inf))
    usual = median(time for trial in peers for time in trial.times if isfinite(time))

    # A peer is retested beside the suspects, in case the whole machine has slowed since.
    control = sorted(peers, key=lambda trial: trial.seconds)[(len(peers) - 1) // 2]
    earlier = len(control.times)
    for turn in range(retests):
        # One that never worked gets no more: each could cost a whole timeout.
        again = [subjects[subject] for subject in suspects if factor * usual < best(subject) < inf]
        if again:
            run([control, *dict.fromkeys(own[turn % len(own)] for own in again)])
    if later := list(filter(isfinite, control.times[earlier:])):
        usual = max(usual, median(later))
    return [
        Outlier(subject, best(subject), usual, sum(len(trial.times) for trial in subjects[subject]))
        for subject in suspects
        if best(subject) > factor * usual
    ]
