import random

import pytest
from scipy.stats import binom

from gyrobench.stats.estimates import estimate
from gyrobench.stats.samples import Sample


@pytest.mark.parametrize("count", [*range(1, 40), 100, 1500])
def test_the_interval_is_the_narrowest_that_covers_95_percent(count):
    found = estimate(list(map(Sample, random.Random(count).sample(range(count), count))))
    assert (found.median, found.high) == ((count - 1) / 2, count - 1 - found.low)
    assert found.coverage == pytest.approx(1 - 2 * binom.cdf(found.low, count, 0.5))
    assert found.conclusive == (count >= 6)
    assert 1 - 2 * binom.cdf(found.low + 1, count, 0.5) < 0.95


def test_the_stated_coverage_holds_for_skewed_noise():
    noise = random.Random(0)
    trials = [estimate([Sample(noise.lognormvariate(0, 1)) for _ in range(12)]) for _ in range(4000)]
    covered = sum(trial.low <= 1 <= trial.high for trial in trials) / len(trials)
    assert covered == pytest.approx(trials[0].coverage, abs=0.01)
