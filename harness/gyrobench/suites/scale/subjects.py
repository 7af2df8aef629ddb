"""What is scaled: its legal rank counts, and the settings that leave its physics alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import log2
from operator import itemgetter
from typing import Any

from pydantic import ValidationError

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.options import Options
from gyrobench.base.tomlfile import first_problem, listed
from gyrobench.data.records import Record
from gyrobench.data.scale import Request
from gyrobench.running.executables import Executables
from gyrobench.site.machine import Machine
from gyrobench.study.points import Point, options_at
from gyrobench.study.programs import Program, Setup, Unavailable
from gyrobench.study.skeletons import own_variants
from gyrobench.study.study import Study

_MOST_PLANS = 160  # for one choice among layouts


class Subject(ABC):
    """A layout is a value for each key that shares the problem out, such as a process grid. It is a point's `vary`."""

    title: str
    options: Options  # the same on every rung of the strong scaling
    given_layout: Options  # the user's, as far as they chose one

    def __init__(self, program: Program, request: Request, machine: Machine) -> None:
        self.program, self.request, self.machine = program, request, machine
        if key := min(request.options.keys() & {"ranks", "placement", "rank_map"}, default=None):
            raise InputError(f"scale chooses the {key.replace('_', ' ')} itself; --nodes sets the most that it may use")
        self.executables = Executables(program, machine.environment, machine.simulated)
        self.variant = request.variant or (own_variants(program) or self.executables.variants)[0]
        if self.variant not in self.executables.variants:
            raise InputError(unknown(f"{program.name} variant", self.variant, self.executables.variants))
        self._plans: dict[str, Record | str] = {}

    @abstractmethod
    def rank_counts(self, most: int) -> dict[int, bool]:
        """Those that a ladder may take, each with whether the user's settings can stay as they are."""

    @abstractmethod
    def own_at(self, ranks: int) -> Point:
        """The user's settings, or the nearest legal ones. Raises Unavailable."""

    @abstractmethod
    def layouts(self, ranks: int, like: Point) -> Iterable[Options]:
        """Of the same problem as `like`. The plan may still refuse one."""

    @abstractmethod
    def executable(self, point: Point, files: Options) -> list[str]:
        """What the user's job is to start. `files` are the options that name what its launches read."""

    def takes_given_layout(self, point: Point) -> bool:
        """Whether the user's own could run in its place."""
        try:
            self.plan(replace(point, vary=dict(self.given_layout)))
        except Unavailable:
            return False
        return True

    def fragment(self, point: Point) -> str:
        return ""

    def grown(self, base: Point, ranks: int) -> tuple[Point, Options] | None:
        """The point and options of equal work a rank, if it has a weak scaling. Raises Unavailable."""
        return None

    def study(self, **keys: Any) -> Study:
        try:
            return Study(program=self.program.name, **keys)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None

    def real_memory(self, point: Point) -> int:
        """Bytes a rank in the code that it stands for, if that differs."""
        return 0

    @property
    def fewest_ranks(self) -> int:
        """That a search may end on."""
        return 1

    @cached_property
    def variants(self) -> list[str]:
        """The user's first. `auto` would only repeat the search."""
        others = (name for name in self.executables.variants if name != "auto" and self.executables.has(name))
        return list(dict.fromkeys([self.variant, *others]))

    def needs_library(self, variant: str) -> bool:
        return variant != self.variant and variant not in own_variants(self.program)

    def setup(self, point: Point, options: Options | None = None) -> Setup:
        study = self.study(ranks=[point.ranks], options=dict(self.options if options is None else options))
        return Setup(point.variant, point.ranks, point.threads, options_at(study, self.program, point))

    def plan(self, point: Point, options: Options | None = None) -> Record:
        """Raises Unavailable with the program's refusal."""
        setup = self.setup(replace(point, vary=layout_of(point)), options)
        per_node = self.machine.ranks_per_node(point.ranks, point.threads)
        setup = replace(setup, options={"ranks_per_node": per_node, **setup.options})
        if (key := repr(setup)) not in self._plans:
            try:
                self._plans[key] = self.executables.plans(setup, [point.variant])[0]
            except InputError as refusal:
                self._plans[key] = str(refusal)
        if isinstance(plan := self._plans[key], str):
            raise Unavailable(plan)
        return plan

    def traffic(self, point: Point) -> float:
        """Seconds for the plan's bytes, if every node's way in and out ran at full speed."""
        plan, machine = self.plan(point), self.machine
        off_node: int = plan["bytes_off_node"]
        on_node: int = plan["bytes_sent"] - off_node
        return (off_node / machine.link_gb_per_second + on_node / machine.node_gb_per_second) / 1e9

    def near(self, point: Point, ranks: int, threads: int) -> Iterator[tuple[float, Point]]:
        """Legal points, each with its layout's distance from `point`'s, the nearest first."""
        placement = {key: value for key, value in point.vary.items() if key == "placement"}
        layouts = sorted(
            ((distance(each, layout_of(point)), each) for each in self.layouts(ranks, point)), key=itemgetter(0)
        )
        for far, layout in layouts[:_MOST_PLANS]:
            other = Point(point.variant, ranks, threads, {**layout, **placement})
            with suppress(Unavailable):
                self.plan(other)
                yield far, other

    def nearest(self, point: Point, ranks: int, threads: int) -> Point | None:
        """Of those that are equally near, the one that sends least."""
        found: list[tuple[float, Point]] = []
        for pair in self.near(point, ranks, threads):
            if found and pair[0] > found[0][0]:
                break
            found.append(pair)
        return min((each for _, each in found), key=self.traffic, default=None)


def layout_of(point: Point) -> Options:
    return {key: value for key, value in point.vary.items() if key != "placement"}


def distance(one: Options, other: Options) -> float:
    """In doublings."""
    pairs = (pair for key in one for pair in zip(listed(one[key]), listed(other[key]), strict=True))
    return round(sum(abs(log2(max(a, 0.5) / max(b, 0.5))) for a, b in pairs), 6)
