"""The masking rate: the share of its communication that a variant hides behind its computation."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import sub

from gyrobench.stats.estimates import estimate
from gyrobench.stats.samples import Sample, paired

CONTROL = "blocking"  # it overlaps nothing


@dataclass(frozen=True)
class Halves:
    """A variant's seconds, round by round: C and T, each timed alone, and the whole step."""

    compute: Sequence[Sample]
    communication: Sequence[Sample]
    step: Sequence[Sample]


def shorter_communication(own: Halves, control: Halves) -> Sequence[Sample]:
    return min(own.communication, control.communication, key=lambda times: estimate(times).median)


def masking_rates(own: Halves, control: Halves) -> list[Sample]:
    """(C + T - step) / T for each round, equation 7 of the GKV paper, with two corrections.

    A long T would flatter the variant, so T is the shorter of its own and the control's. So would whatever the control
    seems to mask, which is taken off round by round, so that its noise is in the interval.
    """
    sent = shorter_communication(own, control)

    def uncorrected(times: Halves) -> list[Sample]:
        return paired(lambda c, t, step: (c + t - step) / t, times.compute, sent, times.step)

    if estimate(uncorrected(control)).median <= 0:
        return uncorrected(own)
    return paired(sub, uncorrected(own), uncorrected(control))
