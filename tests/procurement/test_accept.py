import json
import math
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from conftest import BUILD, ROOT
from gyrobench.base.errors import InputError
from gyrobench.report.findings import publish_findings
from gyrobench.suites.acceptance.checks import Thresholds, load_thresholds
from gyrobench.suites.acceptance.hosts import on_hosts
from gyrobench.suites.acceptance.report import as_json, sections
from gyrobench.suites.acceptance.survey import survey
from gyrobench.suites.acceptance.trials import apart, pairs, trials_of

pytest_plugins = ["testbed.fixture"]

HOSTS = [f"n{number}" for number in range(16)]
SWITCHES = {f"leaf{number}": HOSTS[4 * number : 4 * number + 4] for number in range(4)}


def pretend(slowdown, hosts=HOSTS, switches=SWITCHES, seed=0, noise=0.03, **thresholds):
    """Surveys a made-up machine, on which a launch takes `slowdown(check, hosts)` times as long as it should."""
    draws = random.Random(seed)

    def runner(check, trials):
        for trial in trials:
            disturbance = 3 if draws.random() < 0.05 else 1
            trial.times.append(0.01 * slowdown(check, set(trial.hosts)) * disturbance * draws.lognormvariate(0, noise))
            trial.bytes_sent = 1e7
            trial.faults += ["it crashed"] * math.isinf(trial.times[-1])

    return list(survey(Thresholds.model_validate(thresholds), hosts, switches, runner))


def named(outcomes):
    return {(finding.kind, *finding.ends) for outcome in outcomes for finding in outcome.findings}


def crosses(hosts, group):
    return hosts & set(group) and hosts - set(group)


FAULTS = {
    "none": (lambda check, hosts: 1, set()),
    "slow memory": (lambda check, hosts: 1.3 if "n5" in hosts else 1, {("host", "n5")}),
    "slow port": (lambda check, hosts: 2 if crosses(hosts, ["n5"]) else 1, {("host", "n5")}),
    "two ports": (
        lambda _, hosts: 2 if len(hosts) > 1 and hosts & {"n5", "n6"} else 1,
        {("host", "n5"), ("host", "n6")},
    ),
    "one path": (lambda check, hosts: 2 if hosts == {"n1", "n2"} else 1, {("link", "n1", "n2")}),
    "slow switch": (lambda check, hosts: 2 if hosts == set(SWITCHES["leaf1"]) else 1, {("switch", "leaf1")}),
    "slow uplink": (lambda check, hosts: 2 if crosses(hosts, SWITCHES["leaf2"]) else 1, {("switch", "leaf2")}),
    "dead host": (lambda check, hosts: math.inf if "n9" in hosts else 1, {("host", "n9")}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_exactly_the_faulty_part_is_named(fault):
    slowdown, expected = FAULTS[fault]
    assert sum(named(pretend(slowdown, seed=seed)) == expected for seed in range(50)) >= 49


def test_a_large_noisy_machine_raises_no_alarm():
    assert named(pretend(lambda *_: 1, [f"n{number}" for number in range(1000)], {}, noise=0.05)) == set()


@pytest.mark.parametrize("first", [1, 3, 6])
def test_a_machine_that_slows_as_a_whole_blames_no_host(first):
    launches = Counter()

    def slowdown(check, hosts):
        launches[check] += 1
        return 2 if launches[check] % 16 == 0 or launches[check] > 16 * first else 1  # the last host, and then all

    assert named(pretend(slowdown, launches=first)) == set()


def test_thresholds_catch_what_is_slow_everywhere():
    thresholds = {"machine-shift": {"most_seconds": 0.015}, "Node_Memory": {"least_gb_per_second": 0.75}}
    assert named(pretend(lambda *_: 1, HOSTS[:2], {}, checks=thresholds)) == set()
    expected = {("machine", "all hosts"), ("host", "n0"), ("host", "n1")}
    assert named(pretend(lambda *_: 2, HOSTS[:2], {}, checks=thresholds)) == expected


def test_one_failed_launch_is_reported():
    times = iter([math.inf])
    assert named(pretend(lambda check, hosts: next(times, 1) if hosts == {"n3"} else 1)) == {("host", "n3")}


def test_the_report_names_it_with_a_picture_and_says_what_had_no_peers(tmp_path):
    off = {name: {"enabled": False} for name in ("node-memory", "node-compute", "machine-shift")}
    outcomes = pretend(FAULTS["slow port"][0], switches={}, checks=off)
    publish_findings("accept", "", list(sections(outcomes, HOSTS)), as_json(outcomes, HOSTS), tmp_path)
    page = (tmp_path / "accept.html").read_text()
    assert "Not accepted: host n5." in page and "two hosts imply (with the ratio): machine-transpose on all" in page
    assert (tmp_path / "figures/pair.png").read_bytes().startswith(b"\x89PNG")


def test_the_report_says_what_was_not_judged_and_what_would_let_it_be(tmp_path):
    outcomes = pretend(lambda *_: 1, HOSTS[:2], {})
    publish_findings("accept", "", list(sections(outcomes, HOSTS[:2])), as_json(outcomes, HOSTS[:2]), tmp_path)
    assert "Not judged: pair, machine-transpose, machine-shift." in (tmp_path / "accept.html").read_text()
    first = json.loads((tmp_path / "accept.json").read_text())["unjudged"][0]
    assert (first["check"], first["ends"], "least_gb_per_second" in first["remedy"]) == ("pair", ["n0", "n1"], True)


def test_the_report_names_a_shared_uplink_by_its_hosts(tmp_path):
    outcomes = pretend(FAULTS["slow uplink"][0], switches={})
    publish_findings("accept", "", list(sections(outcomes, HOSTS)), as_json(outcomes, HOSTS), tmp_path)
    assert "Not accepted: uplink shared by n8, n9, n10, n11." in (tmp_path / "accept.html").read_text()


@pytest.mark.parametrize("count", range(1, 24))
def test_pairs_are_distinct_and_give_every_host_partners(count):
    names = [str(number) for number in range(count)]
    assert len(set(map(frozenset, pairs(names, 99)))) == len(list(pairs(names, 99))) == math.comb(count, 2)
    partners = Counter(name for pair in pairs(names, 3) for name in pair)
    assert all(min(2, count - 1) <= partners[name] <= 3 for name in names)
    for batch in apart(trials_of("pair", names, {}, 3)):
        assert max(Counter(host for trial in batch for host in trial.hosts).values()) == 1


@pytest.mark.parametrize(
    ("name", "words", "expected"),
    [
        ("openmpi", "mpirun --hostfile all --mca a b", "mpirun --mca a b --host a:4,b:4"),
        ("mpich", "mpiexec -f all", "mpiexec -hosts a,b"),
        ("srun", "srun --nodelist=all --mpi=pmix", "srun --mpi=pmix --nodelist a,b"),
    ],
)
def test_a_launcher_is_held_to_its_hosts(name, words, expected):
    assert on_hosts(SimpleNamespace(name=name, words=words.split()), ["a", "b"], 4) == expected.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[checks.pairs]\ntolerance = 5", "did you mean 'pair'"),
        ("[checks.pair]\nmost_second = 5", "did you mean 'most_seconds'"),
        ("[checks.pair]\ntolerance = '5%'", "checks.pair.tolerance"),
        ("[checks.pair]\noptions = { only = 'communication' }", "the whole of its step"),
        ("# nothing", "it sets nothing"),
        ("[[checks]]\nstage = 'node'", "[checks.pair]"),
        ("[checks.mine]\nstage = 'node'", "'checks.mine.program' is missing"),
    ],
)
def test_a_bad_thresholds_file_is_refused_with_its_cause(tmp_path, text, words):
    (tmp_path / "thresholds.toml").write_text(text)
    with pytest.raises(InputError) as refusal:
        load_thresholds(tmp_path / "thresholds.toml")
    assert words in str(refusal.value)


def test_a_dry_run_plans_every_shipped_check_from_a_topology(gyrobench, monkeypatch):
    monkeypatch.setenv("GYROBENCH_BUILD", str(BUILD))
    Path("topology.conf").write_text("SwitchName=a Nodes=n[01-04]\nSwitchName=b Nodes=n[05-09]\n")
    Path("machine.toml").write_text("cores_per_node = 48")
    words = ["accept", "--dry-run", "--machine", "machine.toml", "--topology", "topology.conf", "--hosts"]
    rows = {line.split()[0]: line.split()[-2:] for line in gyrobench(*words, "n[01-08]").out.splitlines()}
    expected = {"node-compute": (48, 48), "pair": (96, 72), "switch": (192, 12), "uplink": (384, 6)}
    assert {name: tuple(map(int, rows[name])) for name in expected} == expected
    assert "puts n10 on no switch" in gyrobench(*words, "n[01-10]").err
    Path("thresholds.toml").write_text("[checks.uplink]\nleast_gb_per_second = 100")
    unchecked = gyrobench(*words[:4], "--thresholds", "thresholds.toml", "--hosts", "n[01-08]")
    assert "uplink has a threshold, but cannot run without --topology" in unchecked.err
    assert "listed twice" in gyrobench(*words, "n01,n01").err


def test_a_host_outside_the_job_is_refused_and_not_blamed(gyrobench, monkeypatch):
    Path("nodes").write_text("a.site\nb.site\n")
    for name, value in {"GYROBENCH_BUILD": str(BUILD), "PBS_JOBID": "1", "PBS_NODEFILE": "nodes"}.items():
        monkeypatch.setenv(name, value)
    Path("machine.toml").write_text(
        "scheduler = 'pbs'\nlauncher = 'pals'\ncommand = 'false'\nnodes = 4\ncores_per_node = 1"
    )
    outcome = gyrobench("accept", "--hosts", "a,b,c", "--machine", "machine.toml")
    assert (outcome.status, "c is not among this job's 2 hosts" in outcome.err) == (2, True)


def only(check, keys):
    others = (name for name in Thresholds().checks if name != check)
    return "launches = 1\n" + keys + "".join(f"\n[checks.{name}]\nenabled = false" for name in others)


def test_a_launcher_that_ignores_its_hosts_is_refused(gyrobench, monkeypatch):
    """This one starts a single rank on this computer, whatever it is asked."""
    monkeypatch.setenv("GYROBENCH_BUILD", str(BUILD))
    Path("launcher").write_text('#!/bin/sh\n[ "$1" = --version ] && exec echo HYDRA\nshift 8\nexec "$@"\n')
    Path("launcher").chmod(0o755)
    Path("machine.toml").write_text("command = ['./launcher']\ncores_per_node = 1")
    Path("thresholds.toml").write_text(only("node-memory", "[checks.node-memory]\noptions = { grid = [8, 8] }"))
    outcome = gyrobench("accept", "--hosts", "a,b", "--machine", "machine.toml", "--thresholds", "thresholds.toml")
    assert (outcome.status, "ran on" in outcome.err) == (2, True), outcome


@pytest.mark.parametrize("throttled", [2, None])
def test_on_four_namespace_hosts_only_a_throttled_one_is_named(make_cluster, tmp_path, throttled):
    """The hosts share this computer's cores, so they get a wider tolerance than a cluster's."""
    if "(Open MPI) 4." not in subprocess.run(["mpirun", "--version"], capture_output=True, text=True).stdout:
        pytest.skip("the test bed knows only Open MPI 4's launcher")
    cluster = make_cluster(4, megabits=[8 if number == throttled else 100 for number in range(4)])
    names = [host.name for host in cluster.hosts]
    (tmp_path / "machine.toml").write_text(
        "cores_per_node = 1\nbind = false\n[environment]\nOMPI_MCA_mpi_yield_when_idle = 1"
    )
    pair = "retests = 4\n[checks.pair]\ntolerance = 100\noptions = { grid = [128, 128], steps = 3, warmup = 1 }"
    (tmp_path / "thresholds.toml").write_text(only("pair", pair))
    words = ["--hosts", ",".join(names), "--machine", tmp_path / "machine.toml", "--out", tmp_path / "out"]
    variables = {"GYROBENCH_BUILD": str(BUILD), "PYTHONPATH": f"{ROOT}/harness:{ROOT}/mapping"}
    command = [sys.executable, "-m", "gyrobench", "accept", *words, "--thresholds", tmp_path / "thresholds.toml"]
    done = cluster.run(0, command, cluster.open_mpi_environment() | variables, timeout=600, check=False)
    assert done.returncode == (throttled is not None), done.stdout + done.stderr
    verdict = json.loads((tmp_path / "out/accept.json").read_text())
    assert len(verdict["checks"]["pair"]["trials"]) == 6
    assert [(f["kind"], f["ends"]) for f in verdict["findings"]] == ([("host", [names[2]])] if throttled else [])
