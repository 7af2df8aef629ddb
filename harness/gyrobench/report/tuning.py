"""What the last trial of a search shows: the best settings, and what our library would add."""

from collections.abc import Mapping
from dataclasses import dataclass

from gyrobench.base.options import Options, described
from gyrobench.base.units import counted
from gyrobench.data.results import Measurement
from gyrobench.report.winner import beats
from gyrobench.study.points import Point

WORTH_A_CHANGE = 1.02  # it also leaves luck little chance, though a verdict may claim two gains


@dataclass(frozen=True)
class Tuning:
    """The rival and the library's variant were chosen on other launches, so no luck of theirs is in these times."""

    own: Measurement
    rival: Measurement | None  # the best other settings
    library: Measurement | None

    @property
    def best(self) -> Measurement:
        return self.rival if self.rival and _gains(self.rival, self.own) else self.own

    @property
    def library_gains(self) -> bool:
        return bool(self.library and _gains(self.library, self.best))


def _gains(new: Measurement, old: Measurement) -> bool:
    return beats(new, old) and old.over(new).low > WORTH_A_CHANGE


def tuning_of(finalists: Mapping[str, Measurement]) -> Tuning | None:
    timed = {name: each for name, each in finalists.items() if each.time and not each.handicapped}
    return Tuning(timed["own"], timed.get("rival"), timed.get("library")) if "own" in timed else None


def settings_of(point: Point) -> Options:
    return {"ranks": point.ranks, "threads": point.threads, "variant": point.variant, **point.vary}


def settings_text(point: Point, against: Point | None = None) -> str:
    """With `against`, only what differs from that."""
    other = settings_of(against) if against else {}
    shown = {key: value for key, value in settings_of(point).items() if other.get(key) != value}
    if "placement" in other.keys() - point.vary.keys():
        shown["placement"] = "linear"
    shape = [f"{counted(point.ranks, 'rank')} of {counted(point.threads, 'thread')}"]
    rest = described({key: value for key, value in shown.items() if key not in ("ranks", "threads")})
    return ", ".join(filter(None, [*(shape if shown.keys() & {"ranks", "threads"} else []), rest]))
