"""Improves a placement by swapping ranks away from the busiest links."""

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints, Reals, counting_within
from gyromap.traffic import Traffic

# A round's time follows its busiest link, which one swap seldom changes. The search follows a norm of all links
# instead, and raises its power until that is close to the maximum.
_POWERS = (3, 6, 12)
_TRIALS_AT_ONCE = 96
_MOST_LOADS = 2**24


class _Search:
    def __init__(self, traffic: Traffic, allocation: Allocation, placement: Ints, slots: Ints) -> None:
        self.traffic, self.allocation, self.slots = traffic, allocation, slots
        self.placement = placement.copy()
        self.occupant = np.full(allocation.slots, -1)
        self.occupant[placement] = np.arange(len(placement))
        self.links = len(allocation.network.widths)
        self.generator = np.random.default_rng(0)
        self.hops_routed = 0

        ends = np.concatenate([traffic.sources, traffic.targets])
        self.touching = np.argsort(ends, kind="stable") % len(traffic.sources)
        # Rank -1, of an empty slot, has the last entry: no messages.
        self.degree = np.bincount(ends, minlength=len(placement) + 1)
        self.first_touching = np.cumsum(self.degree) - self.degree
        self.loads = np.zeros(len(traffic.repeats) * self.links)

    def route(self, messages: Ints, source_slots: Ints, target_slots: Ints) -> tuple[Ints, Ints, Reals]:
        """For each hop: its place in `messages`, its place in `loads`, and its load."""
        network, node_of = self.allocation.network, self.allocation.node_of
        which, links = network.routes(node_of(source_slots), node_of(target_slots))
        self.hops_routed += len(links) + len(messages)
        routed = messages[which]
        return (
            which,
            self.traffic.rounds[routed] * self.links + links,
            self.traffic.sizes[routed] / network.widths[links],
        )

    def survey(self, power: float) -> Reals:
        """Routes everything anew. Gives each rank's share of the blame for the norm."""
        traffic = self.traffic
        everything = np.arange(len(traffic.sizes))
        which, places, loads = self.route(everything, self.placement[traffic.sources], self.placement[traffic.targets])
        self.loads = np.bincount(places, loads, len(self.loads)).astype(float)
        by_round = self.loads.reshape(-1, self.links)
        self.units = np.maximum(by_round.max(axis=1), 1)
        self.sums = ((by_round / self.units[:, np.newaxis]) ** power).sum(axis=1)
        rounds = places // self.links
        slopes = traffic.repeats[rounds] * (self.loads[places] / self.units[rounds]) ** (power - 1) * loads
        blame = np.bincount(which, slopes / np.maximum(self.sums, 1)[rounds], len(everything)) ** 2
        shares = sum(np.bincount(ends, blame, len(self.placement)) for ends in (traffic.sources, traffic.targets))
        return np.asarray(shares + 1e-9)

    def propose(self, blame: Reals) -> tuple[Ints, Ints]:
        """Ranks, and slots for them: anywhere, or near where they or one of their partners are."""
        generator, traffic = self.generator, self.traffic
        ranks = generator.choice(len(blame), _TRIALS_AT_ONCE, p=blame / blame.sum())
        ranks = ranks[self.degree[ranks] > 0]
        messages = self.touching[self.first_touching[ranks] + generator.integers(self.degree[ranks])]
        partners = traffic.sources[messages] + traffic.targets[messages] - ranks
        anchors = self.placement[np.where(generator.random(len(ranks)) < 0.7, partners, ranks)]
        choices = generator.choice(self.slots, (len(ranks), 32))
        coordinates, node_of = self.allocation.network.coordinates, self.allocation.node_of
        offsets = coordinates(node_of(choices.ravel())) - np.repeat(coordinates(node_of(anchors)), 32, axis=1)
        nearest = choices[np.arange(len(ranks)), np.abs(offsets).sum(axis=0).reshape(-1, 32).argmin(axis=1)]
        return ranks, np.where(generator.random(len(ranks)) < 0.2, anchors, nearest)

    def effects(self, ranks: Ints, slots: Ints, power: float) -> tuple[Reals, Ints, Reals, Reals]:
        """For each swap on its own, the change in the norm. Then the loads that change, by how much, and the sums."""
        traffic, trials, rounds = self.traffic, len(ranks), len(self.sums)
        others = self.occupant[slots]
        movers = np.concatenate([ranks, others])
        degrees = self.degree[movers]
        messages = self.touching[np.repeat(self.first_touching[movers], degrees) + counting_within(degrees)]
        mover = np.repeat(np.arange(2 * trials), degrees)
        trial = mover % trials
        # A message between the two is listed under both.
        once = (mover < trials) | (
            (traffic.sources[messages] != ranks[trial]) & (traffic.targets[messages] != ranks[trial])
        )
        messages, trial = messages[once], trial[once]

        def before_and_after(ends: Ints) -> Ints:
            before = self.placement[ends]
            after = np.where(ends == others[trial], self.placement[ranks][trial], before)
            return np.concatenate([before, np.where(ends == ranks[trial], slots[trial], after)])

        which, places, loads = self.route(
            np.tile(messages, 2),
            before_and_after(traffic.sources[messages]),
            before_and_after(traffic.targets[messages]),
        )
        keys, key_of = np.unique(np.tile(trial, 2)[which] * len(self.loads) + places, return_inverse=True)
        changes = np.bincount(key_of, np.where(which < len(messages), -loads, loads), len(keys)).astype(float)
        trial_of, places = np.divmod(keys, len(self.loads))
        round_of = places // self.links
        units = self.units[round_of]
        terms = (np.abs(self.loads[places] + changes) / units) ** power - (np.abs(self.loads[places]) / units) ** power
        sums = self.sums + np.bincount(trial_of * rounds + round_of, terms, trials * rounds).reshape(trials, rounds)
        sums = np.maximum(sums, 0)
        return (sums ** (1 / power) - self.sums ** (1 / power)) @ (traffic.repeats * self.units), places, changes, sums

    def swap_if_better(self, rank: int, slot: int, power: float) -> None:
        change, places, changes, sums = self.effects(np.array([rank]), np.array([slot]), power)
        if change[0] < -1e-6:
            self.loads[places] += changes
            self.sums = sums[0]
            other, vacated = self.occupant[slot], self.placement[rank]
            self.placement[rank], self.occupant[slot], self.occupant[vacated] = slot, rank, other
            if other >= 0:
                self.placement[other] = vacated


def improve_by_swaps(traffic: Traffic, allocation: Allocation, placement: Ints, slots: Ints, effort: int) -> list[Ints]:
    """The placement after each power, using only `slots`. `effort` is how many hops may be routed."""
    if len(traffic.repeats) * len(allocation.network.widths) > _MOST_LOADS:
        return []
    search = _Search(traffic, allocation, placement, slots)
    found = []
    for stage, power in enumerate(_POWERS, 1):
        idle = 0
        while search.hops_routed < effort * stage / len(_POWERS) and idle < 1 + len(placement) // 100:
            blame = search.survey(power)
            before, next_survey = search.placement.copy(), search.hops_routed + 16 * len(traffic.sizes)
            for _ in range(200):
                ranks, targets = search.propose(blame)
                changes = search.effects(ranks, targets, power)[0] if len(ranks) else np.zeros(0)
                for trial in np.argsort(changes, kind="stable")[: min(6, np.count_nonzero(changes < -1e-6))]:
                    search.swap_if_better(int(ranks[trial]), int(targets[trial]), power)
                if search.hops_routed > next_survey:
                    break
            idle = idle + 1 if np.array_equal(before, search.placement) else 0
        found.append(search.placement.copy())
    return found
