"""The masking rate: the share of its communication that a variant hides behind its computation."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

CONTROL = "blocking"  # it overlaps nothing


@dataclass(frozen=True)
class Halves:
    """A variant's seconds, round by round: C and T, each timed alone, and the whole step."""

    compute: Sequence[float]
    communication: Sequence[float]
    step: Sequence[float]


def shorter_communication(own: Halves, control: Halves) -> Sequence[float]:
    return min(own.communication, control.communication, key=median)


def masking_rates(own: Halves, control: Halves) -> list[float]:
    """(C + T - step) / T for each round, equation 7 of the GKV paper, with two corrections.

    A long T would flatter the variant, so T is the shorter of its own and the control's. So would whatever the control
    seems to mask, which is taken off.
    """
    sent = shorter_communication(own, control)

    def uncorrected(times: Halves) -> list[float]:
        rounds = zip(times.compute, sent, times.step, strict=False)  # an unfinished sweep has a broken last round
        return [(c + t - step) / t for c, t, step in rounds]

    error = max(0, median(uncorrected(control)))
    return [rate - error for rate in uncorrected(own)]
