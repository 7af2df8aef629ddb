"""A case's step beyond the last count on which it was measured, at the same size of problem."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gyrobench.stats.forecast.curves import Forecast
from gyrobench.stats.forecast.model import Model
from gyrobench.stats.forecast.pricing import NOTHING, Step, price, with_least_spread
from gyrobench.stats.forecast.prior import LARGE, distance, learnt_prior


@dataclass(frozen=True)
class LastRun:
    step: Step
    seconds: float
    message_seconds: float | None  # the part that was communication, if the run tells


def steps_beyond(model: Model, last: LastRun, steps: Sequence[Step]) -> list[Forecast]:
    """The last run's communication changes as its price does, and the rest is shared evenly among the ranks."""
    first, *prices = (sum(price(model, step).values(), NOTHING).seconds for step in (last.step, *steps))
    messages = min(last.seconds, first if last.message_seconds is None else last.message_seconds)
    forecasts = []
    for step, priced in zip(steps, prices, strict=True):
        rest = (last.seconds - messages) * last.step.ranks / step.ranks
        forecasts.append(spread(last.step.nodes, step.nodes).times(rest + priced * (messages / first if first else 1)))
    return forecasts


def spread(measured: int, nodes: int) -> Forecast:
    """The interval, as factors on a forecast. It is that of large all-to-alls, and also held for whole transposes."""
    prior, regime, far = learnt_prior(), np.array([LARGE]), np.array([distance(measured, nodes)])
    low, high = prior.interval(np.ones(1), regime, far)
    return with_least_spread(Forecast(1, float(low[0]), float(high[0]), bool(prior.untested(regime, far)[0])))


def most_telling(measured: int, counts: Sequence[int], possible: Sequence[int]) -> int:
    """Of the `possible` runs, that which leaves the intervals at `counts` narrowest; of equals, the smallest."""

    def remaining(run: int) -> float:
        return round(sum(min(distance(measured, nodes), distance(run, nodes)) for nodes in counts), 6)

    return min(sorted(possible), key=remaining)
