"""Plans, and the command line, for the tests of mapping and simulation."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from gyromap.allocation import Allocation
from gyromap.networks import parse_network
from gyromap.placements import Mapper
from gyromap.plan import MessageKind, Plan

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GYROBENCH_BUILD", "build")


def gkv_like(procs, halo="MPI_Isend"):
    """With the message sizes of the paper's Table 1."""
    shifts = [
        MessageKind(f"halo-{name}", halo, "shift", (axis,), 16 * 410_240, 8, offsets=(-1, 1), periodic=name == "z")
        for axis, name in enumerate(("z", "v", "mu"), 1)
    ]
    transpose = MessageKind("transpose", "MPI_Alltoall", "all-to-all", (0,), 16 * 40_960 * 64 // procs[0], 12)
    reduction = MessageKind("reduction", "MPI_Allreduce", "reduction", (2, 3, 4), 16 * 25_640, 8)
    return Plan(tuple(procs), (transpose, *shifts, reduction))


def allocation_of(network, ranks_per_node=1, nodes=None, **more):
    network = parse_network(network)
    return Allocation(network, np.arange(network.nodes) if nodes is None else np.array(nodes), ranks_per_node, **more)


def mapper_of(plan, network, ranks_per_node=1, nodes=None, **more):
    return Mapper(plan, allocation_of(network, ranks_per_node, nodes), **more)


def gyrobench(line, *more, expect=0, cwd=None, around=()):
    """`line` is split at blanks; `more` are whole arguments."""
    paths = {"PYTHONPATH": f"{ROOT / 'harness'}:{ROOT / 'mapping'}", "GYROBENCH_BUILD": str(BUILD)}
    words = [*around, sys.executable, "-m", "gyrobench", *line.split(), *map(str, more)]
    done = subprocess.run(words, env=os.environ | paths, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == expect, done.stdout + done.stderr
    return done
