"""Who is slower than the peers."""

from collections.abc import Mapping
from math import isfinite
from statistics import median_low
from typing import TypeVar

Subject = TypeVar("Subject")


def slower_than_peers(times: Mapping[Subject, float], factor: float) -> list[Subject]:
    """By more than `factor`. An infinite time is no peer, and if all are infinite, nobody stands out."""
    working = list(filter(isfinite, times.values()))
    bar = factor * median_low(working) if working else None
    return [subject for subject, time in times.items() if bar is not None and time > bar]
