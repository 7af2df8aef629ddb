"""What one rank does and holds at set-up grows no faster than the rank count."""

from collections import defaultdict

import pytest

MANY = 2**18


def test_our_exchanges_ask_and_allocate_in_proportion_to_the_ranks(launch):
    costs = defaultdict(list)
    for line in launch("tests/growth", 1024, 4096).stdout.splitlines():
        exchange, layout, ranks, questions, allocated, _ = line.split()
        assert int(questions) >= int(ranks), "the tally is broken"
        costs[exchange, layout].append((int(questions), int(allocated)))
    assert len(costs) == 6
    for case, (few, four_times_as_many) in costs.items():
        assert all(large < 4.2 * small for small, large in zip(few, four_times_as_many, strict=True)), case


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("transpose", "--variant direct --grid 262144,262144"),
        ("nemorb", "--variant direct --spectrum pruned --grid 1,2048,262144"),
        ("gts", "--variant direct --procs 0,1"),
        ("gyro", "--variant overlapped --grid 128,20,16,128,128 --procs 16,0"),
        ("gkv", "--variant polled --grid 192,192,128,128,8,2 --procs 64,32,32,2,2"),
    ],
)
def test_a_plan_holds_no_table_of_pairs(ask, program, options):
    """Every rank makes the plan before it sets up. At a byte a pair it would take 64 GiB here, and it may have 1."""
    words = ["--plan", "--ranks", MANY, "--ranks-per-node", 16, *options.split()]
    (plan,) = ask(program, *words, around=["prlimit", f"--as={2**30}"]).records
    assert plan["ranks"] == MANY
    assert plan["bytes_off_node"] > 0
