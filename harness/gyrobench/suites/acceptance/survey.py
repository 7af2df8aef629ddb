"""Takes a machine through the stages, from single nodes to the whole, and gathers the findings."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf, isfinite
from statistics import median

from gyrobench.base.units import counted, format_seconds, some
from gyrobench.suites.acceptance.checks import STAGES, Check, Thresholds
from gyrobench.suites.acceptance.outliers import parts_at_fault
from gyrobench.suites.acceptance.peers import Peers, Run
from gyrobench.suites.acceptance.trials import Switches, Trial, cabled, pools_of, trials_of

_KINDS = {"node": "host", "pair": "host", "switch": "switch", "uplink": "switch", "machine": "machine"}
_NOISY = 0.25  # with this share of slow launches everywhere, a fault that comes and goes is lost among them
_LEAST_ALLOWANCE = 2  # two hosts only roughly imply the time of many
_BEYOND_TAPER = 4  # half of two switches' bytes cross between them, so this takes uplinks tapered by 8 to 1
_THRESHOLD = "set most_seconds or least_gb_per_second"

# Adds one launch to each trial of the check of that name.
Runner = Callable[[str, Sequence[Trial]], None]


@dataclass(frozen=True)
class Finding:
    kind: str  # host, link, switch, machine, or the uplink that its ends share
    ends: tuple[str, ...]
    reason: str

    @property
    def name(self) -> str:
        return f"shared by {some(self.ends, 8, ', ')}" if self.kind == "uplink" else " – ".join(self.ends)


@dataclass(frozen=True)
class Unjudged:
    ends: tuple[str, ...]  # none, for the check as a whole
    reason: str
    remedy: str


@dataclass
class Outcome:
    """Of one check."""

    name: str
    check: Check
    trials: list[Trial] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)

    def blame(self, ends: tuple[str, ...], reason: str) -> None:
        self.findings.append(Finding("link" if len(ends) == 2 else _KINDS[self.check.stage], ends, reason))

    def explains(self, trial: Trial) -> bool:
        """Whether one end of a pair is named, or an uplink between them."""
        parts = (finding.ends for finding in self.findings if finding.kind != "link")
        return len(trial.ends) == 2 and any((trial.ends[0] in part) != (trial.ends[1] in part) for part in parts)


def ordered_checks(thresholds: Thresholds) -> dict[str, Check]:
    enabled = [(name, check) for name, check in thresholds.checks.items() if check.enabled]
    return dict(sorted(enabled, key=lambda pair: STAGES.index(pair[1].stage)))


def survey(thresholds: Thresholds, hosts: Sequence[str], switches: Switches, runner: Runner) -> Iterator[Outcome]:
    dead: set[str] = set()
    named: set[str] = set()
    for name, check in ordered_checks(thresholds).items():
        # Nothing else must be blamed for a host's fault. Whatever works at all is part of the whole machine.
        left_out = {"node": set(), "machine": dead}.get(check.stage, named)
        taking_part = [host for host in hosts if host not in left_out]
        outcome = _examine(Outcome(name, check), taking_part, switches, thresholds, partial(runner, name))
        named |= {finding.ends[0] for finding in outcome.findings if finding.kind == "host"}
        dead |= {trial.hosts[0] for trial in outcome.trials if check.stage == "node" and min(trial.times) == inf}
        yield outcome


def exit_status(outcomes: Sequence[Outcome]) -> int:
    if any(outcome.findings for outcome in outcomes):
        return 1
    return 3 if any(outcome.unjudged for outcome in outcomes) else 0


def _examine(outcome: Outcome, hosts: Sequence[str], switches: Switches, thresholds: Thresholds, run: Run) -> Outcome:
    check = outcome.check
    trials = trials_of(check.stage, hosts, switches, thresholds.partners)
    for _ in range(thresholds.launches):
        run(trials)
    by_size = defaultdict(list)
    for trial in trials:
        by_size[len(trial.hosts)].append(trial)
    for alike in by_size.values():
        working = any(min(trial.times) < inf for trial in alike)
        if working and len(alike) > 1:
            peers = Peers(alike, check.tolerance, thresholds, run)
            ends = list(dict.fromkeys(end for trial in alike for end in trial.ends))
            pools = {"pair": pools_of(hosts, switches), "uplink": [ends]}.get(check.stage, [])
            _judge_by_peers(outcome, peers, pools)
            alike = peers.trials
        elif working and not check.has_threshold:
            _judge_alone(outcome, alike[0], hosts, thresholds.launches, run)
        outcome.trials += alike
    for trial in outcome.trials:
        if not outcome.explains(trial):
            for reason in _breaches(trial, check):
                outcome.blame(trial.ends, reason)
    if check.stage == "uplink" and trials:
        outcome.unjudged += _lightly_loaded(cabled(hosts, switches), trials)
    outcome.findings = list(dict.fromkeys(outcome.findings))
    return outcome


def _judge_by_peers(outcome: Outcome, peers: Peers, pools: Sequence[Sequence[str]]) -> None:
    for pool in pools:
        for part, trials in parts_at_fault(peers, pool).items():
            if len(part) == 1:
                outcome.blame(part, _slowness(trials, peers))
            else:
                reason = f"fast among themselves, but with the rest {_slowness(trials, peers)}"
                outcome.findings.append(Finding("uplink", part, reason))
    for trial in peers.trials:
        if peers.sound(trial) or outcome.explains(trial):
            continue
        if peers.slow(trial):
            outcome.blame(trial.ends, _slowness([trial], peers))
        else:
            reason = f"{_slowness([trial], peers)}, which may be chance"
            outcome.unjudged.append(Unjudged(trial.ends, reason, "raise retests"))
    if peers.background > _NOISY:
        reason = f"{peers.background:.0%} of the launches of its sound trials were slow"
        outcome.unjudged.append(Unjudged((), reason, "test a quiet machine, or raise tolerance"))
    if peers.fast_few and not outcome.check.has_threshold:
        few = some([trial.name for trial in peers.fast_few], 8, ", ")
        outcome.unjudged.append(Unjudged((), f"all may be slow, since a few are much faster: {few}", _THRESHOLD))


def _judge_alone(outcome: Outcome, trial: Trial, hosts: Sequence[str], launches: int, run: Run) -> None:
    """Every host does the same work at any size, so the step should grow only with the bytes that a host sends."""
    pair = trial.hosts[:2] if len(trial.hosts) > 2 else tuple(host for host in hosts if host not in trial.hosts)[-2:]
    two = Trial(pair, pair)
    if len(pair) == 2:
        for _ in range(launches):
            run([two])
    if two.faults:
        outcome.blame(trial.ends, f"on {two.name} alone, {_failure([two])}")
    elif not two.times:
        outcome.unjudged.append(Unjudged(trial.ends, "it has no peers", f"test more hosts, or {_THRESHOLD}"))
    elif not trial.faults:
        growth = trial.bytes_sent / len(trial.hosts) / (two.bytes_sent / 2) if two.bytes_sent else 1
        trial.implied = two.seconds * max(1, growth)
        reason = f"{trial.seconds / trial.implied:.2f} times as slow as {two.name} alone imply"
        if outcome.check.stage == "uplink" and min(trial.times) > _BEYOND_TAPER * trial.implied:
            outcome.blame(trial.ends, reason)
        elif trial.seconds > max(_LEAST_ALLOWANCE, 1 + outcome.check.tolerance / 100) * trial.implied:
            outcome.unjudged.append(Unjudged(trial.ends, f"{reason}, by a fault or by design", _THRESHOLD))


def _lightly_loaded(switches: Switches, trials: Sequence[Trial]) -> Iterator[Unjudged]:
    for name, own in switches.items():
        used = max(len(trial.hosts) // 2 for trial in trials if name in trial.ends)
        if 2 * used < len(own):
            reason = f"only {used} of its {len(own)} hosts loaded its uplink"
            yield Unjudged((name,), reason, "test it with another switch of its size")


def _slowness(trials: Sequence[Trial], peers: Peers) -> str:
    times = [time for trial in trials for time in trial.times]
    slow = [time for time in times if peers.bar < time < inf]
    if not slow:
        return _failure(trials)
    return (
        f"{median(slow) / peers.usual:.2f} times as slow as its peers in {len(slow)} of "
        f"{counted(len(times), 'launch')}: {format_seconds(median(slow))} a step, against {format_seconds(peers.usual)}"
    )


def _failure(trials: Sequence[Trial]) -> str:
    faults = [fault for trial in trials for fault in trial.faults]
    return f"{len(faults)} of {counted(sum(len(trial.times) for trial in trials), 'launch')} failed: {faults[0]}"


def _breaches(trial: Trial, check: Check) -> Iterator[str]:
    if trial.faults:
        yield _failure([trial])
    if not isfinite(trial.seconds):
        return
    if check.most_seconds and trial.seconds > check.most_seconds:
        yield f"{format_seconds(trial.seconds)} a step, and most_seconds allows {format_seconds(check.most_seconds)}"
    rate = trial.bytes_sent / trial.seconds / 1e9
    if check.least_gb_per_second and rate < check.least_gb_per_second:
        yield f"{rate:.3g} GB/s, and least_gb_per_second asks for {check.least_gb_per_second:g}"
