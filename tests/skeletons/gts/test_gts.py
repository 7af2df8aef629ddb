"""gyrobench-gts and its coarray twin, as users run them."""

import os
import shutil
import subprocess
from collections import Counter

import pytest

from conftest import BUILD, ROOT

PLAIN = ["mpi-ms", "mpi-ss", "rma", "direct"]
COARRAY = ["caf-atomic", "caf-lock", "caf-ms"]
HAVE_COARRAYS = (BUILD / "bin/gyrobench-gts-caf").exists()
FULLEST, VARIANTS = ("gts-caf", PLAIN + COARRAY) if HAVE_COARRAYS else ("gts", PLAIN)
needs_coarrays = pytest.mark.skipif(not HAVE_COARRAYS, reason="no coarray build")
QUICK = ["--steps", 3, "--warmup", 1]
PARTICLE_BYTES = 14 * 8


def named(variants):
    return ["--variant", ",".join(variants)]


def assert_agree(records, variants):
    assert [record["variant"] for record in records] == variants
    assert all(record["verified"] for record in records)
    assert [record["checksum"] for record in records] == pytest.approx([records[0]["checksum"]] * len(records), 1e-12)


@pytest.mark.parametrize(
    ("ranks", "threads", "options"),
    [
        (1, 3, "--particles 1000"),
        (2, 1, "--particles 200000 --ranks-per-node 1 --near 0.3"),
        (3, 3, "--particles 2 --near 0.4"),
        (4, 1, "--particles 9000 --imbalance 1 --message-limit 2000"),
        (6, 3, "--particles 90000 --procs 3,2 --ranks-per-node 3 --threaded-puts --batch 50 --near 0.5 --far 0"),
        (9, 1, "--particles 9001 --reach 4 --far 0.5 --ranks-per-node 2 --reals 2 --queue 100"),
    ],
)
def test_all_variants_verify_and_agree(launch, ranks, threads, options):
    outcome = launch(FULLEST, *named(VARIANTS), *QUICK, *options.split(), ranks=ranks, threads=threads, checked=True)
    assert_agree(outcome.records, VARIANTS)


def test_long_lanes_are_written_with_streaming_stores(launch):
    """In the optimised build, which has the vector kernels. Records of 13 reals meet every alignment."""
    options = ["--particles", 200000, "--near", 0.3, "--reals", 13]
    assert_agree(launch("gts", *named(PLAIN), *options, *QUICK, ranks=2, threads=2).records, PLAIN)


def test_a_small_dev_shm_stops_only_the_long_queues(launch):
    small = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*small, "true"], capture_output=True, check=False).returncode:
        pytest.skip("mounting needs privileges")
    options = [*named(["rma", "direct"]), "--particles", 2000, "--queue", 200000, *QUICK]
    refused, direct = launch("gts", *options, ranks=2, around=small, expect=2).records
    assert "in /dev/shm" in refused["unavailable"]
    assert direct["verified"]


def test_checksum_follows_the_seed_but_not_rank_order_or_threads(launch):
    options = ["--variant", "direct", "--particles", 5000, "--procs", "2,2", *QUICK]
    orders = launch("gts", *options, "--rank-order", "all", ranks=4).records
    threaded = launch("gts", *options, ranks=4, threads=2).records
    assert_agree(orders + threaded, ["direct"] * 3)
    assert launch("gts", *options, "--seed", 2, ranks=4).records[0]["checksum"] != pytest.approx(orders[0]["checksum"])


@pytest.mark.parametrize(("ranks", "share"), [(1, 0), (2, 0.10), (5, 0.11)])
def test_record_gives_rate_floor_and_the_share_that_moved(launch, ranks, share):
    (record,) = launch("gts", "--variant", "auto", "--particles", 100000, *QUICK, ranks=ranks).records
    results = record["results"]
    assert results["chosen"] in PLAIN
    assert results["moved_share"] == pytest.approx(share, rel=0.02)
    assert results["particles_per_second"] == pytest.approx(100000 / sorted(record["step_seconds"])[1])
    assert results["limits"]["floor_seconds"] > 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_every_shifter_reports_the_same_phases_even_if_nothing_moves(launch, ranks):
    records = launch("gts", *named(PLAIN), "--particles", 1000, *QUICK, ranks=ranks).records
    phases = {record["variant"]: list(record["phases"]) for record in records}
    assert phases == {variant: ["scan", "pack", "exchange", "refill"] for variant in PLAIN}


@pytest.mark.parametrize("order", ["paper", "transposed"])
def test_plan_and_record_match_the_calls_seen(launch, ask, order):
    """Every rank is a node, so that all of direct's payload is in messages."""
    options = [*named(PLAIN), "--procs", "5,2", "--particles", 200000, "--rank-order", order, "--ranks-per-node", 1]
    outcome = launch("gts", *options, "--steps", 1, ranks=10, spy=True)
    plans = ask("gts", *options, "--plan").records
    count_bytes = {"mpi-ms": 8, "mpi-ss": 8, "rma": 0, "direct": 8}
    for step, (record, plan) in enumerate(zip(outcome.records, plans, strict=True), 1):
        seen = [message for message in outcome.messages if message.step == step]
        payload = [message for message in seen if message.peer >= 0 and message.bytes >= PARTICLE_BYTES]
        assert {message.bytes % PARTICLE_BYTES for message in payload} <= {0, count_bytes[record["variant"]]}
        particles = Counter()
        for message in payload:
            (source, ring), (domain, other_ring) = (
                divmod(rank, 2) if order == "paper" else divmod(rank, 5)[::-1] for rank in (message.rank, message.peer)
            )
            assert ring == other_ring
            particles[min((domain - source) % 5, (source - domain) % 5)] += message.bytes // PARTICLE_BYTES
        expected = {1: 24000} if record["variant"] == "mpi-ms" else {1: 20000, 2: 2000}
        assert particles == pytest.approx(expected, rel=0.06)
        assert record["bytes_sent"] == record["bytes_off_node"] == particles.total() * PARTICLE_BYTES
        assert plan["bytes_sent"] == plan["bytes_off_node"] == sum(expected.values()) * PARTICLE_BYTES
        reductions = [kind for kind in plan["messages"] if kind["pattern"] == "reduction"]
        planned = {kind["operation"]: 10 * kind["calls_per_step"] for kind in reductions}
        assert Counter(f"MPI_{message.call}" for message in seen if message.peer < 0) == planned


def test_an_imbalance_lasts_and_is_planned(launch, ask):
    options = ["--variant", "mpi-ss", "--particles", 120000, "--imbalance", 0.5, "--near", 0.3, "--far", 0]
    outcome = launch("gts", *options, "--steps", 1, "--warmup", 20, ranks=4, spy=True)
    sent = Counter()
    for message in outcome.messages:
        sent[message.rank] += message.bytes // PARTICLE_BYTES
    # The domains hold 45, 30, 15 and 30 thousand, and neighbours trade 30% of the smaller's.
    assert sent == pytest.approx({0: 18000, 1: 13500, 2: 9000, 3: 13500}, rel=0.04)
    assert ask("gts", *options, "--plan", "--ranks", 4).records[0]["bytes_sent"] == 54000 * PARTICLE_BYTES


def test_direct_sends_no_payload_message_within_a_node(launch):
    outcome = launch("gts", "--variant", "direct", "--particles", 100000, *QUICK, ranks=3, spy=True)
    assert outcome.records[0]["bytes_sent"] > 10**6
    assert max(message.bytes for message in outcome.messages) == 8


def test_no_message_passes_the_limit(launch):
    options = ["--particles", 4000, "--message-limit", 1000, "--ranks-per-node", 1]
    outcome = launch("gts", *named(PLAIN), *options, *QUICK, ranks=2, spy=True)
    assert_agree(outcome.records, PLAIN)
    assert 800 < max(message.bytes for message in outcome.messages) <= 1000


@pytest.mark.parametrize(
    ("variant", "fault", "calls"),
    [("mpi-ss", "swap", "Isend"), ("mpi-ms", "skip", "Irecv"), ("rma", "flip", "Put"), ("rma", "nan", "Put")],
)
def test_a_damaged_exchange_is_wrong(launch, variant, fault, calls):
    options = ["--variant", variant, "--particles", 3000, "--steps", 1]
    outcome = launch(FULLEST, *options, ranks=3, fault=fault, fault_calls=calls, expect=1)
    assert not outcome.records[0]["verified"]
    assert outcome.stderr.count("gave a wrong result") == 1


@needs_coarrays
def test_coarray_puts_are_checked_and_their_atomics_labelled(launch):
    options = [*named(COARRAY), "--particles", 3000, "--steps", 1]
    outcome = launch("gts-caf", *options, ranks=3, fault="flip", fault_calls="Put", expect=1)
    assert [record["verified"] for record in outcome.records] == [False] * 3
    assert outcome.stderr.count("gave a wrong result") == 1
    assert not any("emulated-atomics" in record["conditions"] for record in outcome.records[1:])


def test_half_steps(launch, ask):
    options = [*named(VARIANTS), "--particles", 900000, "--reach", 4]
    records = launch(FULLEST, *options, *QUICK, "--only", "all", ranks=9, checked=True).records
    plans = ask(FULLEST, *options, "--plan", "--ranks", 9).records
    assert [record["bytes_sent"] for record in records] == [0] * len(VARIANTS) + [plan["bytes_sent"] for plan in plans]
    assert not any(record["verified"] for record in records)


@pytest.mark.parametrize("program", sorted({"gts", FULLEST}))
def test_variants_without_a_window_name_the_fix(launch, program):
    small = ["--particles", 2000, *QUICK]
    if "Open MPI" not in launch(program, "--variant", "mpi-ss", *small).records[0]["provenance"]["mpi_library"]:
        pytest.skip("only Open MPI can be deprived of its windows")
    wanted = ["rma", *COARRAY * (program == "gts-caf"), "mpi-ss"]
    outcome = launch(program, *named(wanted), *small, ranks=2, env={"OMPI_MCA_osc": "^sm,pt2pt,rdma,ucx"}, expect=2)
    assert all("--mca osc sm,pt2pt" in record["unavailable"] for record in outcome.records[:-1])
    assert outcome.records[-1]["verified"]
    assert outcome.stderr.count("cannot run") == 1


def test_the_plain_program_lists_coarray_variants_as_unavailable(launch):
    records = launch("gts", "--particles", 2000, *QUICK, ranks=2).records
    assert [record["variant"] for record in records if "gyrobench-gts-caf" in record.get("unavailable", "")] == COARRAY
    assert [record["variant"] for record in records if record["verified"]] == [*PLAIN, "auto"]


def test_without_opencoarrays_all_else_builds(tmp_path):
    """Flags that cannot link stand for a machine without it."""
    make = ["make", "-C", ROOT, f"BUILD={tmp_path}", "CAFFLAGS=-lno_such_coarrays", "FFLAGS=-O0"]
    env = {key: value for key, value in os.environ.items() if key != "MAKEFLAGS"}
    dry = subprocess.run([*make, "-n"], env=env, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "gyrobench-gts-caf: " in dry
    assert "install OpenCoarrays for this MPI or set CAFFLAGS" in dry
    assert "runtime.f90" not in dry
    assert "-lno_such_coarrays" not in dry
    subprocess.run(
        [*make, "-j2", tmp_path / "bin/gyrobench-gts"], env=env, capture_output=True, timeout=300, check=True
    )


def test_memory_grows_with_the_particles_as_planned(launch, ask):
    held = []
    for particles in (100000, 1000000):
        options = [*named(["mpi-ss", "direct"]), "--particles", particles]
        records = launch("gts", *options, "--steps", 1, "--warmup", 0, ranks=2).records
        held.append([record["memory"]["program_bytes"] for record in records])
    plans = ask("gts", *options, "--plan", "--ranks", 2).records
    assert held[1] == pytest.approx([plan["memory_bytes_per_rank"] for plan in plans], rel=0.1)
    assert [large / small for small, large in zip(*held, strict=True)] == pytest.approx([10, 10], rel=0.3)


def test_the_default_is_the_papers_load_and_shifts_on_any_number_of_ranks_above_one(ask):
    for ranks in (1, 2, 3, 4, 67, 128, 134, 67 * 67):
        (plan,) = ask("gts", "--plan", "--variant", "mpi-ss", "--ranks", ranks).records
        assert plan["parameters"]["particles"] == 1_500_000 * ranks
        assert (plan["lacks"], plan["bytes_sent"] > 0) == (([], True) if ranks > 1 else (["shift"], False))


def test_a_run_on_one_domain_says_that_it_has_no_shift(launch):
    options = ["--variant", "mpi-ss", "--particles", 2000, *QUICK]
    assert "no-shift" in launch("gts", *options, "--procs", "1,2", ranks=2).records[0]["conditions"]
    assert "no-shift" not in launch("gts", *options, ranks=2).records[0]["conditions"]


def test_plan_of_the_papers_largest_run(ask):
    (plan,) = ask(FULLEST, "--plan", "--variant", "mpi-ss", "--ranks", 131072, "--particles-per-rank", 1500000).records
    assert plan["axes"] == [{"name": "poloidal", "size": 2048}, {"name": "toroidal", "size": 64}]
    assert plan["bytes_sent"] == pytest.approx(131072 * 165000 * PARTICLE_BYTES, rel=1e-8)
    shifts = [(kind["offsets"], kind["count"]) for kind in plan["messages"] if kind["pattern"] == "shift"]
    assert shifts == [([1, -1], 75000), ([2, -2], 7500)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--near 0.5 --far 0.1", "more than all would move"),
        ("--particles 10 --particles-per-rank 10", "cannot go with"),
        ("--particles 0", "--particles '0'"),
        ("--reals 1", "--reals '1'"),
        ("--batch 0", "--batch '0'"),
        ("--rank-order transpose", "try --rank-order transposed"),
        ("--procs 3,2 --ranks 4", "makes 6 ranks"),
    ],
)
def test_bad_input(ask, options, cause):
    assert cause in ask(FULLEST, "--plan", *options.split(), expect=2, checked=True).stderr


def test_too_many_particles_are_refused_once(launch):
    outcome = launch(FULLEST, "--particles-per-rank", 10**12, ranks=2, expect=2)
    assert outcome.stderr.count("use a smaller problem") == 1
