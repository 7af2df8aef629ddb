"""Retests trials that did equal work, until each is known to be sound or slow."""

from collections.abc import Callable, Sequence
from math import inf, isfinite, log
from statistics import median

from gyrobench.stats.outliers import background_share, evidence_of_fault, outruns, usual_time
from gyrobench.suites.acceptance.checks import Thresholds
from gyrobench.suites.acceptance.trials import Trial

Run = Callable[[Sequence[Trial]], None]  # adds one launch to each

_FALSE_ALARM = 0.005  # the chance that any sound trial of these is called slow
_MISS = 0.001  # the chance that retests clear a faulty one
_CONFIRMING = 5  # retests that every suspect gets, and that the control needs before it counts


class Peers:
    """The trials have had their first launches, and some launch worked."""

    def __init__(self, trials: Sequence[Trial], tolerance: float, thresholds: Thresholds, run: Run) -> None:
        self.trials, self._factor, self._thresholds, self._run = list(trials), 1 + tolerance / 100, thresholds, run
        times = [trial.times for trial in trials]
        self.usual = self._at_first = usual_time(times, self._factor)
        self.background = background_share(times, self.bar)
        self.fast_few = [trial for trial in trials if outruns(trial.times, self.usual, self._factor)]
        self._proof = log(len(trials) / _FALSE_ALARM)
        # It is retested beside the suspects, in case the whole machine has slowed since.
        self._control = min(trials, key=lambda t: (min(t.times) > self.bar, abs(max(t.times) - self.usual)))
        self._excused: set[tuple[Trial, int]] = set()  # launches beside which the control was slow too
        self.retest([trial for trial in trials if max(trial.times) > self.bar])

    @property
    def bar(self) -> float:
        """A launch that takes longer is slow."""
        return self._factor * self.usual

    def slow(self, trial: Trial) -> bool:
        return min(trial.times) > self.bar or self._evidence(trial) >= self._proof

    def sound(self, trial: Trial) -> bool:
        return min(trial.times) < inf and self._evidence(trial) <= 0

    def add(self, trials: Sequence[Trial]) -> None:
        self.trials += trials
        for _ in range(self._thresholds.launches):
            self._run(trials)
        self.retest(trials)

    def retest(self, suspects: Sequence[Trial]) -> None:
        first, retests = self._thresholds.launches, self._thresholds.retests

        def open_case(trial: Trial) -> bool:
            # One that failed is named anyway, and each retest could cost a whole timeout.
            if trial.faults or len(trial.times) >= first + retests:
                return False
            return len(trial.times) < first + _CONFIRMING or log(_MISS) < self._evidence(trial) < self._proof

        while due := list(filter(open_case, suspects)):
            self._run(list(dict.fromkeys([self._control, *due])))
            if self._control.times[-1] > self.bar:
                self._excused |= {(trial, len(trial.times) - 1) for trial in due}
            later = list(filter(isfinite, self._control.times[first:]))
            if len(later) >= min(_CONFIRMING, retests):
                self.usual = max(self._at_first, median(later))

    def _evidence(self, trial: Trial) -> float:
        times = [time for turn, time in enumerate(trial.times) if time < inf and (trial, turn) not in self._excused]
        return evidence_of_fault(times, self.bar, self.background)
