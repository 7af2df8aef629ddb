"""Arithmetic that the weak-scaling rules share."""

from gyrobench.errors import InputError


def largest_divisor(number: int, most: int) -> int:
    """At least 1."""
    return max(divisor for divisor in range(1, max(1, min(number, most)) + 1) if number % divisor == 0)


def whole_factor(base_ranks: int, ranks: int) -> int:
    if ranks % base_ranks:
        raise InputError(f"the grid on {base_ranks} ranks cannot grow evenly to {ranks}; use multiples of the first")
    return ranks // base_ranks
