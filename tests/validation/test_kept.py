"""Which kept launches belong to a run."""

import pytest

from gyrobench.suites.validation import Kept, Run


@pytest.mark.parametrize(("shown", "found"), [([4, 4], 1), ([8, 8], 0), ([4, 8], 0), ([], 0)])
def test_an_option_left_to_its_default_counts_as_the_records_show_it(tmp_path, shown, found):
    then, now = Run("wave", "pic", {"dt": 0.1}), Run("wave", "pic", {"dt": 0.1, "ring_points": 4})
    records = [{"parameters": {"dt": 0.1, "ring_points": points}} for points in shown]
    kept = Kept(tmp_path)
    kept.add(then, {"records": records})
    assert len(kept.launches(now)) == found
    assert not kept.launches(Run("wave", "pic", {"ring_points": 4}))
