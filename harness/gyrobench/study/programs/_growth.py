"""Arithmetic that the weak-scaling rules share."""

from collections.abc import Mapping

from gyrobench.base.errors import InputError

_EQUAL_WORK = 1.1  # extents are whole numbers, so a rule cannot always be exact


def largest_divisor(number: int, most: int) -> int:
    """At least 1."""
    return max(divisor for divisor in range(1, max(1, min(number, most)) + 1) if number % divisor == 0)


def whole_factor(base_ranks: int, ranks: int) -> int:
    if ranks % base_ranks:
        raise InputError(f"the grid on {base_ranks} ranks cannot grow evenly to {ranks}; use multiples of the first")
    return ranks // base_ranks


def unequal_plans(variant: str, work_per_rank: Mapping[str, object]) -> str:
    """Why a weak scaling is none, from the plans' work at each place. Empty if the work is equal, or not known."""
    known = {place: work for place, work in work_per_rank.items() if isinstance(work, int) and work > 0}
    if not known or max(known.values()) <= _EQUAL_WORK * min(known.values()):
        return ""
    least, most = min(known, key=known.__getitem__), max(known, key=known.__getitem__)
    ratio = known[most] / known[least]
    return f"By its plans, {variant} gives a rank {ratio:.2f} times as much work on {most} as on {least}."
