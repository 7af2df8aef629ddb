"""The course of a campaign: the ladder, the probe, the search, the finalists, and the forecast.

Every run takes it from the start. Trials that are done give the same answers, so it comes to where it was stopped,
or under a raised budget, to the first thing that was left out.
"""

from collections.abc import Sequence
from dataclasses import replace

from gyrobench.base.files import replacing
from gyrobench.data.results import Measurement
from gyrobench.data.scale import ladders_in
from gyrobench.report.reach import WHOLE_STEP, main_view, reach_of, scope_of
from gyrobench.report.tuning import tuning_of
from gyrobench.study.points import Point
from gyrobench.suites.scale.advice import RANK_ORDER, SCRIPT, advice_files
from gyrobench.suites.scale.bench import Bench
from gyrobench.suites.scale.budget import FINALISTS, Trial, climb, rung_to_search
from gyrobench.suites.scale.ladder import Rung
from gyrobench.suites.scale.outline import Launches
from gyrobench.suites.scale.probing import probe
from gyrobench.suites.scale.search import Search
from gyrobench.suites.scale.subjects import Subject

_OTHER_SETTINGS = 16  # measurements that a search makes besides one of each variant, as a guess for the time left


def take_course(bench: Bench, rungs: Sequence[Rung], launches: Launches) -> None:
    """Raises Unfinished."""
    bench.pace.later = after_ladder(bench.subject, launches)
    longest = climb(rungs, launches.rung, bench.budget, bench.measure)
    if not longest:
        bench.journal.reopen(bench.folder)
        return
    probe(rungs, longest, bench.budget, bench.measure)
    if rung := rung_to_search(rungs, _ranks_to_run_on(bench), longest, launches.final, bench.budget):
        _tune(bench, rung, launches.final, bench.budget.timeout_after(longest[rung.name]))
    if bench.journal.sweeps(bench.folder, "probe"):
        from gyrobench.suites.scale.outlook import add_outlook  # SciPy is slow to load

        add_outlook(bench.subject, bench.journal, bench.folder)
    bench.journal.finished = True
    bench.journal.save(bench.folder)


def after_ladder(subject: Subject, launches: Launches) -> int:
    """The measurements to expect."""
    return len(subject.variants) + _OTHER_SETTINGS + FINALISTS * launches.final


def _ranks_to_run_on(bench: Bench) -> int:
    """As many as it scales to, but more than the base. Communication alone cannot tell, and so takes the most."""
    view = main_view(ladders_in(bench.folder, bench.journal)[0])
    if not view:
        return 0
    reach, chosen = reach_of(view), view.points[-1]
    if reach and scope_of(chosen.measurement) == WHOLE_STEP:
        chosen = reach.last if reach.last and reach.last is not reach.base else reach.rungs[0]
    return chosen.measurement.point.ranks


def _tune(bench: Bench, rung: Rung, launches: int, timeout: float) -> None:
    budget, journal = bench.budget, bench.journal
    final = Trial("final", "final", rung.nodes, [], rung.options, launches, timeout)
    cut_short = "part of the search, for the budget"

    def time(name: str, points: Sequence[Point], turns: int) -> dict[str, Measurement]:
        trial = bench.named_apart(replace(final, name=name, role="search", points=points, launches=turns))
        if not budget.covers([trial], budget.left() - budget.final_cost(rung.nodes, launches, timeout)):
            budget.left_out += [] if cut_short in budget.left_out else [cut_short]
            return {}
        bench.pace.later = max(FINALISTS * launches, bench.pace.later - turns * len(points))
        bench.measure([trial])
        return bench.results(trial)

    finalists = Search(bench.subject, rung.point, time, journal.memory_bytes).finalists()
    journal.finalists = {name: point.id for name, point in finalists.items()}
    journal.own_changed = not bench.subject.takes_given_layout(rung.point)
    final = bench.named_apart(replace(final, points=list(finalists.values())))
    journal.final, journal.fragment, journal.script, bench.pace.later = final.name, "", "", 0
    bench.measure([final])
    _advise(bench, final)


def _advise(bench: Bench, final: Trial) -> None:
    journal, files = bench.journal, {}
    if tuning := tuning_of(ladders_in(bench.folder, journal)[0].finalists):
        files = advice_files(bench.subject, bench.sweep(final), tuning.best.point)
        journal.fragment, journal.script = bench.subject.fragment(tuning.best.point), files[SCRIPT]
    for name, text in files.items():
        with replacing(bench.folder / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="surrogateescape")
    for outdated in {SCRIPT, RANK_ORDER} - files.keys():
        (bench.folder / outdated).unlink(missing_ok=True)
