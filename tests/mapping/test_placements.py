from contextlib import suppress
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gyromap.base import MappingError
from gyromap.model import predict
from gyromap.placements import PLACEMENTS
from gyromap.placements.partition import place_by_partition
from gyromap.placements.segmented import segmented
from gyromap.placements.swaps import improve_by_swaps
from gyromap.plan import MessageKind, Plan
from gyromap.traffic import traffic_of
from mapping.support import allocation_of, gkv_like, mapper_of

NETWORKS = ["torus:4x4x4", "torus:6x3x4", "mesh:8x9", "torus:2x2x2x3x3", "fat-tree:5x4x4:2x2", "dragonfly:3x5x5"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 4), min_size=5, max_size=5).filter(lambda procs: prod(procs) <= 64),
    st.sampled_from(NETWORKS),
    st.sampled_from(["MPI_Isend", "MPI_Sendrecv"]),
    st.integers(1, 3),
    st.booleans(),
    st.data(),
)
def test_every_placement_is_one_to_one_and_optimised_is_never_worse(procs, network, halo, per_node, pack, data):
    nodes = data.draw(st.permutations(allocation_of(network).nodes.tolist()))
    nodes = nodes[: data.draw(st.integers(-(-prod(procs) // per_node), len(nodes)) | st.just(len(nodes)))]
    mapper = mapper_of(gkv_like(procs, halo), network, per_node, nodes, effort=0.003, pack=pack)
    seconds = {}
    for name in PLACEMENTS:
        with suppress(*[MappingError] * (name == "segmented")):
            slots = mapper.place(name).slots
            assert len(slots) == len(set(slots)) == prod(procs)
            assert 0 <= slots.min() <= slots.max() < (prod(procs) if pack else len(nodes) * per_node)
            seconds[name] = predict(mapper.traffic, mapper.allocation, slots).seconds
    assert seconds["optimised"] <= min(seconds["linear"], seconds.get("segmented", np.inf))


@pytest.mark.parametrize(
    ("procs", "shape"),
    [((8, 3, 2, 2, 4), (6, 8, 8)), ((64, 12, 12, 4, 2), (48, 48, 32)), ((4, 4, 4, 4, 2), (8, 8, 8))],
    ids=["figure-2", "73728-ranks", "figure-4"],
)
def test_segmented_has_the_papers_three_properties(procs, shape):
    plan = gkv_like(procs)
    nodes, _ = segmented(plan, traffic_of(plan), allocation_of("torus:" + "x".join(map(str, shape))))
    assert len(set(nodes)) == prod(procs)
    # By dimension of the torus, then xy, z, v, mu and species.
    places = np.array([place.reshape(procs, order="F") for place in np.unravel_index(nodes, shape, order="F")])

    # 1. Each transpose fills a box.
    corners = places.min(axis=1)
    sides = places.max(axis=1) - corners + 1
    assert (sides.prod(axis=0) == procs[0]).all()

    # 2. Neighbours in z, v and mu are in adjacent boxes, each in a direction of its own.
    directions = []
    for axis in (1, 2, 3):
        (step,) = np.unique(np.abs(np.diff(corners, axis=axis)).reshape(3, -1), axis=1).T
        (direction,) = np.flatnonzero(step)
        assert (sides[direction] == step[direction]).all()
        directions.append(direction)
    assert sorted(directions) == [0, 1, 2]

    # 3. Each reduction, over v, mu and species, stays in one cross-section of the torus.
    assert not np.ptp(places[directions[0]], axis=(2, 3, 4)).any()


def test_segmented_finds_a_free_box_among_holes():
    mapper = mapper_of(gkv_like((8, 2, 2, 2, 1)), "mesh:5x4x3", 4, [node for node in range(60) if node % 5])
    nodes = mapper.allocation.node_of(mapper.place("segmented").slots)
    assert len(set(nodes)) == 16 == prod(np.ptp(np.unravel_index(nodes, (5, 4, 3), order="F"), axis=1) + 1)


def test_when_no_box_fits_the_message_names_a_torus_that_does():
    plan = gkv_like((8, 3, 2, 2, 4))
    with pytest.raises(MappingError, match="no box of 8 ranks piles up to fit torus:5x7x11") as refusal:
        mapper_of(plan, "torus:5x7x11").place("segmented")
    offered = [word.strip(";") for word in str(refusal.value).partition("would fit")[2].split() if ":" in word]
    assert offered
    for network in offered:
        assert mapper_of(plan, network).place("segmented")


def test_when_holes_are_in_the_way_the_message_names_the_box():
    with pytest.raises(MappingError, match=r"holes.*4x4x4.* free nodes would"):
        mapper_of(gkv_like((4, 2, 2, 2, 2)), "torus:4x4x5", nodes=[n for n in range(80) if n % 7]).place("segmented")


def test_the_model_on_a_ring_that_can_be_worked_out_on_paper():
    """Four ranks on a line: the middle link carries 2 x 2 blocks of an all-to-all, but 2 + 2 in two of XOR's rounds."""
    hop, block = 1e-7, 1e6 / 5e9

    def seconds(operation, pattern, **more):
        plan = Plan((4,), (MessageKind("m", operation, pattern, (0,), 10**6, 2, **more),))
        return mapper_of(plan, "mesh:4").place("linear").prediction.seconds

    assert seconds("MPI_Alltoall", "all-to-all") == pytest.approx(2 * (4 * block + 3 * hop))
    assert seconds("MPI_Sendrecv", "all-to-all") == pytest.approx(2 * (5 * block + 6 * hop))
    assert seconds("MPI_Allreduce", "reduction") == pytest.approx(2 * (3 * block + 3 * hop))
    assert seconds("MPI_Isend", "shift", offsets=(-1, 1), periodic=False) == pytest.approx(block + hop)
    assert seconds("MPI_Sendrecv", "shift", offsets=(-1, 1), periodic=False) == pytest.approx(2 * (block + hop))


def test_each_search_gains_on_its_own():
    mapper = mapper_of(gkv_like((4, 4, 2, 2, 2)), "fat-tree:3x8:1", 6, range(22))
    traffic, allocation, slots = mapper.traffic, mapper.allocation, np.arange(128)
    shuffled = mapper.place("random")
    swapped = improve_by_swaps(traffic, allocation, shuffled.slots, slots, 2_000_000)[-1]
    for better in (place_by_partition(traffic, allocation, slots), swapped):
        assert sorted(better) == list(slots)
        assert predict(traffic, allocation, better).seconds < 0.7 * shuffled.prediction.seconds


def test_too_many_messages_are_refused_before_they_are_listed():
    plan = Plan((65536,), (MessageKind("m", "MPI_Alltoall", "all-to-all", (0,), 16, 1),))
    with pytest.raises(MappingError, match="the limit is 33,554,432"):
        mapper_of(plan, "torus:64x32x32")
