"""What every module here needs."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Reals = NDArray[np.float64]


class MappingError(Exception):
    """Bad input, or a request that cannot be met. The message says which, and what would work."""


def prime_factors(number: int) -> list[int]:
    factors, prime = [], 2
    while prime * prime <= number:
        while number % prime == 0:
            factors.append(prime)
            number //= prime
        prime += 1
    return [*factors, number] if number > 1 else factors


def counting_within(lengths: Ints) -> Ints:
    """0 to length - 1 for each length, end to end."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def shape_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))
