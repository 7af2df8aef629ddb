"""From records to verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from gyrobench.base.units import counted
from gyrobench.stats.estimates import FEWEST_LAUNCHES, Estimate
from gyrobench.suites.claims import experiments_of
from gyrobench.suites.claims._claim import LEEWAY, Claim, Needs, Paper, Place, Rule, Unit
from gyrobench.suites.claims._evidence import Evidence, Missing, NotRun, Reading

# Under these, a time says more of the makeshift than of the method.
_MAKESHIFTS = {
    "oversubscribed": "the cores were oversubscribed",
    "threads-share-core": "threads shared a core",
    "emulated-atomics": "the atomic addition was emulated",
}


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold here"
    OPEN = "not comparable at this scale"


@dataclass(frozen=True)
class Observation:
    evidence: Evidence
    reading: Reading

    @property
    def conditions(self) -> list[str]:
        return sorted({condition for point in self.reading.points for condition in point.conditions})

    @property
    def place(self) -> Place:
        """The records say, whatever the experiment was meant for."""
        if not self.reading.points:
            return Place.PLAN
        if "simulated" in self.conditions:
            return Place.SIMULATED
        return Place.EMULATED if "emulated-nodes" in self.conditions else Place.REAL

    @property
    def ranks(self) -> int:
        return max((each.point.ranks for each in self.reading.points), default=self.evidence.experiment.study.ranks[-1])

    @property
    def threads(self) -> int:
        return max((each.point.threads for each in self.reading.points), default=1)

    @property
    def nodes(self) -> int:
        return max((record.get("nodes") or 1 for each in self.reading.points for record in each.records), default=1)

    @property
    def where(self) -> str:
        threads = f" of {self.threads} threads" if self.threads > 1 else ""
        crowded = ", oversubscribed" if "oversubscribed" in self.conditions else ""
        return f"{self.place}, {self.ranks:,} rank{'s' if self.ranks > 1 else ''}{threads}{crowded}"

    def obstacles(self, needs: Needs) -> list[str]:
        """Why it cannot decide a claim."""
        return [*self._shortfalls(needs), *(_MAKESHIFTS[name] for name in self.conditions if name in _MAKESHIFTS)]

    def _shortfalls(self, needs: Needs) -> Iterator[str]:
        if self.place not in needs.places:
            yield "a simulation times only messages" if self.place is Place.SIMULATED else f"it ran on {self.place}"
        if self.ranks < needs.ranks:
            yield f"it had {self.ranks:,} of the {needs.ranks:,} ranks needed"
        if self.threads < needs.threads:
            yield f"it had {self.threads} of the {needs.threads} threads a rank needed"
        if needs.network and self.nodes == 1:
            yield "it crossed no network"
        if any(lost.timeout for point in self.reading.points for lost in point.lost):
            yield "its timeout cut slow launches off, so the rest may flatter"
        if self.reading.doubt:
            yield self.reading.doubt


@dataclass(frozen=True)
class Finding:
    claim: Claim
    verdict: Verdict
    reason: str
    observations: Sequence[Observation]  # the one that the verdict rests on comes first
    gaps: Sequence[str]  # why an experiment that was run gave no figure

    @property
    def settled(self) -> bool:
        """Whether no other machine is called for: there is a verdict, and it rests on no stand-in."""
        return self.verdict is not Verdict.OPEN and self.observations[0].place in (Place.REAL, Place.PLAN)


@dataclass(frozen=True)
class Judged:
    paper: Paper
    findings: Sequence[Finding]
    evidence: Sequence[Evidence]


def judge(paper: Paper, folder: Path) -> Judged:
    kept = {experiment: Evidence(experiment, folder) for experiment in experiments_of([paper])}
    findings = [_finding(claim, [kept[each] for each in claim.experiments]) for claim in paper.claims]
    return Judged(paper, findings, list(kept.values()))


def _finding(claim: Claim, kept: Sequence[Evidence]) -> Finding:
    """The first observation that can decide does, even where it is too noisy to: no stand-in overrules a cluster."""
    observations, gaps = [], []
    for evidence in kept:
        try:
            observations.append(Observation(evidence, claim.read(evidence)))
        except NotRun:
            continue
        except Missing as reason:
            gaps.append(f"{evidence.experiment.name}: {reason}")
    observations.sort(key=lambda each: bool(each.obstacles(claim.needs)))
    if not observations:
        return Finding(claim, Verdict.OPEN, "nothing was measured for it", [], gaps)
    if obstacles := observations[0].obstacles(claim.needs):
        return Finding(claim, Verdict.OPEN, "; ".join(obstacles), observations, gaps)
    return Finding(claim, *weigh(observations[0].reading.value, claim.rule), observations, gaps)


def weigh(value: Estimate, rule: Rule) -> tuple[Verdict, str]:
    if not value.conclusive:
        wanted, found = (counted(count, value.noun) for count in (FEWEST_LAUNCHES, value.count))
        return Verdict.OPEN, f"an interval takes {wanted}, and it has {found}"
    ours = "our figure" if value.count == 1 else "our whole interval"
    if rule.low <= value.low and value.high <= rule.high:
        return Verdict.HOLDS, f"{ours} is {rule}" + _excess(value, rule)
    if value.high < rule.low:
        return Verdict.FAILS, f"{ours} is below {rule.unit.spell(rule.low)}"
    if value.low > rule.high:
        return Verdict.FAILS, f"{ours} is above {rule.unit.spell(rule.high)}"
    threshold = rule.low if value.low < rule.low else rule.high
    return (
        Verdict.OPEN,
        f"our interval spans {rule.unit.spell(threshold)}, so it decides nothing; --launches may narrow it",
    )


def _excess(value: Estimate, rule: Rule) -> str:
    """A larger gain bears the finding out, but not the figure."""
    nothing = 1 if rule.unit is Unit.RATIO else 0
    larger = rule.published and value.low - nothing > (1 + LEEWAY) * (max(rule.published) - nothing)
    return ", though the effect is over a quarter larger than published" if larger else ""
