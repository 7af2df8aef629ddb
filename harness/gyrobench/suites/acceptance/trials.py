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
    implied: float | None = None  # if it has no peers: the step's time that two of its hosts imply

    @property
    def name(self) -> str:
        return " – ".join(self.ends)

    @property
    def seconds(self) -> float:
        return median(self.times)

    @property
    def sides(self) -> dict[str, tuple[str, ...]]:
        """The hosts of each end."""
        size = len(self.hosts) // len(self.ends)
        return {end: self.hosts[number * size : (number + 1) * size] for number, end in enumerate(self.ends)}


def trials_of(stage: Stage, hosts: Sequence[str], switches: Switches, partners: int) -> list[Trial]:
    groups = cabled(hosts, switches)
    if stage == "node":
        return [Trial((host,), (host,)) for host in hosts]
    if stage == "pair":
        return [Trial(pair, pair) for pool in pools_of(hosts, switches) for pair in pairs(pool, partners)]
    if stage == "switch":
        return [Trial((name,), tuple(own)) for name, own in groups.items() if len(own) > 1]
    if stage == "uplink":
        return list(_uplink_trials(groups, partners))
    return [Trial(("all hosts",), tuple(hosts))] if hosts else []


def cabled(hosts: Sequence[str], switches: Switches) -> Switches:
    chosen = set(hosts)
    return {name: own for name, members in switches.items() if (own := [h for h in members if h in chosen])}


def _uplink_trials(switches: Switches, partners: int) -> Iterator[Trial]:
    """Switches of about one size give as many hosts each, so that their trials are peers and load the uplinks.

    Smaller ones play a tournament of their own, which a few larger ones join as a standard.
    """
    left = dict(switches)
    while left:
        most = max(map(len, left.values()))
        larger = [name for name in switches if name not in left][:partners]
        alike = [name for name in left if 4 * len(left[name]) >= 3 * most]
        size = min(len(left.pop(name)) for name in alike)
        for a, b in pairs(larger + alike, partners):
            yield Trial((a, b), (*switches[a][:size], *switches[b][:size]))


def pools_of(hosts: Sequence[str], switches: Switches) -> list[list[str]]:
    """Hosts pair within their switch. Two alone could not show which is at fault, so they join another's."""
    pools: list[list[str]] = []
    for group in list(cabled(hosts, switches).values()) or [hosts]:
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
