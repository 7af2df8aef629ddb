"""How often `accept` is right, on a made-up machine whose launches are noisy and now and then disturbed."""

import random
from collections import Counter

import pytest

from gyrobench.suites.acceptance.checks import Thresholds
from gyrobench.suites.acceptance.survey import exit_status, survey

SEEDS = range(40)


def leaves(*sizes):
    numbers = iter(range(sum(sizes)))
    return {f"leaf{leaf}": [f"n{next(numbers)}" for _ in range(size)] for leaf, size in enumerate(sizes)}


def simulate(seed, switches, *, slow=None, ports=None, uplinks=None, share=1, told=True, disturbed=0.05, **thresholds):
    """A step is local work and then an all-to-all, which waits for the busiest port or uplink.

    `slow` and `ports` slow a host's step and its port, in `share` of the launches. `uplinks` gives a capacity, in
    ports; by default all of the switch's. Hosts differ by 1% and launches by 3%. A disturbed launch is slower by
    Pareto's law: by more than threefold in half of them, and by tenfold in one of twelve.
    """
    draws = random.Random(seed)
    home = {host: name for name, own in switches.items() for host in own}
    speed = {host: draws.lognormvariate(0, 0.01) for host in home}
    slow, ports, uplinks = slow or {}, ports or {}, uplinks or {}

    def step(hosts):
        count, faulty = len(hosts), hosts if draws.random() < share else []
        wire = [(1 - 1 / count) * max((ports.get(host, 1) for host in faulty), default=1)]
        for name, own in Counter(map(home.get, hosts)).items():
            wire.append(own * (1 - own / count) / uplinks.get(name, len(switches[name])))
        return (0.25 + max(wire)) * max(map(speed.get, hosts)) * max((slow.get(h, 1) for h in faulty), default=1)

    def runner(check, trials):
        for trial in trials:
            disturbance = 1.9 * draws.paretovariate(1.5) if draws.random() < disturbed else 1
            trial.times.append(step(trial.hosts) * disturbance * draws.lognormvariate(0, 0.03))
            trial.bytes_sent = 1e9 * (len(trial.hosts) - 1)

    return list(survey(Thresholds.model_validate(thresholds), list(home), switches if told else {}, runner))


def named(outcomes):
    return {(finding.kind, *finding.ends) for outcome in outcomes for finding in outcome.findings}


def unjudged(outcomes):
    return {(outcome.name, *each.ends) for outcome in outcomes for each in outcome.unjudged}


def hosts(names):
    return {("host", name) for name in names}


FOUR = leaves(4, 4, 4, 4)
NINE = [f"n{number}" for number in (0, 1, 3, 4, 7, 9, 10, 12, 15)]
ONE_CHECK = {name: {"enabled": False} for name in Thresholds().checks if name != "node-memory"}
CASES = {
    "intermittent host": (FOUR, {"slow": {"n5": 3}, "share": 0.5}, hosts(["n5"])),
    "intermittent in one check": (FOUR, {"slow": {"n5": 3}, "share": 0.5, "checks": ONE_CHECK}, hosts(["n5"])),
    "intermittent port": (FOUR, {"ports": {"n5": 3}, "share": 0.5, "told": False}, hosts(["n5"])),
    "intermittent one of two": (leaves(2), {"slow": {"n1": 3}, "share": 0.5}, hosts(["n1"])),
    "nine slow hosts": (FOUR, {"slow": dict.fromkeys(NINE, 1.3)}, hosts(NINE)),
    "nine slow ports": (FOUR, {"ports": dict.fromkeys(NINE, 2), "told": False}, hosts(NINE)),
    "beside a small switch": (leaves(8, 8, 8, 8, 1), {"uplinks": {"leaf2": 2}}, {("switch", "leaf2")}),
    "the small switch itself": (leaves(8, 8, 8, 8, 3), {"uplinks": {"leaf4": 0.5}}, {("switch", "leaf4")}),
    "two switches": (leaves(8, 8), {"uplinks": {"leaf1": 0.6}}, {("link", "leaf0", "leaf1")}),
    "no topology": (FOUR, {"uplinks": {"leaf2": 0.4}, "told": False}, {("uplink", *FOUR["leaf2"])}),
    "no topology, 128 hosts": (
        leaves(*[16] * 8),
        {"uplinks": {"leaf2": 0.4}, "ports": {"n99": 2}, "told": False},
        {("uplink", *leaves(*[16] * 8)["leaf2"]), ("host", "n99")},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_faulty_part_is_named_and_no_healthy_host(case):
    switches, fault, expected = CASES[case]
    found = [named(simulate(seed, switches, **fault)) for seed in SEEDS]
    assert found.count(expected) >= 0.95 * len(SEEDS)
    assert not [part for parts in found for part in parts - expected if part[0] == "host"]


@pytest.mark.parametrize(
    ("switches", "fault", "expected"),
    [
        (leaves(2), {"ports": {"n1": 10}}, ("pair", "n0", "n1")),
        (leaves(8, 8), {"uplinks": {"leaf1": 1.2}}, ("uplink", "leaf0", "leaf1")),
        (leaves(16, 2, 2), {"uplinks": {"leaf0": 4}}, ("uplink", "leaf0")),
        (leaves(*[16] * 4), {"uplinks": {"leaf1": 2}, "told": False}, ("machine-transpose", "all hosts")),
        (FOUR, {"slow": {f"n{number}": 1.3 for number in range(15)}}, ("node-memory",)),
    ],
)
def test_what_the_times_cannot_settle_is_unjudged(switches, fault, expected):
    runs = [simulate(seed, switches, **fault) for seed in SEEDS]
    assert sum(expected in unjudged(run) and exit_status(run) == 3 for run in runs) >= 0.95 * len(SEEDS)
    assert not [part for run in runs for part in named(run) if part[0] == "host"]


def test_a_tenfold_slower_link_between_two_switches_never_passes():
    for seed in SEEDS:
        run = simulate(seed, leaves(4, 4), uplinks={"leaf1": 0.4})
        assert {("link", "leaf0", "leaf1"), ("uplink", "leaf0", "leaf1")} & (named(run) | unjudged(run))
        assert {part[0] for part in named(run)} <= {"link"}


def test_a_machine_too_noisy_to_judge_does_not_pass():
    assert ("node-memory",) in unjudged(simulate(0, leaves(*[16] * 4), disturbed=0.4))


def test_thresholds_judge_two_hosts():
    thresholds = {name: {"most_seconds": 1.5} for name in ("pair", "switch", "machine-transpose", "machine-shift")}
    assert exit_status(simulate(0, leaves(2), checks=thresholds)) == 0
    assert ("link", "n0", "n1") in named(simulate(0, leaves(2), ports={"n1": 10}, checks=thresholds))


@pytest.mark.parametrize(
    ("switches", "told"), [(FOUR, True), (FOUR, False), (leaves(8, 8, 7, 2), True), (leaves(8, 8), True)]
)
def test_a_healthy_machine_passes(switches, told):
    assert [exit_status(simulate(seed, switches, told=told)) for seed in SEEDS].count(0) >= 0.95 * len(SEEDS)


def test_a_thousand_healthy_hosts_seldom_raise_an_alarm():
    statuses = [exit_status(simulate(seed, leaves(*[32] * 31, 8), told=seed % 2)) for seed in range(20)]
    assert statuses.count(0) >= 19
