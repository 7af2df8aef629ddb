"""One request on one machine, checked and ready to be carried out."""

import time
from dataclasses import asdict, replace
from math import inf
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.data.scale import Journal, Request
from gyrobench.data.store import check_no_sweep
from gyrobench.running.batch.dealing import rounded_up
from gyrobench.running.pace import Pace
from gyrobench.site import host
from gyrobench.site.machine import Machine
from gyrobench.stats.estimates import FEWEST_LAUNCHES
from gyrobench.study.programs import find_program
from gyrobench.study.study import REPLAY
from gyrobench.suites.scale.bench import Bench
from gyrobench.suites.scale.budget import Budget
from gyrobench.suites.scale.course import after_ladder, take_course
from gyrobench.suites.scale.decks import DeckSubject
from gyrobench.suites.scale.ladder import rungs_for
from gyrobench.suites.scale.outline import Launches, Outline, outline_of, show_outline
from gyrobench.suites.scale.programs import ProgramSubject

USUAL_BUDGET = 100  # node-hours, in a queue

_FINAL_LAUNCHES = 9  # the fewest whose interval survives one disturbed launch
_SIMULATED_RANKS = 128  # by default; more take minutes a launch
_TIMED_SECONDS, _FEWEST_STEPS, _MOST_STEPS = 0.06, 3, 100  # of a launch, by a guess that is several times too low


class Scaling:
    """Making one checks the request, and writes nothing."""

    def __init__(self, request: Request, machine: Machine, folder: Path) -> None:
        check_no_sweep(folder)
        _check_directives(machine)
        if request.deck and find_program(REPLAY).uses_gpus(request.options):
            if not machine.gpus_per_node:
                raise InputError("scale takes a rank a GPU; give 'gpus_per_node' in a machine file")
            machine = machine.with_rank_a_gpu()
        self.machine, self.folder = machine, folder
        self.subject = (DeckSubject if request.deck else ProgramSubject)(request, machine)
        self.journal = self.journal_for(request)
        found = rungs_for(self.subject, self.journal.nodes, self.journal.memory_bytes)
        steps = min(max(round(_TIMED_SECONDS / found.all[0].step_seconds), _FEWEST_STEPS), _MOST_STEPS)
        timing = {} if machine.simulated else {"steps": steps, "warmup": 1}
        self.rungs = [replace(rung, options={**timing, **rung.options}) for rung in found.all]
        self.budget = Budget(machine, self._node_hours(request), request.timeout, left_out=found.left_out)
        usual = Launches(FEWEST_LAUNCHES, FEWEST_LAUNCHES if machine.queued else _FINAL_LAUNCHES)
        self.launches = Launches(request.launches or usual.rung, request.launches or usual.final)
        if machine.simulated:
            self.launches = Launches(1, 1)
        self.outline = self._outline()

    def journal_for(self, request: Request) -> Journal:
        stored = Journal.find(self.folder)
        if stored and stored.request == request:
            return stored
        if not (stored and stored.identity):
            return self._new_journal(request)
        changed = [key for key, value in asdict(request).items() if getattr(stored.request, key) != value]
        if others := [key for key in changed if key != "budget"]:
            raise InputError(f"{self.folder} was begun with another {' and '.join(others)}; give another --out")
        before, now = self._node_hours(stored.request), self._node_hours(request)
        if not before:
            raise InputError(f"{self.folder} was begun with no budget; leave out --budget, or give another --out")
        if not now or now < before:
            raise InputError(f"{self.folder} has a budget of {before:g}; give that --budget or more, or another --out")
        stored.raise_budget(request, self.folder)
        return stored

    def _node_hours(self, request: Request) -> float | None:
        return None if self.machine.simulated else request.budget or (USUAL_BUDGET if self.machine.queued else None)

    def _new_journal(self, request: Request) -> Journal:
        machine = self.machine
        if request.threads > machine.cores_per_node or (machine.simulated and request.threads > 1):
            raise InputError(f"a rank of {request.threads} threads does not fit this machine's nodes")
        if request.nodes and request.nodes > machine.nodes:
            raise InputError(
                f"--nodes is {request.nodes}, and there are {machine.nodes}; see 'nodes' in a machine file"
            )
        usual = min(machine.nodes, max(2, _SIMULATED_RANKS // machine.cores_per_node) if machine.simulated else inf)
        here = machine.simulated or not (machine.batch or machine.nodes > 1 or machine.memory_bytes)
        # Not all, since a variant may hold more than the first, and MPI's own comes on top.
        memory = host.usable_memory() * 3 // 4 if here else None
        return Journal(request, self.subject.title, self.subject.program.name, request.nodes or int(usual), memory)

    def _outline(self) -> Outline:
        outline = outline_of(self.rungs, self.launches, self.budget)
        if not any(trial.role == "strong" for trial in outline.trials):
            free = outline_of(self.rungs[:1], self.launches, replace(self.budget, node_hours=1e9))
            need = rounded_up(sum(map(free.budget.cost, free.trials)))
            raise InputError(
                f"a budget of {self.budget.node_hours:g} node-hours covers no rung; "
                f"the first, on {counted(self.rungs[0].nodes, 'node')}, needs about {need}"
            )
        return outline

    @property
    def measurements(self) -> int:
        """Roughly."""
        return len(self.rungs) * self.launches.rung + after_ladder(self.subject, self.launches)

    def preview(self) -> None:
        show_outline(self.outline, self.rungs)
        if self.budget.node_hours and (spent := self.journal.node_hours):
            say(f"That is for a new folder. {self.folder} keeps its trials, which took {rounded_up(spent)} node-hours.")

    def advance(self, seconds: float = inf, *, resubmit: bool = True, pace: Pace | None = None) -> None:
        """The caller holds the folder's lock. Raises Unfinished, at the latest when the `seconds` are over."""
        deadline = time.monotonic() + seconds
        bench = Bench(self.subject, self.budget, self.journal, self.folder, deadline, resubmit, pace or Pace())
        # A finished campaign launches nothing, but must not pass for one on another machine.
        bench.sweep(replace(self.outline.trials[0], name="unlaunched"))
        if not self.journal.finished:
            self.journal.left_out = self.budget.left_out
            take_course(bench, self.rungs, self.launches)


def _check_directives(machine: Machine) -> None:
    """They come last in a job's header, and so would win over the sizes that the budget reckons with."""
    scheduler = machine.batch_system()
    if not (machine.queued and scheduler and scheduler.resizing):
        return
    if line := next(filter(scheduler.resizing.search, machine.directives), None):
        raise InputError(
            f"scale sets each job's nodes and time limit, to keep its budget; take {line!r} out of the machine's "
            "'directives', and give 'nodes' or 'time_limit'"
        )
