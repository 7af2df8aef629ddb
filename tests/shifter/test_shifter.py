"""The shifter library, through its public module. scenarios.f90 checks every particle after every shift."""

import os
import re
import subprocess
from collections import defaultdict

import pytest

from conftest import BUILD, ROOT, environment, is_open_mpi, run_to_end

PLAIN = ["mpi-ms", "mpi-ss", "rma", "direct"]
COARRAY = ["caf-atomic", "caf-lock", "caf-ms"]
SCENARIOS = ["walk", "none-move", "all-move", "far", "all-to-one", "empty-ranks", "boundaries", "nan"]
WITH_OTHER_SETTINGS = ["full-queue", "lopsided", "wide"]
REPEATED = ["walk", "lopsided"]
ANY_DISTANCE = 0
# Ranks, how many of them share a domain, and the declared reach.
SHAPES = [(*shape, ANY_DISTANCE) for shape in [(1, 1), (2, 1), (3, 1), (4, 2), (7, 1), (8, 1), (16, 2)]]
SHAPES += [(1, 1, 1), (2, 1, 2), (3, 1, 1), (4, 1, 1), (7, 1, 2), (5, 1, 128), (16, 2, 3)]
# `make soak` asks for many.
REPEATS = int(os.environ.get("GYROBENCH_SOAK", "1"))
HAVE_COARRAYS = (BUILD / "tests/shifter-caf").exists()


def assert_sound_and_alike(outcome, variants, repeats=1):
    """Each variant ran each scenario at both thread counts, without a fault, and ended with the same particles."""
    rows = [line.split(maxsplit=4) for line in outcome.stdout.splitlines()]
    assert [row for row in rows if len(row) != 4] == []
    expected = [
        (repeat, [variant, threads, scenario])
        for repeat in range(repeats)
        for variant in variants
        for threads in "13"
        for scenario in (REPEATED if repeat else SCENARIOS + ([] if variant == "auto" else WITH_OTHER_SETTINGS))
    ]
    assert [row[:3] for row in rows] == [row for _, row in expected]
    fingerprints = defaultdict(set)
    for (repeat, _), (_, _, scenario, fingerprint) in zip(expected, rows, strict=True):
        fingerprints[repeat, scenario].add(fingerprint)
    assert {len(found) for found in fingerprints.values()} == {1}


@pytest.mark.parametrize(("ranks", "poloidal", "reach"), SHAPES)
def test_every_particle_arrives_once_and_all_variants_agree(launch, ranks, poloidal, reach):
    """The coarray runtime starts MPI here, if there is one."""
    program, variants = ("tests/shifter-caf", PLAIN + COARRAY) if HAVE_COARRAYS else ("tests/shifter", PLAIN)
    checked = REPEATS == 1 and ranks < 16
    arguments = [REPEATS, poloidal, reach, *variants]
    outcome = launch(program, *arguments, ranks=ranks, checked=checked, timeout=240 + 30 * REPEATS)
    assert_sound_and_alike(outcome, variants, REPEATS)


def test_a_long_ring_forwards_over_several_rounds(launch):
    variants = ["mpi-ms", "rma", "direct"]
    assert_sound_and_alike(launch("tests/shifter", 1, 1, ANY_DISTANCE, *variants, ranks=14), variants)


@pytest.mark.parametrize(("ranks", "reach"), [(3, ANY_DISTANCE), (4, 1)])
def test_auto_chooses_a_shifter_that_works(launch, ranks, reach):
    variants = ["auto", "rma"]
    assert_sound_and_alike(launch("tests/shifter", 1, 1, reach, *variants, ranks=ranks, checked=True), variants)


def test_refusals_name_their_cause(launch):
    lines = launch("tests/shifter", 1, 1, 0, "caf-atomic", "mpi", ranks=2, checked=True).stdout.splitlines()
    assert lines[0].startswith("caf-atomic 1 refused T caf-atomic needs coarrays")
    assert lines[2].startswith("mpi 1 refused F 'mpi' is not one of mpi-ms, mpi-ss,")
    assert "poloidal is 2, but must divide the 3 ranks" in launch("tests/shifter", 1, 2, 0, "direct", ranks=3).stdout
    assert "the reach is -1, but must be" in launch("tests/shifter", 1, 1, -1, "direct").stdout


def test_the_progress_thread_drives_a_shift_and_misuse_is_refused(launch):
    launch("tests/shifter-interface", ranks=3, threads=2, checked=True, timeout=90)


def test_the_particle_kernels_match_plain_fortran(ask):
    assert ask("tests/shifter-kernels", checked=True, expect=None).status == 0


def test_torus_arithmetic(ask):
    assert ask("tests/shifter-torus", checked=True).stdout == "ok\n"


def test_the_manuals_example_builds_and_runs(tmp_path):
    manual = (ROOT / "docs/libraries.md").read_text()
    (tmp_path / "example.f90").write_text(re.search(r"```fortran\n(program .*?)```", manual, re.DOTALL)[1])
    (tmp_path / "build").symlink_to(BUILD)
    subprocess.run(re.search(r"^mpifort .*", manual, re.MULTILINE)[0].split(), cwd=tmp_path, check=True, timeout=120)
    crowded = ["--oversubscribe"] if is_open_mpi() else []
    status, stdout, _ = run_to_end(["mpirun", "-n", "2", *crowded, str(tmp_path / "a.out")], environment(1), 120)
    # Every angle is below 1, and so in the first half of the torus.
    assert (status, sorted(map(str.split, stdout.splitlines()))) == (0, [["0", "20000"], ["1", "0"]])
