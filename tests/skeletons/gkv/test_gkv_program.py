"""The plan, the check, bad input, and the halves of a step."""

import os
import random
import tomllib
from math import prod
from pathlib import Path

import pytest

from gyrobench.base.options import arguments
from gyrobench.study.study import shipped_studies

SMALL = ["--grid", "8,10,4,4,4,2", "--modes", "5,4", "--steps", 1, "--warmup", 0, "--fftw-effort", "estimate"]
TARGET = ["--grid", "1024,1024,96,96,32,2", "--modes", "641,320", "--procs", "64,12,12,4,2"]


def messages(plan):
    return {message["name"]: (message["count"], message["calls_per_step"]) for message in plan["messages"]}


def test_the_plan_gives_table_1(ask):
    (plan,) = ask("gkv", "--plan", "--scheme", "paper", *TARGET, "--variant", "blocking").records
    assert plan["ranks"] == 73728
    assert messages(plan) == {
        "transpose-f": (40960, 12),
        "transpose-fields": (5120, 16),
        "halo-z": (410240, 8),
        "halo-v": (410240, 8),
        "halo-mu": (410240, 8),
        "reduction": (25640, 8),
        "halo-z-fields": (641 * 5 * 8 * 2 * 2, 8),  # not in the table
    }


def test_a_pipeline_sends_the_same_bytes_in_more_messages_and_compact_sends_less(ask):
    plans = ask("gkv", "--plan", *TARGET, "--variant", "blocking,master-dynamic", "--scheme", "paper,compact").records
    whole, pipelined, compact, _ = plans
    assert pipelined["bytes_sent"] == whole["bytes_sent"]
    assert messages(pipelined)["transpose-f"] == (40960 // 8, 12 * 8)
    assert messages(pipelined)["halo-z"] == (410240 // 8, 8 * 8)
    assert messages(compact)["transpose-f"] == (641 * 5 * 8, 8)


def test_the_compute_half_plans_no_traffic(ask):
    compute, sent = ask("gkv", "--plan", *TARGET, "--variant", "polled", "--only", "compute,communication").records
    assert (compute["bytes_sent"], compute["bytes_off_node"], compute["messages"]) == (0, 0, [])
    assert sent["bytes_sent"] > 0


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        (["--scheme", "compact"], False),
        (["--scheme", "compact", "--pipeline", 2], False),
        (["--scheme", "compact", "--pipeline", 3], True),
        (["--scheme", "compact", "--grid", "32,32,2,2,3,1"], True),
        (["--scheme", "paper", "--pipeline", 8], False),
    ],
)
def test_a_piece_with_fewer_lines_than_xy_ranks_leaves_some_idle(ask, options, idle):
    case = ["--grid", "32,32,2,2,8,1", "--procs", "8,1,1,1,1", "--variant", "polled"]
    assert ask("gkv", "--plan", *case, *options).records[0]["idle_ranks"] == idle


@pytest.mark.parametrize("study", ["gkv-breakdown", "gkv-pipeline", "gkv-chunk"])
def test_the_papers_cases_split_their_modes_evenly(ask, study):
    options = tomllib.loads(shipped_studies()[study].read_text())["options"]
    (plan,) = ask("gkv", "--plan", "--variant", "blocking", *arguments(options)).records
    assert {each["operation"] for each in plan["messages"] if each["pattern"] == "all-to-all"} == {"MPI_Alltoall"}


def test_the_automatic_process_grid_is_one_that_runs(ask):
    draw = random.Random(1)
    for _ in range(25):
        ranks, grid = draw.randint(1, 500), [draw.randint(1, 40) for _ in range(6)]
        (plan,) = ask("gkv", "--plan", "--ranks", ranks, "--grid", ",".join(map(str, grid)), checked=True).records
        procs = plan["parameters"]["procs"]
        assert prod(procs) == ranks
        assert all(parts == 1 or extent >= 2 * parts for extent, parts in zip(grid[2:5], procs[1:4], strict=True))


@pytest.mark.parametrize(
    ("procs", "variant", "call", "fault"),
    [
        ("2,1,1,1,1", "blocking", "Alltoall", "flip"),
        ("2,1,1,1,1", "assistant-static", "Ialltoall", "skip"),
        ("2,1,1,1,1", "polled", "Irecv", "skip"),
        ("2,1,1,1,1", "master-dynamic", "Alltoall", "swap"),
        ("1,2,1,1,1", "blocking", "Sendrecv", "swap"),
        ("1,2,1,1,1", "assistant-static", "Irecv", "skip"),
        ("1,1,2,1,1", "simultaneous", "Isend", "flip"),
        ("1,1,1,2,1", "polled", "Isend", "nan"),
        ("1,1,1,1,2", "blocking", "Allreduce", "flip"),
        ("1,1,1,1,2", "assistant-dynamic", "Iallreduce", "skip"),
    ],
)
def test_a_wrong_transpose_halo_or_sum_fails_the_check(launch, procs, variant, call, fault):
    options = [*SMALL, "--procs", procs, "--variant", variant]
    outcome = launch("gkv", *options, ranks=2, fault=fault, fault_calls=call, expect=1)
    assert outcome.records[0]["verified"] is False
    assert "wrong result" in outcome.stderr


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--modes", "20,5"], "odd"),
        (["--grid", "32,32,8,8,8,2", "--modes", "23,11"], "would alias on FFTs of 32,32; try --modes 21,11"),
        (["--procs", "1,7,1,1,1"], "the halo in z is 2 points wide"),
        (["--procs", "1,1,1,8,1"], "the halo in mu"),
        (["--grid", "99999,99999,8,8,8,2"], "--grid"),
        (["--grid", "32,32,8"], "nx,ny,nz,nv,nmu,ns"),
        (["--fields", "3"], "must be one of 1, 2"),
        (["--assistant-cpus", "1,x"], "CPU numbers"),
    ],
)
def test_bad_input_is_named(ask, options, told):
    outcome = ask("gkv", "--plan", *options, expect=2, checked=True)
    assert told in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1


def test_a_problem_beyond_memory_is_refused(launch):
    assert "of memory" in launch("gkv", *TARGET[:4], "--variant", "blocking", expect=2).stderr


def test_the_halves_of_a_step(launch, ask):
    options = [*SMALL, "--procs", "2,2,1,1,1", "--variant", "blocking,polled"]
    outcome = launch("gkv", *options, "--only", "compute,communication", ranks=4, spy=True, checked=True)
    (plan, _) = ask("gkv", "--plan", *options).records
    for record in outcome.records:
        sends = record["parameters"]["only"] == "communication"
        seen = sum(message.bytes for message in outcome.messages if message.step == record["position"])
        assert seen == record["bytes_sent"] == sends * plan["bytes_sent"]
        assert set(record["phases"]) == ({"transpose", "halo"} if sends else {"spectral", "stencil", "update", "field"})
        assert not record["verified"]


def test_a_trace_shows_work_while_messages_fly_only_where_a_variant_overlaps(launch):
    options = [*SMALL, "--procs", "2,1,1,1,1", "--variant", "blocking,polled", "--trace", "--pipeline", 4]
    blocking, polled = (record["results"]["trace"] for record in launch("gkv", *options, ranks=2, threads=2).records)
    assert {event["thread"] for event in blocking} == {0, 1}
    flights = [event for event in polled if event["thread"] == -1]
    brackets = [event for event in polled if event["job"] == "bracket"]
    assert {event["piece"] for event in brackets} == {0, 1, 2, 3}
    assert all(any(f["begin"] <= work["begin"] and work["end"] <= f["end"] for f in flights) for work in brackets)


def test_the_progress_thread_is_pinned_or_says_that_it_cannot_be(launch):
    options = [*SMALL, "--procs", "2,1,1,1,1", "--variant", "assistant-static", "--assistant-cpus"]
    assert launch("gkv", *options, max(os.sched_getaffinity(0)), ranks=2).records[0]["verified"]
    assert "progress thread on CPU 60000" in launch("gkv", *options, 60000, ranks=2, expect=2).stderr


def test_only_polls_are_timed_as_progress(launch):
    options = [*SMALL, "--procs", "2,1,1,1,1", "--variant", "blocking,polled", "--progress", "on,off"]
    records = launch("gkv", *options, "--steps", 5, ranks=2).records
    assert ["progress" in record["phases"] for record in records] == [False, True, False, False]


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (2, 1), (2, 2)])
def test_the_progress_thread_takes_a_spare_core_or_is_flagged(launch, cores, threads):
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cpus = sorted({Path(siblings.format(cpu)).read_text(): cpu for cpu in os.sched_getaffinity(0)}.values())[:cores]
    if len(cpus) < cores:
        pytest.skip("needs two physical cores")
    each = ["taskset", "-c", ",".join(map(str, cpus))]
    bound = {"OMP_PLACES": "threads", "OMP_PROC_BIND": "close"}
    options = [*SMALL, "--variant", "polled,assistant-static"]
    records = launch("gkv", *options, threads=threads, each=each, env=bound).records
    assert [record["conditions"].count("threads-share-core") for record in records] == [0, cores == threads]
