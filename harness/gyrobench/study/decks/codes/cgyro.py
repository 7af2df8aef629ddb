"""CGYRO, as in gafusion/gacode at fe9f875ab (2025)."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import gcd
from pathlib import Path
from statistics import median

from gyrobench.base.errors import InputError
from gyrobench.study.decks.codes import Code, Entry, Key, LoggedRun, Refusal, Values, ceiling, divisors
from gyrobench.study.decks.schedule import Call, Element, Operation, Schedule, Wait, Work, repeat

_STAGES = {0: 4, 1: 6, 2: 7, 3: 10}  # by DELTA_T_METHOD
_POLL = Work("nl_comm", polls=1)  # it takes no time of its own
_COMPUTING = {
    "str": ("str", "str_mem", "shear"),
    "nl": ("nl",),
    "nl_mem": ("nl_mem",),
    "field": ("field",),
    "coll": ("coll", "coll_mem"),
}


class _Split:
    """A rank's part of the problem, under CGYRO's own names."""

    def __init__(self, values: Values, ranks: int) -> None:
        self.values = values
        self.nc: int = values["n_radial"] * values["n_theta"]
        self.nv: int = values["n_xi"] * values["n_energy"] * values["n_species"]
        self.p2: int = values["n_toroidal"] // values["toroidals_per_proc"]
        self.p1 = ranks // self.p2
        self.nt_loc = 1 if values["zf_test_mode"] > 0 else values["toroidals_per_proc"]
        self.nc_loc: int = self.nc // self.p1
        self.nv_loc: int = self.nv // self.p1
        self.species_groups = values["n_species"] if values["velocity_order"] == 2 and self.p1 > 1 else 1
        self.nsplit = ceiling(self.nv_loc * values["n_theta"], self.p2)
        self.nonlinear = values["nonlinear_flag"] == 1

    def n_jtheta(self) -> int:
        """The most values of theta that any rank's share of the bracket touches."""
        n_theta: int = self.values["n_theta"]
        return max(
            min(n_theta, 1 + ((rank + 1) * self.nsplit - 1) // self.nv_loc) - rank * self.nsplit // self.nv_loc
            for rank in range(self.p2)
        )

    def field_sum(self) -> list[Operation]:
        count = self.values["n_field"] * self.nc * self.nt_loc
        return [Work("field"), Call("allreduce", "fields", "field_com", "comm1", count)]

    def transpose(self, name: str, timer: str) -> Call:
        return Call("alltoall", name, timer, "comm1", self.nc_loc * self.nv_loc * self.nt_loc)

    def stage(self, *, first: bool) -> Iterator[Operation]:
        """The bracket travels in two halves, so that one is computed while the other moves."""
        values, line = self.values, self.values["n_radial"] * self.nt_loc
        out: Element = "complex" if values["nl_single_flag"] > 1 else "double-complex"
        back: Element = "complex" if values["nl_single_flag"] else "double-complex"
        lengths = {"first-half": ceiling(self.nsplit, 2), "second-half": self.nsplit // 2}
        halves = {name: line * length for name, length in lengths.items() if length and self.nonlinear}
        outward = [Call("ialltoall", f"{name}-out", "nl_comm", "comm2", count, out) for name, count in halves.items()]

        if self.nonlinear:
            yield from (Work("nl_mem"), outward[0])
        if not first:
            yield from self.field_sum()
        if self.nonlinear:
            yield Call("ialltoall", "fields-out", "nl_comm", "comm2", values["n_field"] * line * self.n_jtheta(), out)
        yield from outward[1:]
        yield Work("str", 1, polls=3)
        for name, count in halves.items():
            yield from (Wait(f"{name}-out", "nl_comm"), _POLL, _transforms(2 * lengths[name]))
            if name == "first-half":
                yield from (Wait("fields-out", "nl_comm"), _POLL, _transforms(2 * self.nsplit))
            yield _transforms(lengths[name])
            yield Call("ialltoall", f"{name}-back", "nl_comm", "comm2", count, back)
        if self.nonlinear:
            yield _POLL
        upwind = self.nc * values["n_species"] // self.species_groups * self.nt_loc
        single = values["upwind_single_flag"]
        yield Call("allreduce", "upwind", "str_comm", "comm3", upwind, "complex" if single else "double-complex")
        yield Work("str", 2, polls=2)
        if values["explicit_trap_flag"] == 1:
            yield repeat(2, [self.transpose("trapping", "str")])
        yield from (Wait(f"{name}-back", "nl_comm") for name in halves)

    def collisions(self) -> Iterator[Operation]:
        values = self.values
        gathers = values["collision_model"] != 5 and values["collision_field_model"] == 1
        # With adiabatic electrons, the ranks of toroidal mode 0 find its field by a sum of their own.
        zonal = _adiabatic(values) and (values["n_toroidal"] > 1 or values["zf_test_mode"] > 0)
        axis = "toroidal" if zonal and not values["zf_test_mode"] else ""
        gather = Call(
            "allgather", "gathered-fields", "field_com", "comm1", values["n_field"] * self.nc_loc * self.nt_loc
        )

        yield self.transpose("collisions", "coll_comm")
        yield Work("coll")
        if gathers and not (zonal and self.nt_loc == 1):
            yield gather
        elif gathers and axis:
            yield replace(gather, without=axis)
        yield self.transpose("collisions", "coll_comm")
        if not gathers:
            yield from self.field_sum()
        elif zonal:
            yield Call("allreduce", "zonal-field", "field_com", "comm1", values["n_field"] * self.nc, only=axis)

    def step(self) -> Iterator[Operation]:
        method = self.values["delta_t_method"]
        later = list(self.stage(first=False))
        error = [Call("allreduce", "attempt-error", "str_comm", "world", 2, "double")] if method else []
        yield from self.stage(first=True)
        yield repeat(_STAGES[method] - 1, later)
        yield from error
        if method:
            yield repeat(self.values["attempts"] - 1, [repeat(_STAGES[method], later), *error])
        yield from self.field_sum()
        yield from self.collisions()
        yield Call("allreduce", "step-error", "str_comm", "comm1", 2, "double")
        yield repeat(2, [Call("allreduce", "norms", "str_comm", "comm2", 2, "double")])


def _transforms(count: int) -> Work:
    """CGYRO polls after each FFT."""
    return Work("nl", count, polls=count)


def _adiabatic(values: Values) -> bool:
    return bool(values["ae_flag"] == 1 or values["n_species"] == 1)


def _one_slip_apart(typed: str, meant: str) -> bool:
    """After the first letter, one is added, lost, changed or moved."""

    def shortened(word: str) -> set[str]:
        return {word, *(word[:at] + word[at + 1 :] for at in range(1, len(word)))}

    return not shortened(typed).isdisjoint(shortened(meant))


class Cgyro(Code):
    name = "cgyro"
    files = "input.cgyro or input.cgyro.gen"
    keys = {
        "n_radial": Key(4, least=1),
        "n_theta": Key(24, least=1),
        "n_xi": Key(16, least=2),
        "n_energy": Key(8, least=1),
        "n_species": Key(1, choices=tuple(range(1, 12))),
        "n_toroidal": Key(1, least=1),
        "n_field": Key(1, choices=(1, 2, 3)),
        "toroidals_per_proc": Key(1, least=1),
        "mpi_rank_order": Key(2),
        "velocity_order": Key(1, choices=(1, 2)),
        "nonlinear_flag": Key(0),
        "delta_t_method": Key(0, choices=tuple(_STAGES)),
        "collision_model": Key(4, choices=(1, 2, 4, 5, 6, 7)),
        "collision_field_model": Key(1, choices=(0, 1)),
        "collision_precision_mode": Key(0),
        "nl_single_flag": Key(0),
        "upwind_single_flag": Key(0),
        "ae_flag": Key(0, choices=(0, 1)),
        "explicit_trap_flag": Key(0),
        "zf_test_mode": Key(0, choices=(0, 1, 2)),
        "print_step": Key(100, least=1),
        "attempts": Key(1, least=1),
    }
    tunable = ("mpi_rank_order", "velocity_order", "toroidals_per_proc")
    assumptions = {"attempts": "the attempts that an adaptive step makes"}

    def locate(self, path: Path) -> list[Path]:
        candidates = [path / "input.cgyro", path / "input.cgyro.gen"] if path.is_dir() else [path]
        return [each for each in candidates if each.name.startswith("input.cgyro") and each.is_file()][:1]

    def read(self, files: Mapping[str, str]) -> dict[str, Entry]:
        ((name, text),) = files.items()
        generated, entries = name.endswith(".gen"), {}
        for number, whole in enumerate(text.split("\n"), start=1):
            line, place = whole.partition("#")[0].strip(), f"{name}, line {number}"
            if not line:
                continue
            words = line.rsplit(None, 1)[::-1] if generated else line.split("=")
            if len(words) < 2:
                raise InputError(f"{place}: {line!a:.60} is not {'VALUE KEY' if generated else 'KEY=VALUE'}")
            key = words[0].strip()
            if key.isupper() and key.lower() not in self.assumptions:
                entries[key.lower()] = Entry(words[1].strip(), place)
            elif not key.isupper() and key.lower() in self.keys:
                raise InputError(f"{place}: CGYRO's keys are in upper case; write {key.upper()}")
        if not entries:  # CGYRO would run on its defaults, but such a file is more likely a failed copy
            raise InputError(f"{name} sets no key")
        # Keys come and go, so an unknown one is ignored; but a misspelt one would leave a small default in its place.
        for typed, meant in product(sorted(entries.keys() - self.keys), sorted(self.keys - entries.keys())):
            if _one_slip_apart(typed, meant):
                raise InputError(f"{entries[typed].place}: {typed.upper()} is no key; did you mean {meant.upper()}?")
        return entries

    def spelled(self, key: str) -> str:
        return key if key in self.assumptions else key.upper()

    def check(self, values: Values) -> None:
        if values["n_xi"] % 2:
            raise Refusal("N_XI must be even", "n_xi")
        if values["n_toroidal"] % values["toroidals_per_proc"]:
            reason = f"TOROIDALS_PER_PROC must divide N_TOROIDAL, which is {values['n_toroidal']}"
            raise Refusal(reason, "toroidals_per_proc")
        if values["n_field"] > 1 and _adiabatic(values):
            raise Refusal("N_FIELD must be 1 with adiabatic electrons (AE_FLAG=1 or N_SPECIES=1)", "n_field")

    def rank_counts(self, values: Values) -> list[int]:
        whole = _Split(values, values["n_toroidal"] // values["toroidals_per_proc"])
        multiple = values["n_species"] if values["velocity_order"] == 2 else 1
        return [p1 * whole.p2 for p1 in divisors(gcd(whole.nc, whole.nv)) if p1 == 1 or p1 % multiple == 0]

    def tunings(self, values: Values) -> Iterator[Values]:
        velocity_orders = (1, 2) if values["n_species"] > 1 else (values["velocity_order"],)
        for each in product((1, 2), velocity_orders, divisors(values["n_toroidal"])):
            yield dict(zip(self.tunable, each, strict=True))

    def assumed(self, values: Values) -> list[str]:
        return ["attempts"] if values["delta_t_method"] else []

    def schedule(self, values: Values, ranks: int) -> Schedule:
        split = _Split(values, ranks)
        comm1 = {"velocity": split.p1 // split.species_groups, "species": split.species_groups}
        comm2 = {"toroidal": split.p2}
        axes = comm1 | comm2 if values["mpi_rank_order"] == 1 else comm2 | comm1
        communicators = {"comm1": tuple(comm1), "comm2": tuple(comm2), "comm3": ("velocity",), "world": tuple(axes)}
        return Schedule(axes, communicators, tuple(split.step()))

    def memory(self, values: Values, ranks: int) -> int:
        split = _Split(values, ranks)
        points = split.nc * split.nv_loc * split.nt_loc
        size = points * (16 * (12 + _STAGES[values["delta_t_method"]]) + 64 * values["n_field"] + 16)
        if values["collision_model"] != 5:  # a matrix in velocity for each point in space
            size += points * split.nv * (4 if values["collision_precision_mode"] else 8)
        if split.nonlinear:  # the bracket's messages, and three sets of dealiased planes
            size += 32 * points + 3 * 8 * split.nsplit * (3 * values["n_radial"] // 2) * 3 * values["n_toroidal"]
        return int(size)

    def fragment(self, settings: Values) -> str:
        return "".join(f"{key.upper()}={value}\n" for key, value in settings.items())

    def timing(self, path: Path, text: str, values: Values) -> LoggedRun:
        """A row is for PRINT_STEP steps, and a restarted run adds its rows under a new heading."""
        names: list[str] = []
        rows = []
        for words in map(str.split, text.split("\n")):
            if {"str", "TOTAL"} <= set(words):
                names = words
            elif names and len(words) == len(names) and all(re.fullmatch(r"\d+\.\d*(E[+-]\d+)?", x) for x in words):
                rows.append(dict(zip(names, map(float, words), strict=True)))
        if not rows:
            raise InputError(f"{path} has no row of times under the heading 'str ... TOTAL'; give out.cgyro.timing")
        seconds = {
            timer: median(sum(row.get(column, 0) for column in columns) for row in rows) / values["print_step"]
            for timer, columns in _COMPUTING.items()
        }
        return LoggedRun(seconds, _ranks_in(path.with_name("out.cgyro.info")))


def _ranks_in(info: Path) -> int:
    """It has a table of one row, with a column n_MPI."""
    text = info.read_text(errors="replace") if info.is_file() else ""
    counts = {
        dict(zip(heading.split(), row.split(), strict=False)).get("n_MPI", "")
        for heading, row in re.findall(r"(.*\bn_MPI\b.*)\n(.*)", text.replace("|", " "))
    }
    return int(count) if len(counts) == 1 and (count := counts.pop()).isdecimal() else 0


CODE = Cgyro()
