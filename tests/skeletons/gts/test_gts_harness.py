"""What the harness knows of gyrobench-gts."""

import pytest

from gyrobench.base.errors import InputError
from gyrobench.study.programs.gts import PROGRAM


@pytest.mark.parametrize(
    ("options", "base_ranks", "ranks", "grown"),
    [
        ({"particles": 1000}, 2, 6, {"particles": 3000}),
        ({"particles_per_rank": 7}, 2, 128, {"particles_per_rank": 7}),
        ({"procs": [0, 1]}, 2, 32, {"procs": [32, 1]}),
        ({"procs": [4, 2]}, 8, 64, {"procs": [32, 2]}),
        ({"procs": [64, 0]}, 64, 21120, {"procs": [64, 330]}),
        ({"procs": [128, 1]}, 128, 512, {"procs": [128, 4]}),
    ],
)
def test_weak_scaling_adds_domains_and_then_poloidal_ranks(options, base_ranks, ranks, grown):
    assert PROGRAM.grow(options, base_ranks, ranks) == grown


def test_a_grid_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="does not make 4 ranks"):
        PROGRAM.grow({"procs": [3, 1]}, 4, 8)


def test_coarray_variants_go_to_the_coarray_program_if_there_is_one():
    plain, coarray = both = ("gyrobench-gts", "gyrobench-gts-caf")
    assert [PROGRAM.executable_for(variant, both) for variant in ("rma", "caf-lock", "auto")] == [
        plain,
        coarray,
        coarray,
    ]
    assert PROGRAM.executable_for("caf-lock", [plain]) == plain
