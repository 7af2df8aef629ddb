"""The programs verify where nodes are real to MPI: no shared memory between them, and TCP in between."""

import pytest

pytest_plugins = ["testbed.fixture"]

ONCE = ["--steps", 1, "--warmup", 0]


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("transpose", ["--grid", "61,47", "--fftw-effort", "estimate"]),
        ("nemorb", ["--grid", "3,20,14", "--spectrum", "c2c,pruned"]),
        ("gts", ["--particles", 4000]),
        ("gts-caf", ["--particles", 4000]),
        ("gkv", ["--grid", "8,10,4,2,4,1", "--procs", "2,2,1,1,1", "--scheme", "all", "--fftw-effort", "estimate"]),
    ],
)
def test_every_variant_verifies(make_cluster, launch_across, ask, program, options):
    # Uneven nodes, so that a leader has one rank to speak for and two hosts have none to share with.
    cluster = make_cluster(3, slots=[1, 2, 1])
    listed = [line.split()[0] for line in ask(program, "--list-variants").stdout.splitlines()]
    # `auto` only repeats the others, many times.
    variants = [name for name in listed if name != "auto" and (program != "gts" or not name.startswith("caf"))]
    records = launch_across(cluster, program, *ONCE, *options, "--variant", ",".join(variants)).records

    assert {record["variant"] for record in records} == set(variants)
    for record in records:
        assert record["verified"], record
        assert record["nodes"] == 3
        assert "emulated-nodes" in record["conditions"]
    claimed = sum(record["bytes_off_node"] for record in records if record["role"] == "variant")
    assert 0 < claimed < sum(cluster.bytes_sent(host) for host in range(3))
