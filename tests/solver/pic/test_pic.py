"""gyrobench-pic as users run it. Its growth rates and its agreement over variants are in tests/validation."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import i0e
from scipy.stats import kstest

from conftest import BUILD
from gyrobench.suites.validation._slab import SlabWave

GRID, K, KEPT = np.array([5, 9, 7]), np.array([0.7, 0.4, 3.0]), np.array([1, 2, 2])
RLT, RLN, TAU, DT, MARKERS = 20, 2, 0.6, 0.1, 1501
CASE = f"--grid 5,9,7 --kx 0.7 --ky 0.4 --kz 3 --n-max 2 --tau {TAU} --dt {DT} --particles {MARKERS} --warmup 0".split()
CASE += ["--case", "nonlinear", "--mode", "1,1,1", "--amplitude", 0.5, "--variant", "mpi-ms"]
X, Y, WEIGHT, Z, SPEED, MOMENT, NUMBER = 0, 1, 2, 9, 10, 11, 12
MARKER_BYTES = 14 * 8


def markers_in(path):
    markers = np.frombuffer(path.read_bytes()[-MARKERS * 13 * 8 :]).reshape(MARKERS, 13)
    return markers[np.argsort(markers[:, NUMBER])]


def answer(record):
    return [record["checksum"], record["results"]["field_energy"], *record["results"]["mode"]]


def splines(places, axis):
    """Every node's hat function at each place, and its slope in physical units."""
    apart = (places[:, None] - np.arange(GRID[axis]) + GRID[axis] / 2) % GRID[axis] - GRID[axis] / 2
    return np.maximum(0, 1 - abs(apart)), -np.sign(apart) * (abs(apart) < 1) * GRID[axis] * K[axis] / (2 * np.pi)


def rates(markers):
    """Of x, y and the weight, from dense matrices and one three-dimensional transform."""
    cells = GRID * K / (2 * np.pi)
    radius = np.sqrt(2 * markers[:, MOMENT])
    shapes = np.zeros((4, MARKERS, *GRID))
    for angle in np.pi * (np.arange(8) + 0.5) / 4:
        x, dx = splines(markers[:, X] + radius * np.cos(angle) * cells[0], 0)
        y, dy = splines(markers[:, Y] + radius * np.sin(angle) * cells[1], 1)
        z, dz = splines(markers[:, Z], 2)
        for shape, factors in zip(shapes, ((x, y, z), (dx, y, z), (x, dy, z), (x, y, dz)), strict=True):
            shape += np.einsum("pi,pj,pk->pijk", *factors) / 8
    density = np.fft.fftn(np.tensordot(markers[:, WEIGHT], shapes[0], 1)) * GRID.prod() / MARKERS
    harmonics = np.array(np.meshgrid(*(np.fft.fftfreq(n, 1 / n).round() for n in GRID), indexing="ij"))
    along = (3, 1, 1, 1)
    screening = 1 - i0e((harmonics[0] * K[0]) ** 2 + (harmonics[1] * K[1]) ** 2) + TAU * harmonics[1:].any(axis=0)
    screening[0, 0, 0] = np.inf
    smoothing = np.sinc(harmonics / GRID.reshape(along)).prod(axis=0) ** 4
    potential = np.fft.ifftn(density * (abs(harmonics) <= KEPT.reshape(along)).all(axis=0) / screening / smoothing).real
    by_x, by_y, by_z = np.tensordot(shapes[1:], potential, 3)
    speed, moment = markers[:, SPEED], markers[:, MOMENT]
    drive = RLN + RLT * (speed**2 / 2 + moment - 1.5)
    return np.array([-by_y * cells[0], by_x * cells[1], -drive * by_y - speed * by_z]).T


def test_a_step_equals_an_independent_model_even_after_a_restart_on_other_ranks(launch, tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    options = [*CASE, "--ring-points", 8]
    launch("pic", *options, "--steps", 2, "--checkpoint", before, "--procs", "2,2", ranks=4, checked=True)
    launch("pic", *options, "--steps", 1, "--restart", before, "--checkpoint", after, ranks=3, threads=2, checked=True)
    old, new = markers_in(before), markers_in(after)
    expected = old[:, :3] + DT * (23 * rates(old) - 16 * old[:, 3:6] + 5 * old[:, 6:9]) / 12
    expected[:, :2] %= GRID[:2]
    assert abs(new[:, :3] - old[:, :3]).mean(axis=0).min() > 1e-3
    assert new[:, :3] == pytest.approx(expected, abs=1e-11)
    assert new[:, Z] == pytest.approx((old[:, Z] + old[:, SPEED] * DT * 7 * 3 / (2 * np.pi)) % 7, abs=1e-12)
    # A quiet start is far more even than random markers, for which this distance is about 0.02.
    assert kstest(new[:, SPEED], "norm").statistic < 0.004
    assert kstest(new[:, MOMENT], "expon").statistic < 0.004


@pytest.mark.skipif(not (BUILD / "bin/gyrobench-pic-caf").exists(), reason="no coarray build")
def test_ranks_without_markers_take_part(launch):
    options = ["--grid", "3,3,3", "--particles", 2, "--dt", 2, "--steps", 4, "--procs", "3,0"]
    records = launch("pic-caf", *options, ranks=3, threads=2, checked=True).records
    assert len(records) == 8
    assert all(record["verified"] and "idle-ranks" in record["conditions"] for record in records)


def test_the_shifts_reach_covers_the_fastest_marker_and_no_more(launch):
    """At 8.5 thermal speeds a marker crosses 8.5 * 0.2 * 17 / (2 pi) = 4.6 planes: three domains of two planes."""
    options = ["--variant", "mpi-ss", "--grid", "4,4,17", "--procs", "8,1", "--particles", 40000, "--dt", 0.2]
    outcome = launch("pic", *options, "--steps", 1, ranks=8, spy=True)
    assert outcome.records[0]["verified"]
    assert {(m.peer - m.rank) % 8 for m in outcome.messages if m.call == "Isend"} == {1, 2, 3, 5, 6, 7}


def test_plan_and_record_match_the_calls_seen(launch, ask):
    options = ["--variant", "mpi-ss", "--grid", "4,16,7", "--procs", "3,2", "--particles", 120000, "--dt", 0.5]
    options += ["--ranks-per-node", 2, "--steps", 1]
    outcome = launch("pic", *options, ranks=6, spy=True)
    (record,), (plan,) = outcome.records, ask("pic", *options, "--plan").records
    kinds = {message["name"]: message for message in plan["messages"]}
    assert set(kinds) == {"particles-1", "ghost charge", "ghost potential", "clone sum", "transpose"}
    seen, calls = Counter(), Counter()
    for message in outcome.messages:
        seen[message.call] += message.bytes // MARKER_BYTES * MARKER_BYTES if message.call == "Isend" else message.bytes
        calls[f"MPI_{message.call}"] += message.rank == 0
    # A marker crosses a boundary with the chance dt/(sqrt(2 pi) L) each way, in a slab of length L = 2 pi.
    assert seen["Isend"] == pytest.approx(120000 * 3 * 2 * 0.5 / (2 * np.pi) ** 1.5 * MARKER_BYTES, rel=0.02)
    assert seen["Allreduce"] == 2 * 4 * 16 * 7 * 8
    assert record["bytes_sent"] == seen["Isend"] + seen["Allreduce"] + seen["Sendrecv"]
    assert plan["bytes_sent"] == pytest.approx(record["bytes_sent"], rel=0.02)
    assert plan["bytes_off_node"] == pytest.approx(record["bytes_off_node"], rel=0.02)
    planned = Counter()
    for kind in kinds.values():
        planned[kind["operation"]] += kind["calls_per_step"] * (2 if kind["pattern"] == "all-to-all" else 1)
    assert calls == planned


@pytest.mark.parametrize(
    ("fault", "calls", "options", "cause"),
    [
        ("swap", "Isend", "--variant direct --ranks-per-node 1 --transpose alltoall --case linear", "constant"),
        ("skip", "Sendrecv", "--procs 2,1 --transpose alltoall", "the charge on the grid|energy in the field"),
        ("swap", "Alltoall", "--grid 4,8,8 --transpose alltoall --spectrum r2c", "the field equation"),
        ("skip", "Allreduce", "--procs 1,2 --variant mpi-ss", "the field equation"),
    ],
)
def test_a_fault_in_transit_is_caught_and_saves_nothing(launch, tmp_path, fault, calls, options, cause):
    saved = tmp_path / "saved"
    options = [*CASE, "--steps", 1, "--checkpoint", saved, *options.split()]
    (record,) = launch("pic", *options, ranks=2, fault=fault, fault_calls=calls, expect=1, timeout=60).records
    assert not record["verified"]
    assert any(words in record["wrong"] for words in cause.split("|"))
    assert not saved.exists()


def test_a_linear_run_ends_before_it_overflows(launch, tmp_path):
    history = tmp_path / "history.csv"
    options = ["--variant", "mpi-ss", "--grid", "1,4,4", "--particles", 200, "--rlt", 100, "--steps", 100000]
    (record,) = launch("pic", *options, "--history", history).records
    assert record["verified"]
    rows = np.loadtxt(history, delimiter=",", skiprows=1)
    assert len(rows) == len(record["step_seconds"]) + 3 < 100000
    assert rows[-1] == pytest.approx([record["results"]["time"], *answer(record)[2:], answer(record)[1]])


def test_the_defaults_give_the_wave_of_the_dispersion_relation(launch):
    (record,) = launch("pic", "--variant", "mpi-ss").records
    # Four points on an orbit put the frequency 1% off, and half the markers put both rates 20% off.
    assert record["results"]["growth_rate"] == pytest.approx(SlabWave().omega().imag, rel=0.005)
    assert record["results"]["frequency"] == pytest.approx(SlabWave().omega().real, rel=0.005)
    assert record["parameters"]["spectrum"] == "partial"


@pytest.mark.parametrize(("procs", "lacking"), [("1,2", {"no-shift", "no-transpose"}), ("2,1", set())])
def test_one_domain_is_said_to_lack_the_shift_and_the_transpose(launch, procs, lacking):
    (record,) = launch("pic", *CASE, "--steps", 1, "--procs", procs, ranks=2).records
    assert {each for each in record["conditions"] if each.startswith("no-")} == lacking


def test_a_restart_takes_the_checkpoints_markers_and_orbits(launch, tmp_path):
    state, quick = tmp_path / "state", ["--variant", "mpi-ms", "--warmup", 0]
    saved = ["--particles-per-rank", 5000, "--ring-points", 4]
    (whole,) = launch("pic", *quick, *saved, "--steps", 2, ranks=2).records
    launch("pic", *quick, *saved, "--steps", 1, "--checkpoint", state, ranks=2, checked=True)
    (rest,) = launch("pic", *quick, "--steps", 1, "--restart", state, ranks=3, checked=True).records
    assert (rest["parameters"]["particles"], rest["parameters"]["ring_points"]) == (10000, 4)
    assert answer(rest) == pytest.approx(answer(whole), rel=1e-11)
    refusal = launch("pic", *quick, *saved, "--restart", state, expect=2).stderr
    assert "try --particles 10000 in its place" in refusal


@pytest.mark.parametrize(
    ("saved", "asked"),
    [
        ("--grid 8,8,8 --m-max 1 --l-max 1 --seed 4711 --case nonlinear --ky 0.0003 --rln -1 --dt 0.01", ""),
        ("", "--grid 4,8,8 --kx 1 --ky 1 --kz 2 --rlt 3 --tau 2 --ring-points 12 --particles 99 --seed 0"),
    ],
)
def test_a_refused_restart_works_once_its_advice_is_followed(launch, tmp_path, saved, asked):
    state, quick = tmp_path / "state", ["--variant", "mpi-ms", "--steps", 1]
    launch("pic", *quick, "--particles", 300, *saved.split(), "--checkpoint", state)
    restart = [*quick, *asked.split(), "--restart", state]
    advice = launch("pic", *restart, expect=2, checked=True).stderr.partition("; try ")[2].splitlines()[0]
    assert launch("pic", *restart, *advice.split()).records[0]["verified"]


def test_bad_files_are_refused_and_left_alone(launch, tmp_path):
    good, cut, damaged, other = (tmp_path / name for name in ("good", "cut", "damaged", "other"))
    launch("pic", *CASE, "--steps", 1, "--checkpoint", good)
    content = good.read_bytes()
    cut.write_bytes(content[:-8])
    damaged.write_bytes(content[:-500] + bytes([content[-500] ^ 1]) + content[-499:])
    other.write_text("a thesis")
    for options, cause in [
        (["--restart", cut], "cut short or damaged"),
        (["--restart", damaged], "cut short or damaged"),
        (["--restart", other], "is not a checkpoint"),
        (["--restart", good, "--dt", 0.2], "try --dt 0.1"),
        (["--checkpoint", other], "something other than a checkpoint"),
        (["--history", other], "something other than a history"),
    ]:
        assert launch("pic", *CASE, *options, ranks=2, expect=2).stderr.count(cause) == 1
    assert other.read_text() == "a thesis"


@pytest.mark.parametrize(
    "options",
    [
        "--procs 32,1",
        "--mode 0,3,0",
        "--grid 2,2,2",
        "--grid 1,1,99999",
        "--dt 100",
        "--ring-points 6",
        "--only compute",
        "--checkpoint a --restart ./a",
        "--history a --checkpoint a",
    ],
)
def test_bad_options_are_refused_by_name(ask, options):
    complaint = ask("pic", "--plan", *options.split(), expect=2).stderr
    assert complaint.startswith(f"gyrobench-pic: {options.split()[0]} ")


def test_a_plan_has_exact_sizes_far_beyond_memory(ask):
    options = ["--grid", "512,2048,1024", "--procs", "1024,64", "--particles", 2**40, "--dt", 0.0005]
    (plan,) = ask("pic", "--plan", *options).records
    kinds = {message["name"]: message for message in plan["messages"]}
    assert kinds["clone sum"]["count"] == kinds["ghost charge"]["count"] == 512 * 2048
    assert kinds["particles-1"]["count"] == pytest.approx(2**24 * 0.0005 * 1024 / (2 * np.pi) ** 1.5, rel=1e-6)
    assert plan["memory_bytes_per_rank"] > 2**24 * MARKER_BYTES
