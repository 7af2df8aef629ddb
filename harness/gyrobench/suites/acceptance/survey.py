"""Takes a machine through the stages, from single nodes to the whole, and gathers the findings."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, isfinite

from gyrobench.base.units import counted, format_seconds
from gyrobench.suites.acceptance.checks import STAGES, Check, Thresholds
from gyrobench.suites.acceptance.outliers import Outlier, find_outliers
from gyrobench.suites.acceptance.trials import Switches, Trial, trials_of

_KINDS = {"node": "host", "pair": "host", "switch": "switch", "uplink": "switch", "machine": "machine"}

# Adds one launch to each trial of the check of that name.
Runner = Callable[[str, Sequence[Trial]], None]


@dataclass(frozen=True)
class Finding:
    kind: str  # host, link, switch or machine
    ends: tuple[str, ...]
    reason: str

    @property
    def name(self) -> str:
        return " – ".join(self.ends)


@dataclass(frozen=True)
class Outcome:
    """Of one check."""

    name: str
    check: Check
    trials: list[Trial]
    findings: list[Finding]
    alone: list[Trial]  # these had no peer to be compared with

    @property
    def unjudged(self) -> list[Trial]:
        return [] if self.check.has_threshold else self.alone


def ordered_checks(thresholds: Thresholds) -> dict[str, Check]:
    enabled = [(name, check) for name, check in thresholds.checks.items() if check.enabled]
    return dict(sorted(enabled, key=lambda pair: STAGES.index(pair[1].stage)))


def survey(thresholds: Thresholds, hosts: Sequence[str], switches: Switches, runner: Runner) -> Iterator[Outcome]:
    dead: set[str] = set()
    named: set[str] = set()
    for name, check in ordered_checks(thresholds).items():
        # A switch must not be blamed for a host's fault. Whatever works at all is part of the whole machine.
        left_out = {"node": set(), "switch": named, "uplink": named}.get(check.stage, dead)
        trials = trials_of(check.stage, [h for h in hosts if h not in left_out], switches, thresholds.partners)
        outcome = _examine(name, check, trials, thresholds, partial(runner, name), named)
        named |= {finding.ends[0] for finding in outcome.findings if finding.kind == "host"}
        dead |= {trial.hosts[0] for trial in trials if check.stage == "node" and min(trial.times) == inf}
        yield outcome


def _examine(
    name: str,
    check: Check,
    trials: list[Trial],
    thresholds: Thresholds,
    run: Callable[[Sequence[Trial]], None],
    named: set[str],
) -> Outcome:
    def finding(ends: tuple[str, ...], reason: str) -> Finding:
        return Finding("link" if len(ends) == 2 else _KINDS[check.stage], ends, reason)

    for _ in range(thresholds.launches):
        run(trials)
    by_size = defaultdict(list)
    for trial in trials:
        by_size[len(trial.hosts)].append(trial)
    findings = [
        finding(outlier.ends, _slowness(outlier, peers))
        for peers in by_size.values()
        for outlier in find_outliers(peers, check.tolerance / 100, thresholds.retests, run)
    ]
    culprits = {each.ends[0] for each in findings if len(each.ends) == 1}
    for trial in trials:
        if len(trial.ends) == 1 or culprits.isdisjoint(trial.ends):
            findings += [finding(trial.ends, reason) for reason in _breaches(trial, check)]
    # An earlier check has explained the links of the hosts that it named.
    findings = [each for each in findings if each.kind != "link" or named.isdisjoint(each.ends)]
    alone = [peers[0] for peers in by_size.values() if len(peers) == 1]
    return Outcome(name, check, trials, list(dict.fromkeys(findings)), alone)


def _slowness(outlier: Outlier, trials: Sequence[Trial]) -> str:
    if not isfinite(outlier.best):
        return _failure([trial for trial in trials if set(outlier.ends) <= set(trial.ends)])
    return (
        f"{outlier.best / outlier.usual:.2f} times as slow as its peers: {format_seconds(outlier.best)} a step "
        f"at best in {counted(outlier.launches, 'launch')}, against {format_seconds(outlier.usual)}"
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
