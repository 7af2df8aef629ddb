"""gyrobench-fluxtube: its equations, its decompositions, its files and its refusals."""

import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gyrobench.suites.validation._fluxtube_model import Model

VARIANTS = "blocking,simultaneous,master-spectral,master-dynamic,assistant-dynamic,assistant-static,polled"
QUICK = "--fftw-effort estimate --warmup 0 --sample-every 1 --variant blocking"
ADIABATIC = "--grid 10,7,9,8,5,1 --ky 0.2 --kx 1 --amplitude 10 --courant 0.5"
EVERYTHING = (
    "--grid 10,7,7,6,5,2 --ky 0.4 --kx 1 --amplitude 10 --courant 0.5 --beta 0.02 --mass-ratio 9 --collisions 0.1"
)


@pytest.fixture
def solve(launch):
    return lambda options, **how: launch("fluxtube", *shlex.split(f"{QUICK} {options}"), **how)


@pytest.mark.parametrize(
    ("options", "procs"),
    [
        (ADIABATIC, "1,1,1,1,1"),
        (f"{ADIABATIC} --shear 0 --collisions 0.2 --modes 5,3", "1,2,1,1,1"),
        (f"{EVERYTHING} --ends outflow", "1,2,1,2,1"),
        (f"{EVERYTHING} --shear -0.3 --turns 2 --field-form gx --ends outflow --scheme compact", "2,1,2,1,1"),
        ("--case linear --grid 1,1,24,8,5,2 --kx 0.1 --beta 0.01 --mass-ratio 16 --collisions 0.1", "1,2,2,1,1"),
        ("--case zonal --grid 1,1,8,12,5,1 --kx 0.3 --dissipation 0.2", "1,2,1,1,1"),
    ],
)
def test_a_step_is_that_of_the_equations(solve, tmp_path, options, procs):
    before, after, history, snapshot = (tmp_path / name for name in ("before", "after", "h.csv", "s.csv"))
    solve(f"{options} --steps 6 --checkpoint {before}")
    files = f"--restart {before} --checkpoint {after} --history {history} --snapshot {snapshot}"
    ranks = int(np.prod([int(each) for each in procs.split(",")]))
    (record,) = solve(f"{options} --steps 1 --procs {procs} {files}", ranks=ranks, checked=True).records

    model, dt = Model(record["parameters"]), record["results"]["dt"]
    start, found = model.read(before.read_bytes()), model.read(after.read_bytes())
    expected = model.step(start, dt)
    change = abs(expected - start).max()
    assert abs(found - expected).max() < 1e-11 * change
    if record["parameters"]["case"] == "nonlinear":
        assert abs(model.step(start, dt, with_bracket=False) - expected).max() > 0.01 * change

    assert pd.read_csv(history)["ion_heat_flux"].iloc[-1] == pytest.approx(model.ion_heat_flux(found), rel=1e-8)
    potential = model.fields(found)[0][0, 0, :, 0]
    shown = potential if potential[0].size == 1 else potential[len(potential) // 2]
    table = pd.read_csv(snapshot)
    assert (table["real"] + 1j * table["imaginary"]).to_numpy() == pytest.approx(shown.ravel(), rel=1e-8)


@pytest.mark.parametrize(
    ("options", "layouts"),
    [
        (EVERYTHING, [("4,1,1,1,1 --scheme paper,compact", 4, 1), ("1,3,1,1,2", 6, 1), ("1,1,2,2,1", 4, 2)]),
        (ADIABATIC, [("2,2,1,1,1 --message-limit 64 --ranks-per-node 3", 4, 1), ("1,1,1,1,2", 2, 3)]),
    ],
)
def test_variants_and_decompositions_agree_and_keep_to_their_plans(solve, ask, options, layouts):
    (alone,) = solve(f"{options} --steps 2").records
    for procs, ranks, threads in layouts:
        split = f"{options} --steps 2 --variant {VARIANTS} --procs {procs}"
        outcome = solve(split, ranks=ranks, threads=threads, checked=True)
        plans = ask("fluxtube", *shlex.split(split), "--plan").records
        assert len(outcome.records) == len(plans) >= 7
        for record, plan in zip(outcome.records, plans, strict=True):
            assert record["verified"]
            assert record["checksum"] == pytest.approx(alone["checksum"], rel=1e-12)
            assert record["results"]["free_energy"] == pytest.approx(alone["results"]["free_energy"], rel=1e-12)
            assert (record["bytes_sent"], record["bytes_off_node"]) == (plan["bytes_sent"], plan["bytes_off_node"])


def test_the_compute_half_plans_no_traffic(ask):
    (plan,) = ask("fluxtube", "--plan", "--procs", "2,2,1,1,1", "--only", "compute").records
    assert (plan["bytes_sent"], plan["bytes_direct"], plan["messages"]) == (0, 0, [])


def test_every_exchange_gives_the_same_run(solve):
    options = "--grid 10,7,4,8,4,1 --steps 1"
    (alone,) = solve(options).records
    records = solve(f"{options} --procs 3,1,1,1,1 --ranks-per-node 2 --transpose all", ranks=3).records
    assert {record["parameters"]["transpose"] for record in records} > {"xor", "shared", "bruck", "direct"}
    for record in records:
        assert record["verified"]
        assert record["checksum"] == pytest.approx(alone["checksum"], rel=1e-12)


def test_mpi_sees_the_skeletons_messages_and_two_more(solve, launch, ask):
    shared = shlex.split("--grid 10,7,8,8,5,1 --procs 2,2,1,1,1 --steps 1 --warmup 0 --variant blocking")
    skeleton = [*shared, "--fields", "1", "--mu-halo", "off"]
    seen = Counter(solve(shlex.join(shared), ranks=4, spy=True).messages)
    expected = Counter(launch("gkv", *skeleton, ranks=4, spy=True).messages)
    assert not expected - seen
    extra = Counter((each.rank, each.call, each.bytes) for each in (seen - expected).elements())
    time_step = {(rank, "Allreduce", 4 * 8): 1 for rank in range(4)}
    assert extra == time_step | {(rank, "Allreduce", 7 * 16): 4 for rank in (0, 2)}

    (own,), (base,) = ask("fluxtube", *shared, "--plan").records, ask("gkv", *skeleton, "--plan").records
    assert own["messages"][:-2] == base["messages"]
    listed = [(each["name"], each["count"] * each["element_bytes"], each["calls_per_step"]) for each in own["messages"]]
    assert listed[-2:] == [("zonal-average", 7 * 16, 4), ("time-step", 4 * 8, 1)]
    assert own["bytes_sent"] == sum(each.bytes for each in seen.elements() if each.peer != each.rank)


def test_every_variant_plans_the_skeletons_messages_with_every_axis_split(ask):
    shared = shlex.split(f"--grid 16,16,8,8,6,2 --procs 2,2,2,2,2 --variant {VARIANTS} --plan")
    solver = ask("fluxtube", *shared, "--beta", 0.01, "--collisions", 0.1).records
    skeleton = ask("gkv", *shared, "--fields", 2, "--mu-halo", "on").records
    assert len(solver) == len(VARIANTS.split(","))
    for own, base in zip(solver, skeleton, strict=True):
        assert {"halo-z", "halo-v", "halo-mu", "transpose-f"} <= {each["name"] for each in base["messages"]}
        assert own["messages"][:-1] == base["messages"]
        assert own["messages"][-1]["name"] == "time-step"


@pytest.mark.parametrize(
    ("fault", "calls", "procs"),
    [
        ("skip", "Sendrecv", "1,2,1,1,1"),
        ("nan", "Sendrecv", "1,1,1,2,1"),
        ("skip", "Alltoall", "2,1,1,1,1 --modes 7,2"),
        ("skip", "Allreduce", "1,1,1,1,2"),
    ],
)
def test_a_lost_message_is_a_wrong_result(solve, fault, calls, procs):
    outcome = solve(f"{EVERYTHING} --steps 2 --procs {procs}", ranks=2, fault=fault, fault_calls=calls, expect=1)
    assert not outcome.records[0]["verified"]


def test_the_free_energy_balance_converges_with_the_grid(solve):
    options = "--ky 0.3 --kx 0.5 --amplitude 3 --collisions 0.02 --beta 0.005 --mass-ratio 4 --vmax 5 --time 0.5"
    options += " --dissipation 0.1"
    coarse, fine = (
        abs(solve(f"{options} --grid 8,8,{n},{2 * n},6,2").records[0]["results"]["imbalance"]) for n in (8, 16)
    )
    assert fine < 1e-3
    assert fine < coarse / 4


def test_the_default_turbulence_keeps_its_free_energy_balance(solve):
    """From a large amplitude, so that it saturates soon. With nv = 16, or a dissipation of 0.1, it is 3% off."""
    (record,) = solve("--amplitude 10 --time 4 --sample-every 5").records
    assert abs(record["results"]["imbalance"]) < 0.01
    assert (record["parameters"]["grid"][3], record["parameters"]["dissipation"]) == (32, 0.5)


def test_a_restart_takes_the_checkpoints_grid_and_dissipation(solve, tmp_path):
    solve(f"--grid 32,8,4,8,4,1 --steps 1 --dissipation 0.3 --checkpoint {tmp_path / 'state'}")
    for given, expected in ("", 0.3), ("--dissipation 0.2", 0.2):
        (record,) = solve(f"--steps 1 {given} --restart {tmp_path / 'state'}").records
        assert (record["parameters"]["grid"], record["parameters"]["dissipation"]) == ([32, 8, 4, 8, 4, 1], expected)


def test_a_linear_run_that_never_settles_gives_no_rates(solve):
    (record,) = solve("--case linear --grid 1,1,24,12,6,1 --tolerance 1e-300 --sample-every 5").records
    assert [record["results"][key] for key in ("converged", "growth_rate", "frequency")] == [False, None, None]


def test_an_unstable_run_stops_fails_and_keeps_its_checkpoint(solve, tmp_path):
    state = tmp_path / "state"
    solve(f"--case linear --grid 1,1,24,8,4,1 --steps 1 --checkpoint {state}")
    sound = state.read_bytes()
    outcome = solve(
        f"--case linear --grid 1,1,24,8,4,1 --courant 8 --tolerance 0 --restart {state} --checkpoint {state}", expect=1
    )
    assert "--courant" in outcome.stderr
    assert state.read_bytes() == sound


@pytest.mark.parametrize("options", [f"{EVERYTHING} --procs 2,1,1,1,1", "--case linear --grid 1,1,24,12,6,1"])
def test_a_restart_continues_exactly(solve, tmp_path, options):
    def run(name, more):
        files = f"--checkpoint {tmp_path / name} --history {tmp_path / name}.csv"
        return solve(f"{options} --sample-every 2 {files} {more}", ranks=2).records[0]

    whole = run("whole", "--steps 7")
    run("parts", "--steps 3 --checkpoint-every 0")
    parts = run("parts", f"--steps 4 --restart {tmp_path / 'parts'}")
    for suffix in "", ".csv":
        assert (tmp_path / f"parts{suffix}").read_bytes() == (tmp_path / f"whole{suffix}").read_bytes()
    assert (parts["checksum"], parts["results"]["time"]) == (whole["checksum"], whole["results"]["time"])
    assert list(pd.read_csv(tmp_path / "parts.csv")["step"]) == [0, 2, 4, 6, 7]


def test_the_trials_of_auto_leave_the_checkpoint_alone(solve, tmp_path):
    options = f"--case linear --grid 1,1,24,8,4,1 --steps 2 --checkpoint-every 0 --checkpoint {tmp_path / 'state'}"
    solve(options)
    (record,) = solve(f"{options} --restart {tmp_path / 'state'} --variant auto").records
    assert record["results"]["time_steps"] == 4


def test_ranks_that_own_nothing_share_a_checkpoint(solve, tmp_path):
    (whole,) = solve(f"{ADIABATIC} --steps 2").records
    solve(f"{ADIABATIC} --steps 1 --procs 4,1,1,1,1 --checkpoint {tmp_path / 'state'}", ranks=4, checked=True)
    (parts,) = solve(f"{ADIABATIC} --steps 1 --procs 1,1,1,2,2 --restart {tmp_path / 'state'}", ranks=4).records
    assert parts["checksum"] == pytest.approx(whole["checksum"], rel=1e-12)


@pytest.mark.parametrize(
    "saved",
    [
        f"{EVERYTHING} --shear -0.3 --turns 2 --field-form gx",
        f"{ADIABATIC} --shear 0",
        "--case linear --grid 1,1,24,8,4,1 --kx -0.1",
        "--case zonal --grid 1,1,8,12,5,1",
    ],
)
def test_a_refused_restart_works_once_its_advice_is_followed(solve, tmp_path, saved):
    solve(f"{saved} --steps 1 --checkpoint {tmp_path / 'state'}")
    restart = f"--grid 8,8,4,8,4,1 --steps 1 --restart {tmp_path / 'state'}"
    advice = solve(restart, expect=2).stderr.partition("; try ")[2].splitlines()[0]
    assert solve(f"{restart} {advice}").records[0]["results"]["time_steps"] == 2


def test_bad_files_are_refused_and_left_alone(solve, tmp_path):
    state, other = tmp_path / "state", tmp_path / "other"
    solve(f"{ADIABATIC} --steps 1 --checkpoint {state}")
    sound = state.read_bytes()
    for option, content, cause in [
        ("--restart", sound[:-16], "wrong length"),
        ("--restart", sound[:100], "wrong length"),
        ("--restart", sound[:-8] + np.float64(0.5).tobytes(), "checksum"),
        ("--q 2 --restart", sound, "another problem; try --case nonlinear --grid 10,7,9,8,5,1"),
        ("--restart", b"", "not a checkpoint"),
        ("--checkpoint", b"my notes", "something other than a checkpoint"),
        ("--history", sound, "something other than a history"),
        ("--snapshot", b"my notes", "something other than a snapshot"),
    ]:
        other.write_bytes(content)
        assert cause in solve(f"{ADIABATIC} {option} {other}", expect=2).stderr
        assert other.read_bytes() == content
    for option in "--restart", "--checkpoint", "--history":
        assert f"{option}: cannot" in solve(f"{ADIABATIC} {option} {tmp_path}/absent/file", ranks=2, expect=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--case linear --grid 8,8,48,24,12,1", "try --grid 1,1,48,24,12,1"),
        ("--grid 1,1,48,24,12,1", "--case linear"),
        ("--grid 8,8,8,7,2,3", "try --grid 8,8,8,8,3,2"),
        ("--modes 1,1", "try --modes 3,2"),
        ("--beta 0.01", "needs kinetic electrons"),
        ("--case zonal --ky 0.3", "try --ky 0"),
        ("--ky 0", "--ky '0'"),
        ("--shear 1e-9", "try --shear 0"),
        ("--eps 1", "--eps '1'"),
        ("--time nan", "--time 'nan'"),
        ("--only communication", "gyrobench-gkv"),
        ("--case linear --only compute", "--steps"),
        ("--history a --checkpoint ./a", "same file"),
        ("--restart a --checkpoint a --variant all", "try --variant"),
        ("--restart a --checkpoint a --variant blocking,polled", "try --variant"),
        ("--restart a --checkpoint a --variant polled --scheme all", "try --checkpoint"),
        ("--collisions 0.1 --procs 1,1,1,4,1", "the halo in mu"),
    ],
)
def test_bad_input_names_its_cause(ask, options, message):
    assert message in ask("fluxtube", "--plan", *options.split(), expect=2, checked=True).stderr
