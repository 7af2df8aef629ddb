"""What every program gets from common/, seen through gyrobench-transpose."""

import json
import os
import shutil
import subprocess
import time

import pytest

SMALL = ["--grid", "12,10", "--steps", "2"]


def messages(outcome):
    return [line for line in outcome.stderr.splitlines() if line.startswith("gyrobench-")]


def in_namespace(*flags):
    if not shutil.which("unshare") or subprocess.run(["unshare", *flags, "true"], check=False, timeout=30).returncode:
        pytest.skip("needs the privilege to make a namespace")
    return ["unshare", *flags]


def test_record_has_the_documented_keys(launch):
    secret = {"MY_TOKEN": "hidden", "UCX_TLS": 'a "b"'}
    first, second = launch("transpose", *SMALL, "--variant=xor,direct", "--seed=7", ranks=2, env=secret).records
    assert {"schema": 1, "program": "transpose", "variant": "xor", "ranks": 2, "threads": 1, "nodes": 1,
            "position": 1, "verified": True, "bytes_sent": 12 * 10 * 16 // 2, "bytes_off_node": 0,
            }.items() <= first.items()  # fmt: skip
    assert {"grid": [12, 10], "steps": 2, "warmup": 2, "seed": 7}.items() <= first["parameters"].items()
    assert len(first["step_seconds"]) == 2
    phase = first["phases"]["transpose"]
    assert 0 < phase["min"] <= phase["mean"] <= phase["max"] <= sum(first["step_seconds"]) / 2
    assert first["provenance"]["environment"]["UCX_TLS"] == 'a "b"'
    assert "hidden" not in json.dumps(first)
    assert (second["position"], second["launch_id"]) == (2, first["launch_id"])

    # Only the first variant opens connections.
    start_up, results = first["setup_seconds"], first["results"]
    assert results["t_exec"] == first["step_seconds"][1]
    assert results["t_init"] == pytest.approx(start_up["mpi_init"] + start_up["first_step"] - results["t_exec"])
    assert first["memory"]["mpi_bytes"] > 0
    assert (second["setup_seconds"]["first_step"], second["memory"]["mpi_bytes"]) == (None, None)
    assert "t_init" not in second["results"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--steps", "1,5"], "--steps '1,5'"),
        (["--steps", "10x"], "try --steps 10"),
        (["--steps", "0"], "from 1"),
        (["--steps"], "needs a value"),
        (["--stpes", "3"], "the nearest is --steps"),
        (["--grid", "64"], "rows,columns"),
        (["--grid", "64,-1"], "--grid"),
        (["--grid", "64", "64"], "unexpected '64'"),
        (["--grid", "2147483647,2147483647"], "2^52"),
        (["--grid", "99999999999999999999,1"], "--grid"),
        (["--variant", "xor,piplined"], "try --variant pipelined"),
        (["--variant", ""], "needs a value"),
        (["--only", "compute"], "no compute half"),
        (["--fftw-effort", "pateint"], "try --fftw-effort patient"),
        (["--ranks", "99999999"], "--ranks"),
    ],
)
def test_bad_option_is_named(ask, options, named):
    outcome = ask("transpose", "--plan", *options, expect=2, checked=True)
    assert (len(outcome.stderr.splitlines()), outcome.stdout) == (1, "")
    assert named in outcome.stderr


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--steps", "10x"], "--steps"),
        (["--output", "/no/such/folder/records.jsonl"], "No such file"),
        (["--expect-ranks", "4"], "has size 3"),
        (["--grid", "1000000,1000000"], "is available"),
    ],
)
def test_bad_input_is_told_once_by_many_ranks(launch, options, named):
    outcome = launch("transpose", "--variant", "xor", *options, ranks=3, expect=2)
    (message,) = messages(outcome)
    assert named in message
    assert not any(record["step_seconds"] for record in outcome.records)


def test_questions_need_no_mpi(ask):
    broken = {"OMPI_MCA_pml": "none-such"}
    assert "--grid rows,columns" in ask("transpose", "--help", env=broken).stdout
    assert ask("transpose", "--version", env=broken).stdout.startswith("gyrobench-transpose 0.")
    assert ask("transpose", "--list-variants", env=broken).stdout.split()[0] == "alltoall"


def test_runs_with_no_options_and_no_launcher(ask):
    assert "WRONG" not in ask("gts", timeout=240).stdout


def test_worlds_of_size_one_are_explained(ask):
    assert "many worlds of size 1" in ask("transpose", "--expect-ranks", "4", expect=2).stderr
    assert "started 4 processes" in ask("transpose", expect=2, env={"PMI_SIZE": "4"}).stderr


def test_run_beyond_memory_is_refused_quickly(launch):
    started = time.monotonic()
    (message,) = messages(launch("transpose", "--grid", "1048576,1048576", expect=2))
    assert "32.0 TiB" in message
    assert time.monotonic() - started < 60  # Allocating would take hours.


def test_full_disk_loses_no_record(launch):
    outcome = launch("transpose", *SMALL, "--variant", "xor", "--output", "/dev/full", ranks=2, expect=2)
    assert "No space left" in messages(outcome)[0]
    assert json.loads(outcome.stdout.splitlines()[-1])["verified"]


def test_record_after_a_cut_off_line_stands_alone(launch, tmp_path):
    output = tmp_path / "old.jsonl"
    output.write_text('{"schema": 1, "prog')
    launch("transpose", *SMALL, "--variant", "xor", "--output", output)
    assert json.loads(output.read_text().splitlines()[1])["verified"]


def test_wisdom_never_replaces_another_file(launch, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("precious")
    assert "--wisdom" in messages(launch("nemorb", "--variant", "xor", "--wisdom", notes, expect=2))[0]
    assert notes.read_text() == "precious"


def test_locale_changes_nothing(ask, tmp_path):
    made = subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=False, timeout=120
    )
    if made.returncode:
        pytest.skip("the de_DE locale's source is not installed")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    options = ["--plan", "--band", "2.5"]
    assert ask("nemorb", *options, env=german).stdout == ask("nemorb", *options).stdout


def test_conditions_are_recorded(launch):
    def conditions(*options, **how):
        return set(launch("transpose", *SMALL, "--variant", "xor", *options, **how).records[0]["conditions"])

    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    alone = {"fits-in-cache", "no-transpose"}
    assert conditions() == alone
    assert conditions(threads=2, each=one_core) == {"threads-share-core", "oversubscribed", *alone}
    assert conditions("--grid", "1,9", "--ranks-per-node", "1", ranks=2, each=one_core) == {
        "oversubscribed", "emulated-nodes", "idle-ranks", "fits-in-cache"}  # fmt: skip


def test_half_a_step_is_never_verified(launch):
    options = "--grid", "16,256,64", "--variant", "xor", "--spectrum", "c2c,pruned", "--only", "all"
    records = launch("nemorb", *options, ranks=2).records
    assert [(r["parameters"]["only"], r["bytes_sent"] > 0) for r in records] == [
        ("compute", False), ("communication", True)] * 2  # fmt: skip
    assert all(not r["verified"] and "partial-step" in r["conditions"] for r in records)


def test_odd_host_name_stays_text(launch):
    rename = """import os, socket, sys; socket.sethostname('a"b\\\\c'); os.execv(sys.argv[1], sys.argv[1:])"""
    each = [*in_namespace("--uts"), "python3", "-c", rename]
    (record,) = launch("transpose", *SMALL, "--variant", "xor", each=each).records
    assert record["provenance"]["hosts"] == ['a"b\\c']


def test_small_dev_shm_makes_windows_unavailable(launch):
    around = [*in_namespace("--mount"), "sh", "-c", 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"', "sh"]
    options = ["--grid", "2048,2048", "--steps", "1", "--warmup", "0", "--variant", "direct,shared,auto"]
    direct, shared, auto = launch("transpose", *options, ranks=2, around=around, expect=2).records
    assert "/dev/shm" in direct["unavailable"]
    assert "/dev/shm" in shared["unavailable"]
    assert auto["verified"]
    assert auto["results"]["chosen"] not in {"direct", "shared", "shared-alltoall"}
