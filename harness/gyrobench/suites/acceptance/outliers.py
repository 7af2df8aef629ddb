"""Finds the part that explains slow trials.

A slow pair does not say which end is at fault. Ends that sound pairs connect form a group, and groups are tried
against each other. What stays apart from the largest group is at fault: a lone end, or what a group shares.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from gyrobench.stats.outliers import joined
from gyrobench.suites.acceptance.peers import Peers
from gyrobench.suites.acceptance.trials import Trial

_ROUNDS = 8  # of new partners, one for each group
_MEETINGS = 3  # with the largest group, so that one bad link does not set a group apart


def parts_at_fault(peers: Peers, pool: Sequence[str]) -> dict[tuple[str, ...], list[Trial]]:
    """Lone ends and groups among `pool`, whose ends may be paired freely, each with the slow pairs that show it."""
    members = set(pool)

    def trials() -> list[Trial]:
        return [trial for trial in peers.trials if members.issuperset(trial.ends)]

    def groups() -> list[list[str]]:
        return joined(pool, (trial.ends for trial in trials() if peers.sound(trial)))

    # A fault that comes and goes may have spared a pair's first launches.
    doubted = {end for trial in trials() if peers.slow(trial) for end in trial.ends}
    if not doubted:
        return {}
    peers.retest([trial for trial in trials() if not doubted.isdisjoint(trial.ends)])
    for _ in range(_ROUNDS):
        peers.add(list(_new_pairs(groups(), trials(), pool)))

    largest, *others = groups()
    slow = list(filter(peers.slow, trials()))
    shown = {tuple(group): _between(group, largest, slow) for group in others}
    return {group: own for group, own in shown.items() if len(own) > 1}


def _between(group: Sequence[str], other: Sequence[str], trials: Sequence[Trial]) -> list[Trial]:
    ours, theirs = set(group), set(other)
    return [trial for trial in trials if not (ours.isdisjoint(trial.ends) or theirs.isdisjoint(trial.ends))]


def _new_pairs(groups: Sequence[list[str]], trials: Sequence[Trial], pool: Sequence[str]) -> Iterator[Trial]:
    """Each group meets the largest, and then the nearest by name, which most likely shares its switch."""
    place = {end: number for number, end in enumerate(pool)}
    home = {end: number for number, group in enumerate(groups) for end in group}
    hosts = {end: side for trial in trials for end, side in trial.sides.items()}
    working = {end for trial in trials if len(trial.faults) < len(trial.times) for end in trial.ends}
    tried = {frozenset(trial.ends) for trial in trials}
    met = Counter(frozenset(home[end] for end in trial.ends) for trial in trials)
    for number, group in enumerate(groups[1:], 1):
        if met[frozenset((0, number))] < _MEETINGS:
            partners = groups[0][number:] + groups[0][:number]  # different ones, which can run at once
        elif group[0] not in working:
            continue  # each launch could cost a whole timeout
        else:
            strangers = (end for end in pool if home[end] != number and not met[frozenset((home[end], number))])
            partners = sorted(working.intersection(strangers), key=lambda e: (abs(place[e] - place[group[0]]), e))
        if pair := next((pair for pair in product(partners, group) if frozenset(pair) not in tried), None):
            a, b = sorted(pair, key=place.__getitem__)
            tried.add(frozenset(pair))
            met[frozenset((home[a], home[b]))] += 1
            yield Trial((a, b), hosts[a] + hosts[b])
