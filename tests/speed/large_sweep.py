"""A sweep of 100,000 fabricated records, on which `make bench` times a report."""

import random
from itertools import product

from procurement.fabricated import record, write_sweep

RECORDS = 100_000
VARIANTS = ["xor", "direct", "pipelined", "alltoall", "auto", "shared", "two-level", "gather", "xor-datatype", "fftw"]
# Rank counts, and values in [vary], each of which is a plot of its own.
SHAPES = {"launches": (10, 1), "ranks": (1667, 1), "plots": (10, 167)}


def fabricate(folder, rank_counts, grids):
    noise = random.Random(0)
    ranks = [2**power for power in range(rank_counts)] if rank_counts < 20 else range(1, rank_counts + 1)
    points = list(product(ranks, [{"grid": [64, 64 + n]} if grids > 1 else {} for n in range(grids)], VARIANTS))
    records = []
    for number in range(RECORDS):
        count, vary, variant = points[number % len(points)]
        steps = [(1 + VARIANTS.index(variant)) / count * noise.lognormvariate(0, 0.05) for _ in range(10)]
        records.append(record("transpose", variant, steps, ranks=count, vary=vary))
    write_sweep(folder, records)
