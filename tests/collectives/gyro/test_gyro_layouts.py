"""The row and column transposes of the library."""

import pytest


@pytest.mark.parametrize("checked", [False, True])
def test_random_layouts_put_every_element_where_its_distribution_says(ask, checked):
    assert ask("tests/gyro-layouts", checked=checked).stdout.strip() == "400 cases passed"
