"""The single-stage shifters talk to the neighbours within their reach, and to nobody else."""

import re
import subprocess
from collections import Counter

import pytest

from conftest import BUILD

HAVE_COARRAYS = (BUILD / "bin/gyrobench-gts-caf").exists()
PROGRAM = "gts-caf" if HAVE_COARRAYS else "gts"
SINGLE_STAGE = ["mpi-ss", "rma", "direct", *(["caf-atomic", "caf-lock"] if HAVE_COARRAYS else [])]
LOG_ALL = {"INTERPOSER_LOG_ALL": "1"}
COLLECTIVE = r"PMPI_(I?(neighbor_)?(barrier|bcast|(all)?(gather|reduce)|alltoall|scatter|(ex)?scan)\w*|Win_fence)"


@pytest.mark.parametrize(
    ("ranks", "reach", "options"),
    [(6, 1, ""), (7, 2, "--queue 20 --imbalance 0.9 --ranks-per-node 2"), (10, 4, ""), (9, 128, "--queue 20")],
)
def test_no_collective_and_no_peer_beyond_the_reach(launch, ranks, reach, options):
    """The multi-stage shifter runs last, as the control."""
    options = ["--variant", ",".join([*SINGLE_STAGE, "mpi-ms"]), "--reach", reach, *options.split()]
    options += ["--particles-per-rank", 1000, "--far", 0.1, "--steps", 1, "--warmup", 1]
    outcome = launch(PROGRAM, *options, ranks=ranks, spy=True, env=LOG_ALL)
    *single_stage, control = ([m for m in outcome.messages if m.step == r["position"]] for r in outcome.records)
    within_reach = {(rank, (rank + offset) % ranks) for rank in range(ranks) for offset in range(-reach, reach + 1)}
    within_reach -= {(rank, rank) for rank in range(ranks)}
    for variant, seen in zip(SINGLE_STAGE, single_stage, strict=True):
        assert {message.call for message in seen} <= {"Send", "Isend", "Put"}, variant
        assert {(message.rank, message.peer) for message in seen} == within_reach, variant
    assert {message.call for message in control} == {"Isend", "Allreduce"}


def test_only_the_pairs_with_full_queues_go_on_as_planned(launch, ask):
    """About 500 particles go to each next domain, in three rounds, and 50 to each of the two beyond, in one."""
    options = ["--variant", "mpi-ss", "--particles-per-rank", 10000, "--queue", 200]
    outcome = launch("gts", *options, "--steps", 1, ranks=5, spy=True, env=LOG_ALL)
    calls = Counter((message.peer - message.rank) % 5 for message in outcome.messages)
    assert calls == {1: 5 * 3, 4: 5 * 3, 2: 5, 3: 5}
    (plan,) = ask("gts", *options, "--plan", "--ranks", 5).records
    assert [(kind["offsets"], kind["calls_per_step"]) for kind in plan["messages"]] == [([1, -1], 6), ([2, -2], 2)]


def test_the_interposer_sees_a_barrier(launch):
    options = ["--variant", "mpi-ss", "--particles", 1000, "--steps", 1, "--barriers"]
    assert "Barrier" in {message.call for message in launch("pic", *options, ranks=2, spy=True, env=LOG_ALL).messages}


def test_the_interposer_wraps_every_collective_that_mpi_has():
    def output(*command):
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout

    def collectives(library):
        names = output("nm", "--dynamic", "--defined-only", library).split()
        # MPI 4's persistent collectives run through MPI_Start. Its large counts are out of this Fortran's reach.
        others = ("_local", "_init", "_c", "_f", "_f08")
        return {name for name in names if re.fullmatch(COLLECTIVE, name, re.IGNORECASE) and not name.endswith(others)}

    mpi = re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", output("ldd", BUILD / "bin/gyrobench-gts"))[1]
    # MPI 3 has 17 collectives and 5 between neighbours, each also non-blocking, and the fence.
    assert len(collectives(mpi)) == 2 * (17 + 5) + 1
    assert collectives(BUILD / "tests/interposer.so") == collectives(mpi)
