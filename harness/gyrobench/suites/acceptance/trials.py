"""Who runs with whom."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import median

from gyrobench.suites.acceptance.checks import Stage

Switches = Mapping[str, Sequence[str]]  # the hosts on each


@dataclass(eq=False)
class Trial:
    """One check on one set of hosts."""

    ends: tuple[str, ...]  # what is on trial: a host, a switch, two of either, or the machine
    hosts: tuple[str, ...]
    times: list[float] = field(default_factory=list)  # of each launch; infinite for one that failed or was wrong
    faults: list[str] = field(default_factory=list)
    bytes_sent: float = 0
    conditions: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return " – ".join(self.ends)

    @property
    def seconds(self) -> float:
        return median(self.times)


def trials_of(stage: Stage, hosts: Sequence[str], switches: Switches, partners: int) -> list[Trial]:
    chosen = set(hosts)
    groups = {name: own for name, members in switches.items() if (own := [h for h in members if h in chosen])}
    if stage == "node":
        return [Trial((host,), (host,)) for host in hosts]
    if stage == "pair":
        return [
            Trial(pair, pair) for pool in _pools(list(groups.values()) or [hosts]) for pair in pairs(pool, partners)
        ]
    if stage == "switch":
        return [Trial((name,), tuple(own)) for name, own in groups.items() if len(own) > 1]
    if stage == "uplink":
        # As many hosts from every switch, so that all trials move the same bytes.
        size = min(map(len, groups.values()), default=0)
        return [Trial((a, b), (*groups[a][:size], *groups[b][:size])) for a, b in pairs(list(groups), partners)]
    return [Trial(("all hosts",), tuple(hosts))] if hosts else []


def _pools(groups: Sequence[Sequence[str]]) -> list[list[str]]:
    """Hosts pair within their switch. Two alone could not show which is at fault, so they join another's."""
    pools: list[list[str]] = []
    for group in groups:
        if pools and min(len(pools[-1]), len(group)) < 3:
            pools[-1] += group
        else:
            pools.append(list(group))
    return pools


def pairs(names: Sequence[str], partners: int) -> Iterator[tuple[str, str]]:
    """Rounds of a round-robin tournament, spread over all of them, so that partners are near and far."""
    rounds = len(names) - 1 + len(names) % 2
    played = min(partners, rounds)
    for turn in (number * rounds // played for number in range(played)):
        circle = (((turn - step) % rounds, (turn + step) % rounds) for step in range(1, rounds // 2 + 1))
        for match in chain([(turn, rounds)], circle):
            if max(match) < len(names):
                yield names[min(match)], names[max(match)]


def apart(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Batches in which no host is used twice."""
    batches: list[tuple[list[Trial], set[str]]] = []
    for trial in trials:
        batch = next((batch for batch in batches if batch[1].isdisjoint(trial.hosts)), None)
        if not batch:
            batches.append(batch := ([], set()))
        batch[0].append(trial)
        batch[1].update(trial.hosts)
    return [members for members, _ in batches]
