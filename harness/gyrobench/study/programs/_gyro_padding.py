"""A velocity grid on which GYRO's own row transpose stays as cheap for a rank as the row grows.

That transpose pads every package to the largest. Where a long row shares a factor with the grid's extents, a rank's
elements all go to a few peers, and the rest of what it sends is padding. Odd extents spread them evenly.
"""

from functools import cache
from itertools import product
from math import isqrt, log

import numpy as np

from gyrobench.study.programs._growth import largest_divisor

_SAMPLED_RANKS = 16
_ALIKE = 0.02  # differences in cost that are not worth a less even grid


@cache
def velocity_grid(ni: int, nk: int, ne: int, factor: int, base_row: int, ranks: int) -> tuple[int, int]:
    """nk and ne with about `factor` times the points, and no more padding on a row of `ranks` than on `base_row`."""
    if factor == 1:
        return nk, ne
    points = nk * ne * factor
    wanted = _sent(ni, nk, ne, base_row) * factor * base_row / ranks

    def cost(grid: tuple[int, int]) -> float:
        return abs(log(grid[0] * grid[1] / points)) + max(0, log(_sent(ni, *grid, ranks) / wanted))

    evenly = largest_divisor(factor, isqrt(factor))
    best = nk * factor // evenly, ne * evenly
    least = cost(best)
    if least > _ALIKE:
        splits = [(points // each, each) for each in range(isqrt(points), 1, -1) if points % each == 0]
        for (k, e), (fewer_k, fewer_e) in product(splits, product((0, 1), repeat=2)):
            for grid in (k - fewer_k, e - fewer_e), (e - fewer_e, k - fewer_k):
                if min(ni * grid[0], ni * grid[1], grid[0] * grid[1]) >= ranks and cost(grid) < least - _ALIKE:
                    best, least = grid, cost(grid)
    return best


@cache
def _sent(ni: int, nk: int, ne: int, ranks: int) -> int:
    """Slots in a rank's packages, over a step's three row transposes."""
    return ranks * sum(_largest_package(*turn, ranks) for turn in ((ne, nk, ni), (ni, ne, nk), (nk, ni, ne)))


def _largest_package(na: int, nb: int, nc: int, ranks: int) -> int:
    """Element (a, b, c) goes from rank a nb + b to rank a + na c, both modulo the ranks."""
    senders = np.unique(np.linspace(0, min(ranks, na * nb) - 1, _SAMPLED_RANKS, dtype=int))
    held = (np.arange(sender, na * nb, ranks) // nb for sender in senders)
    return max(int(np.bincount(((a[:, None] + na * np.arange(nc)) % ranks).ravel()).max()) for a in held)
