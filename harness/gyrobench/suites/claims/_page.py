"""The claims page, and its table for the terminal and for a spreadsheet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gyrobench.data.results import Results
from gyrobench.report.blocks import Block, Paragraph, Plot, Section, Table
from gyrobench.report.page import Chapter, write_page
from gyrobench.report.summary import problems_table
from gyrobench.report.tables import BUILD, values_of, write_csv
from gyrobench.stats.estimates import FEWEST_LAUNCHES
from gyrobench.suites.claims._claim import ALIKE, Claim, Place
from gyrobench.suites.claims._evidence import Missing
from gyrobench.suites.claims._experiment import Site
from gyrobench.suites.claims._overview import draw_overview
from gyrobench.suites.claims._verdicts import Finding, Judged, Observation, Verdict

HEADER = ["Claim", "Published", "Threshold", "Ours", "Verdict"]
_FACTS = {title: key for title, key in BUILD.items() if key != "flags"}
_COLUMNS = ["paper", "claim", "title", "published", "published_conditions", "quantity", "limit", "verdict", "reason"]
_COLUMNS += ["deciding_machine", "deciding_command"]
_OUR_COLUMNS = ["folder", "place", "ranks", "threads", "median", "low", "high", "coverage", "launches", "conditions"]
_OUR_COLUMNS += ["basis", "obstacles"]
_RULES = (
    "A measurement decides a claim only if it has the ranks, the threads and the network that the claim needs. It "
    "decides nothing if cores were oversubscribed or shared, or atomics emulated. Other figures are shown, and weigh "
    "nothing.",
    "A simulation times messages alone, on a model. It decides only claims about messages alone, and only for that "
    "model. A run on real nodes takes its place.",
    "A gain holds if ours is at least three quarters of the published one, and a cost if ours is at most five "
    "quarters of it. Of a ratio, the gain is the part above 1. Where a paper has only words, the threshold is ours: "
    f"times within {ALIKE:.0%} are alike, and a trend is followed if within a quarter.",
    "Our figure is worked out for each round of launches. We give its median, and in brackets an interval of at least "
    f"95% between order statistics, which takes {FEWEST_LAUNCHES} launches. A claim holds if the whole interval meets "
    "the threshold, and does not hold here if none of it does. An interval that spans the threshold decides nothing.",
    "The programs are skeletons, on today's hardware. That a claim does not hold here does not make the paper wrong.",
)
_UNSOUND = "Some points were wrong or failed. No figure rests on them."
_OVERVIEW = "Ours against the published figures. A hollow marker cannot decide its claim."


def tally(judged: Sequence[Judged]) -> str:
    findings = [finding for each in judged for finding in each.findings]
    parts = []
    for verdict in Verdict:
        if own := [finding for finding in findings if finding.verdict is verdict]:
            places = Counter(each.observations[0].place for each in own if verdict is not Verdict.OPEN)
            split = ", ".join(f"{place}: {places[place]}" for place in Place if places[place])
            parts.append(f"{verdict.capitalize()}: {len(own)}" + (f" ({split})." if split else "."))
    return " ".join(parts)


def rows(judged: Sequence[Judged], *, titles: bool = False) -> list[list[str]]:
    return [_row(finding, titles) for each in judged for finding in each.findings]


def _row(finding: Finding, titled: bool) -> list[str]:
    claim, seen = finding.claim, finding.observations
    ours = f"{_ours(claim, seen[0])}; {seen[0].where}" if seen else "not measured"
    return [_heading(claim) if titled else claim.name, claim.published, str(claim.rule), ours, finding.verdict]


def _heading(claim: Claim) -> str:
    return f"{claim.title} ({claim.name})"


def _ours(claim: Claim, observation: Observation) -> str:
    value, spell = observation.reading.value, claim.rule.unit.spell
    return spell(value.median) + (f" ({spell(value.low)} to {spell(value.high)})" if value.count > 1 else "")


def deciding_command(claim: Claim) -> str:
    experiment = claim.experiments[0]
    machine = {Site.CLUSTER: " --machine site.toml", Site.LINK: " --link hosts.toml"}.get(experiment.site, "")
    real_only = " --no-simulate" if any(each.site is Site.SIMULATION for each in claim.experiments) else ""
    return f"gyrobench reproduce {claim.name}{machine}{real_only}"


def deciding_machine(claim: Claim) -> str:
    experiment = claim.experiments[0]
    threads = experiment.study.threads[-1]
    a_rank = f", {threads} a rank," if threads > 1 else ""
    size = {
        Site.PLAN: "any computer",
        Site.LINK: "two hosts",
        Site.CLUSTER: f"{experiment.cores:,} cores{a_rank} on more than one node",
    }.get(experiment.site, f"{experiment.cores} idle cores")
    return ", ".join(filter(None, [size, claim.needs.remark]))


def all_results(judged: Judged) -> Iterator[Results]:
    for evidence in judged.evidence:
        with suppress(Missing):
            yield evidence.results


def unsound(results: Results) -> bool:
    return any(each.status in ("wrong", "failed") for each in results.points)


def write_claims(judged: Sequence[Judged], folder: Path) -> Path:
    write_csv(folder / "summary.csv", _COLUMNS + _OUR_COLUMNS, _lines(judged))
    front = [
        Section("Verdicts", [Paragraph(tally(judged), prominent=True), Table(HEADER, rows(judged, titles=True))]),
        Section("How a verdict is reached", list(map(Paragraph, _RULES))),
    ]
    chapters = [Chapter("The papers' claims", front), *map(_chapter, judged)]
    return write_page(folder / "report.html", chapters, "summary.csv")


def _chapter(judged: Judged) -> Chapter:
    sections = list(map(_section, judged.findings))
    if measured := [finding for finding in judged.findings if finding.observations]:
        sections.insert(0, Section("At a glance", [Plot("verdicts", _OVERVIEW, partial(draw_overview, measured))]))
    if blocks := list(_measurements(judged)):
        sections.append(Section("Measurements", [*blocks, _provenance(judged)]))
    warning = _UNSOUND if any(map(unsound, all_results(judged))) else ""
    return Chapter(judged.paper.heading, sections, judged.paper.name, judged.paper.citation, warning)


def _section(finding: Finding) -> Section:
    claim = finding.claim
    blocks: list[Block] = [
        Paragraph(f"{finding.verdict.capitalize()}: {finding.reason}.", prominent=True),
        Paragraph(f"Published: {claim.published}. {claim.conditions}"),
        Paragraph(f"Ours: {claim.quantity}. The threshold is {claim.rule}."),
    ]
    if finding.observations:
        header = ["Ours", "Where", "From", "Conditions", "Can it decide?"]
        blocks.append(Table(header, [_observed(claim, each) for each in finding.observations]))
    blocks += [Paragraph(f"No figure from {gap}.") for gap in finding.gaps]
    if not finding.settled:
        blocks.append(Table([f"To decide it: {deciding_machine(claim)}"], [[deciding_command(claim)]]))
    return Section(_heading(claim), blocks)


def _observed(claim: Claim, observation: Observation) -> list[str]:
    obstacles = observation.obstacles(claim.needs)
    source = f"{observation.evidence.experiment.name}: {observation.reading.basis}"
    decides = "no: " + "; ".join(obstacles) if obstacles else "yes"
    return [_ours(claim, observation), observation.where, source, ", ".join(observation.conditions), decides]


def _measurements(judged: Judged) -> Iterator[Block]:
    plots = {evidence.folder: evidence.experiment.plots for evidence in judged.evidence}
    for results in all_results(judged):
        name = results.folder.name
        for plot in plots[results.folder](results):
            yield replace(plot, name=name.removeprefix(judged.paper.name), caption=f"{name}. {plot.caption}")
        if (problems := problems_table(results)).rows:
            yield replace(problems, caption=f"Points of {name} that have no time.")


def _provenance(judged: Judged) -> Table:
    listed = []
    for results in all_results(judged):
        records = [record for each in results.points for record in each.records]
        facts = ("; ".join(values_of(records, f"provenance.{key}")) for key in _FACTS.values())
        launches = max(len(each.records) for each in results.points)
        shape = [results.folder.name, results.size, str(launches), str(results.machine.get("name", ""))]
        listed.append([*shape, *facts])
    return Table(["Folder", "Options", "Launches", "Machine", *_FACTS], listed, "Provenance", folded=True)


def _lines(judged: Sequence[Judged]) -> Iterator[list[object]]:
    """One for each of our figures, or for a claim that has none."""
    for paper, finding in ((each.paper, finding) for each in judged for finding in each.findings):
        claim = finding.claim
        start = [paper.name, claim.name, claim.title, claim.published, claim.conditions, claim.quantity]
        start += [str(claim.rule), finding.verdict, finding.reason, deciding_machine(claim), deciding_command(claim)]
        for cells in [_cells(claim, each) for each in finding.observations] or [[""] * len(_OUR_COLUMNS)]:
            yield [*start, *cells]


def _cells(claim: Claim, each: Observation) -> list[object]:
    value = each.reading.value
    figures = [round(number, 6) for number in (value.median, value.low, value.high, value.coverage)]
    remarks = [" ".join(each.conditions), each.reading.basis, "; ".join(each.obstacles(claim.needs))]
    return [each.evidence.experiment.name, each.place, each.ranks, each.threads, *figures, value.count, *remarks]
