"""An entry's time, and what a launch's record must agree with before that time is believed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

from gyrobench.base.units import format_seconds
from gyrobench.data.launches import Launch
from gyrobench.data.records import Record, dig
from gyrobench.data.store import Problem
from gyrobench.stats.estimates import Estimate, estimate
from gyrobench.stats.samples import Sample

_HEADING = re.compile(r"gyrobench-[\w-]+: \d+ rank\(s\)")
_ROW = re.compile(r"(?<![\d.])" + r"(\d{1,7}\.\d{4}) {0,11}" * 3 + r".{1,24}verified")  # median, min and max ms
_ROW_ROUNDING = 1e-7  # seconds
_CLOCKS_DIFFER = 1.02  # phases are read off other clocks than the step's
_START_SECONDS, _START_SECONDS_A_RANK = 30, 0.005  # the most that a launcher may take to start and end the ranks


def spared(launches: int) -> int:
    """How many launches may be disturbed or lost: one in nine."""
    return max(1, launches // 9)


def entry_time(samples: Sequence[Sample], lost: int) -> Estimate:
    """The mean of the launches but the slowest and the fastest, within the interval of their median.

    Ending a slow launch early must not pay. So a lost attempt takes the slowest's place, and its time is charged too.
    """
    samples = [*samples, *[max(samples)] * lost]
    launches = len(samples) - lost
    ordered = sorted(sample.value for sample in samples)
    mean, middle = fmean(ordered[spared(launches) : -spared(launches)]), estimate(samples)
    found = replace(middle, median=mean, low=min(middle.low, mean), high=max(middle.high, mean))
    return found.times(len(samples) / launches)


def lost_attempts(launches: Sequence[Launch], problems: Sequence[Problem]) -> int:
    """Those that started and did not end well, by the launches' folders, their logs, or the sweep's problems."""
    lost = {problem.launch_id: 1 for problem in problems}
    for launch in launches:
        if launch.log.exists():
            attempts = list(launch.attempts())
            started = max(len(attempts), len(_HEADING.findall(_log(launch))))
            lost[launch.folder.name] = started - any(records and status == 0 for records, status in attempts)
    return sum(lost.values())


def contradictions(records: Sequence[Record], launches: Sequence[Launch]) -> Iterator[str]:
    by_name = {launch.folder.name: launch for launch in launches}
    unexplained = []
    for record in records:
        launch = by_name[record["launch_id"]]
        yield from _own_contradictions(record)
        yield from _log_contradictions(record, launch)
        # An attempt that was cut off after its record has no elapsed time. It is charged as lost.
        if list(launch.attempts())[record.get("attempt", 1) - 1][1] != 0:
            continue
        if launch.elapsed is None or record.get("untimed_seconds") is None:
            yield f"the elapsed time of launch {launch.folder.name} is missing"
            continue
        claimed = sum(record["step_seconds"]) + record["untimed_seconds"] + (dig(record, "setup_seconds.mpi_init") or 0)
        if claimed > _CLOCKS_DIFFER * launch.elapsed + 1:
            yield f"a record claims {format_seconds(claimed)}, but its launch took {format_seconds(launch.elapsed)}"
        unexplained.append(launch.elapsed / _CLOCKS_DIFFER - claimed)
    # A launcher may stall now and then, but not every time.
    if unexplained and min(unexplained) > _START_SECONDS + _START_SECONDS_A_RANK * records[0]["ranks"]:
        yield f"every launch took at least {format_seconds(min(unexplained))} longer than its record accounts for"


def _own_contradictions(record: Record) -> Iterator[str]:
    """Each phase has its own slowest rank, so the phases' maxima may add up to more than a step. No one of them can."""
    step = fmean(record["step_seconds"])
    if not record.get("phases"):
        yield "a record has no phases"
    for name, phase in (record.get("phases") or {}).items():
        if max(phase["min"], phase["mean"], phase["max"]) > _CLOCKS_DIFFER * step + 1e-6:
            yield f"a record contradicts itself: its phase '{name}' is longer than its step"


def _log_contradictions(record: Record, launch: Launch) -> Iterator[str]:
    """Some launchers send the ranks' output elsewhere. Then the log has neither heading nor row."""
    log, steps = _log(launch), record["step_seconds"]
    rows = [[float(ms) / 1000 for ms in row] for row in _ROW.findall(log)]
    ours = median(steps), min(steps), max(steps)
    agrees = any(all(abs(a - b) < _ROW_ROUNDING for a, b in zip(row, ours, strict=True)) for row in rows)
    if not launch.log.exists() or (not agrees and (rows or _HEADING.search(log))):
        yield f"the log of launch {launch.folder.name} does not show its record's times"


def _log(launch: Launch) -> str:
    return launch.log.read_text(errors="replace") if launch.log.exists() else ""
