"""The verdict that opens a study's report: a few sentences for people, and the same as facts for verdict.json."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from gyrobench.base.files import write_output
from gyrobench.base.units import counted, format_seconds, some
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Measurement, Results
from gyrobench.data.scale import Ladder, Outlook
from gyrobench.report.reach import (
    COMMUNICATION,
    WHOLE_STEP,
    Reach,
    leading_curve,
    main_view,
    nodes_of,
    reach_of,
    scope_of,
    to_settle,
)
from gyrobench.report.rungs import node_hours_text, rungs_of
from gyrobench.report.summary import STALLING
from gyrobench.report.tuning import WORTH_A_CHANGE, Tuning, settings_of, settings_text, tuning_of
from gyrobench.report.views import Timed, View, views_of
from gyrobench.report.winner import judgement, tie_sentence, winner_sentence
from gyrobench.stats.estimates import Estimate
from gyrobench.study.points import point_title
from gyrobench.study.skeletons import own_variants

_UNKNOWN = ("scales_to", "limited_by", "best", "gain", "any_of", "library", "times_are")
_MOST_RUNGS_TOLD = 10


@dataclass
class Verdict:
    facts: Record
    sentences: list[str] = field(default_factory=list)

    def add(self, sentence: str, **facts: object) -> None:
        self.sentences.append(sentence)
        self.facts.update(facts)


@lru_cache(maxsize=64)  # the terminal, the page and the JSON ask in turn
def verdict_of(results: Results) -> Verdict:
    verdict = Verdict({"study": results.title, "folder": str(results.folder), **dict.fromkeys(_UNKNOWN), "rungs": []})
    view = main_view(results)
    if results.pending or (isinstance(results, Ladder) and not results.journal.finished):
        verdict.add("This study is unfinished, so its verdict may change. Run it again to finish it.")
    if not view:
        verdict.add("No point has a time, so there is no verdict. The next section says why.")
        return verdict
    if isinstance(results, Ladder) and all(point.measurement.handicapped for point in view.points):
        verdict.add(f"No time may be ranked, since {view.points[0].measurement.handicap}, so there is no verdict.")
        return verdict
    if len(views_of(results)) > 1:
        verdict.add(f"This verdict is for {view.title or 'the first plot'}. Each other plot has its own below.")
    if reach := reach_of(view):
        _add_reach(verdict, reach)
        _add_bottleneck(verdict, reach)
    else:
        why = view.unequal_work or "That needs two counts of ranks or nodes, with a core for every thread."
        verdict.add(f"It cannot say how far this scales. {why}")
    if not isinstance(results, Ladder):
        _add_winner(verdict, view)
    elif tuning := tuning_of(results.finalists):
        _add_settings(verdict, tuning, results)
        _add_library(verdict, tuning)
    elif results.finalists:
        verdict.add("The best settings are not known, since your own gave no time in the last trial.")
    _add_faults(verdict, results)
    _add_cost(verdict, view)
    if isinstance(results, Ladder) and results.outlook:
        _add_outlook(verdict, results.outlook, scope_of(view.points[0].measurement))
    if isinstance(results, Ladder) and results.scaling == "strong" and results.journal.left_out:
        verdict.add(f"Left out: {some(results.journal.left_out)}.", left_out=results.journal.left_out)
    return verdict


def write_verdicts(path: Path, everything: Sequence[Results]) -> None:
    entries = [each.facts | {"sentences": each.sentences} for each in map(verdict_of, everything)]
    write_output(path, json.dumps(entries, indent=1) + "\n")


def _interval(figure: Estimate, form: str) -> str:
    return f" ({figure.low:{form}} to {figure.high:{form}})" if figure.conclusive and figure.low < figure.high else ""


def _times_as_fast(gain: Estimate) -> str:
    return f"{gain.median:.2f} times{_interval(gain, '.2f')} as fast"


def _if_partial(point: Measurement) -> str:
    """A whole step gains less than a part of it, and may want other settings."""
    return "" if (scope := scope_of(point)) == WHOLE_STEP else f" for {scope}"


def _gain_facts(gain: Estimate) -> Record:
    return {"median": gain.median, "low": gain.low, "high": gain.high}


def _add_reach(verdict: Verdict, reach: Reach) -> None:
    view, last, beyond = reach.view, reach.last, reach.beyond

    def at(rung: Timed) -> str:
        figure = reach.efficiency(rung)
        return f"{figure.median:.0%}{_interval(figure, '.0%')} at {view.place(rung.x)}"

    subject = reach.curve.label if len(view.curves) > 1 else "it"
    if scope_of(reach.base.measurement) == COMMUNICATION:
        subject = "its communication alone" if subject == "it" else f"the communication of {subject}"
    if not last:
        head = f"The data cannot say how far {subject} scales at {reach.wanted:.0%} efficiency."
    elif last is reach.base:
        head = f"At {reach.wanted:.0%} efficiency, {subject} does not scale past {view.place(last.x)}."
    else:
        extent = view.place(last.x) if beyond and reach.decided else f"at least {view.place(last.x)}"
        head = (
            f"At {reach.wanted:.0%} efficiency, {subject} scales to {extent}{'' if beyond else ', the most that ran'}."
        )
    figures = " and ".join(at(rung) for rung in (last, beyond) if rung and rung is not reach.base)
    tail = ""
    if beyond and not reach.decided:
        tail = f"; {to_settle(beyond.time if reach.base.time.conclusive else reach.base.time)}"
    facts = last and {
        "nodes": nodes_of(last.measurement),
        "ranks": last.measurement.point.ranks,
        "efficiency": reach.efficiency(last).median,
        "asked": reach.wanted,
        "at_least": not (beyond and reach.decided),
    }
    base = view.place(reach.base.x)
    if reach.base_curve is not reach.curve:
        base = f"{reach.base_curve.label} on {base}" + (f" ({reach.base.conditions})" if reach.base.conditions else "")
    verdict.add(f"{head} Against {base}, it has {figures}{tail}.", scales_to=facts)


def _add_bottleneck(verdict: Verdict, reach: Reach) -> None:
    place = reach.view.place(reach.strained.x)
    if found := reach.bottleneck:
        share = f"it takes {found.share:.0%} of the time that is lost at {place}"
        verdict.add(f"The phase that limits it is '{found.phase}': {share}.", limited_by=found.phase)
    elif reach.strained.phases:
        noisy = reach.beyond and "simulated" not in reach.strained.measurement.conditions
        advice = to_settle(reach.strained.time) if noisy else "more ranks would show one"
        verdict.add(f"No phase is shown to limit it at {place}; {advice}.")


def _add_winner(verdict: Verdict, view: View) -> None:
    """Of a sweep, which has no settings that are the user's own."""
    x = view.xs[-1]
    verdict.add(winner_sentence(view, x))
    if not (ranked := view.ranking(x)):
        return
    found, (curve, leader) = judgement(ranked), ranked[0]
    if found.tied:
        verdict.facts["any_of"] = {
            "settings": [_facts(each.measurement) for each in found.tied],
            "within": found.within,
        }
    if not found.won:
        return
    verdict.facts["best"] = _facts(leader.measurement)
    own = own_variants(view.results.program)
    theirs = next((pair for pair in ranked if pair[0].variant in own), None)
    if theirs and curve.variant not in own and leader.measurement.role == "variant":
        gain = theirs[1].measurement.over(leader.measurement)
        verdict.add(
            f"That needs a change to the code. It is {_times_as_fast(gain)}{_if_partial(leader.measurement)} "
            f"as {theirs[0].label}, which needs none.",
            library={"settings": _facts(leader.measurement), "gain": _gain_facts(gain)},
        )


def _facts(point: Measurement) -> Record:
    return {"nodes": nodes_of(point), **settings_of(point.point)}


def _add_settings(verdict: Verdict, tuning: Tuning, ladder: Ladder) -> None:
    own, rival, best = tuning.own, tuning.rival, tuning.best
    verdict.facts |= {"best": _facts(best), "fragment": ladder.journal.fragment, "job_script": ladder.journal.script}
    if ladder.journal.own_changed:
        ranks = counted(own.point.ranks, "rank")
        verdict.add(f"The settings that you gave cannot run on {ranks}, so the nearest legal ones stand for them.")
    place = f"On {counted(nodes_of(own), 'node')}{_if_partial(own)}"
    start = f"{place}, the best settings are"
    if not rival:
        verdict.add(f"{start} your own, since no others gave a time: {settings_text(own.point)}.")
        return
    gain = own.over(rival)
    if best is rival:
        yours = settings_text(own.point, best.point)
        verdict.add(
            f"{start} {settings_text(best.point)}. They are {_times_as_fast(gain)} as your own ({yours}).",
            gain=_gain_facts(gain),
        )
        return
    start = f"{place}, no settings are shown to beat your own: {settings_text(own.point)}."
    other = settings_text(rival.point, own.point)
    if not gain.conclusive:
        verdict.add(f"{start} The next best, with {other}, may be faster; {to_settle(gain)}.")
    elif gain.high < 1:
        verdict.add(f"{start} The next best, with {other}, are {_times_as_fast(gain)}.")
    elif gain.low > WORTH_A_CHANGE:
        fault = f"lost {counted(len(rival.lost), 'launch')}" if rival.lost else "stall more"
        verdict.add(f"{start} Those with {other} are {_times_as_fast(gain)} at the median step, but {fault}.")
    else:
        within = max(gain.high, 1 / gain.low) - 1
        tie = {"settings": [_facts(own), _facts(rival)], "within": within}
        verdict.add(f"{start} They tie with {other}: {tie_sentence(within, gain)}.", any_of=tie)


def _add_library(verdict: Verdict, tuning: Tuning) -> None:
    if not (library := tuning.library):
        return
    gain = tuning.best.over(library)
    which = f"with {settings_text(library.point, tuning.best.point)}"
    if tuning.library_gains:
        verdict.add(
            f"Our library, {which}, would be {_times_as_fast(gain)} again{_if_partial(library)}, "
            "but needs a change to the code.",
            library={"settings": _facts(library), "gain": _gain_facts(gain)},
        )
    else:
        verdict.add(f"No clear gain is shown from linking our library: {which}, it is {_times_as_fast(gain)}.")


def _add_faults(verdict: Verdict, results: Results) -> None:
    """The other sentences speak only of what has a time. A search may drop what fails, but not what is wrong."""
    faulty = [each for each in results.points if each.status in ("wrong", "failed")]
    if isinstance(results, Ladder):
        tried = (each for trial in results.searched for each in trial.points)
        faulty += [each for each in tried if each.status == "wrong"]
        faulty += [each for each in results.finalists.values() if each.status == "failed"]
    if faults := list(dict.fromkeys(f"{point_title(each.point)} ({each.status})" for each in faulty)):
        verdict.add(f"This verdict leaves out what gave no time: {some(faults)}.", faults=faults)
    if results.censored:
        verdict.add("The time limit cut slow launches off, so this verdict may flatter.")


def _add_cost(verdict: Verdict, view: View) -> None:
    rungs = rungs_of(view)
    if not (rungs and (curve := leading_curve(view))):
        return
    scope = rungs[0].times_are
    costs = [f"{node_hours_text(rung)} at {view.place(each.x)}" for rung, each in zip(rungs, curve.points, strict=True)]
    if len(costs) > _MOST_RUNGS_TOLD:
        costs = [costs[0], costs[-1]]
    whose = f" of {curve.label}" if len(view.curves) > 1 else ""
    conditions = f" ({conditions})" if (conditions := replace(view, curves=[curve]).conditions()) else ""
    if (stalls := max(each.measurement.stalls for each in curve.points)) > STALLING:
        conditions += f", at the median step; slow steps add up to {stalls:.0%}"
    remark = dig(curve.points[0].measurement.records[0], "results.remark") or ""
    remark = str(remark).removeprefix(f"This is {scope}.").strip()
    verdict.add(
        f"The node-hours for 1,000 steps{whose} are {', '.join(costs)}. That is {scope}{conditions}. {remark}".strip(),
        times_are=scope,
        rungs=list(map(asdict, rungs)),
    )


def _add_outlook(verdict: Verdict, outlook: Outlook, scope: str) -> None:
    rung = outlook.rungs[-1]
    warning = " That is further than real machines have tested." if rung.untested else ""
    verdict.add(
        f"A forecast, not measured: on {counted(rung.nodes, 'node')}, {scope} would take "
        f"{format_seconds(rung.seconds)} (80% interval {format_seconds(rung.low)} to {format_seconds(rung.high)})."
        f"{warning} "
        f"One run on {counted(outlook.next_nodes, 'node')} would narrow the forecast most.",
        forecast={"rungs": list(map(asdict, outlook.rungs)), "next_run_nodes": outlook.next_nodes},
    )
