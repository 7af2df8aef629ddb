"""The model against SimGrid, which shares no code with it."""

from pathlib import Path

import pytest

from gyrobench.site.machine import load_machine
from gyromap.base import MappingError
from gyromap.placements import Mapper
from gyromap.plan import Plan
from mapping.support import allocation_of

# Those for which docs/mapping.md says that the model applies.
CASES = {
    "gkv": "--grid 128,128,16,16,16,2 --procs 4,2,2,2,2 --variant simultaneous",
    "nemorb": "--grid 32,512,256 --procs 8,8 --variant alltoall --fftw-effort estimate",
    "gts": "--particles-per-rank 20000 --procs 16,4 --variant mpi-ss",
}
NETWORKS = [("torus:4x4x4", 1), ("torus:4x2x2", 4), ("fat-tree:4x4x4:2x2", 1), ("dragonfly:2x4x4:2", 2)]


@pytest.fixture
def compare(ask, simulate):
    """Makes a function that gives a placement's predicted and simulated seconds."""

    def prepare(name, options, allocation, effort):
        options += " --only communication"
        (plan,) = ask(name, "--plan", "--ranks-per-node", allocation.ranks_per_node, *options.split()).records
        mapper = Mapper(Plan.from_json(plan), allocation, effort)

        def seconds(placement):
            placed = mapper.place(placement)
            (record,) = simulate(name, options, allocation, placed.slots, fold=name != "gts")
            assert placed.prediction.bound_by_bandwidth
            return placed.prediction.seconds, record["step_seconds"][0]

        return seconds

    return prepare


@pytest.mark.parametrize(("network", "ranks_per_node"), NETWORKS)
@pytest.mark.parametrize("name", CASES)
def test_the_prediction_is_within_15_percent_of_the_simulation(compare, name, network, ranks_per_node):
    seconds = compare(name, CASES[name], allocation_of(network, ranks_per_node), effort=0.02)
    for placement in ["linear", "optimised"] + ["segmented"] * (name == "gkv" and "torus" in network):
        predicted, simulated = seconds(placement)
        print(f"{name} on {network}, {placement}: {predicted / simulated - 1:+.1%}")
        assert predicted == pytest.approx(simulated, rel=0.15)


def test_optimised_gains_a_fifth_in_simulation_where_no_box_fits(compare):
    holes = load_machine(Path("torus-with-holes")).allocation_for(256, 1)
    seconds = compare("gkv", "--grid 256,256,32,32,32,2 --procs 4,4,4,2,2 --variant simultaneous", holes, effort=1)
    with pytest.raises(MappingError, match="no box"):
        seconds("segmented")
    assert seconds("optimised")[1] < 0.8 * seconds("linear")[1]
