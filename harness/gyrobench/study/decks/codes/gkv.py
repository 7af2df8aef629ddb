"""GKV, as in GKV-developers/gkvp at 720c8a8d (f0.65)."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.study.decks.codes import Code, Entry, Key, LoggedRun, Refusal, Values, ceiling, divisors
from gyrobench.study.decks.codes._fortran import integer_parameters, namelist_entries
from gyrobench.study.decks.schedule import Call, Operation, Schedule, Work, repeat

_HEADER, _NAMELIST = "gkvp_header.f90", "gkvp_namelist"
_GROUPS = {
    "calct": ("calc_type", "z_filt", "vp_coord"),
    "deltt": ("time_advnc",),
    "physp": ("beta", "sgn"),
    "nu_ref": ("col_type",),
}
_AXES = "wzvms"
_FEWEST_MU = 4  # points on a rank
_SIZE = Key(1, required=True, least=1)


class _Split:
    """A rank's part of the problem."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.axes = {axis: values[f"nproc{axis}"] for axis in _AXES}
        self.modes = (2 * values["nx"] + 1) * (values["global_ny"] // self.axes["w"] + 1)
        self.z = 2 * values["global_nz"] // self.axes["z"]
        self.v = 2 * values["global_nv"] // self.axes["v"]
        self.m = (values["global_nm"] + 1) // self.axes["m"]
        self.planes = ceiling(self.z * self.m, self.axes["w"])  # of the bracket
        self.nonlinear = values["calc_type"] == "nonlinear"
        automatic = values["time_advnc"] == "auto_init"
        self.implicit = values["auto_init"] == "implicit" if automatic else values["time_advnc"] == "imp_colli"

    def halo(self, name: str, timer: str, axis: str, lines: int, *, with_next: bool = False) -> Call:
        count = self.modes * lines * self.values["nzb" if axis == "z" else "nvb"]
        return Call("halo", f"{name}-{axis}", timer, "sub", count, along=axis, with_next=with_next)

    def linear_terms(self) -> Iterator[Operation]:
        boundf, shiftm = "literm:boundf:sendrecv", "literm:shiftm:sendrecv"
        yield self.halo("potential", "literm:bounde:sendrecv", "z", self.m)
        halos = [self.halo("f", boundf, "z", self.v, with_next=True), self.halo("f", boundf, "v", self.z)]
        yield repeat(self.m, [*halos, Work("literm", 1 / self.m)])
        if self.values["vp_coord"] == 1:
            yield self.halo("potential", shiftm, "m", self.z)
            yield self.halo("f", shiftm, "m", self.z * self.v)
        if self.implicit:
            return
        if self.values["col_type"] == "LB":
            halos = [self.halo("collisions", shiftm, "v", self.m, with_next=True)]
            yield repeat(self.z, [*halos, self.halo("collisions", shiftm, "m", self.v), Work("literm", 1 / self.z)])
        else:
            yield from self.collision_transposes(Work("literm", 1 / self.z))

    def collision_transposes(self, work: Work) -> Iterator[Operation]:
        count = self.v * self.m * ceiling(self.modes, prod(self.axes[axis] for axis in "vms"))
        out, back = (
            Call("alltoall", f"collisions-{way}", "colliimp:alltoall", "spc", count) for way in ("out", "back")
        )
        return _pipeline(self.z, out, work, back)

    def bracket(self) -> Iterator[Operation]:
        count = self.modes * self.planes
        yield repeat(2, [Call("alltoall", "fields-out", "nlterm:transpose", "fft", count), Work("nlterm", 0.5)])
        out, back = (Call("alltoall", f"bracket-{way}", "nlterm:transpose", "fft", count) for way in ("out", "back"))
        yield from _pipeline(self.v, out, Work("nlterm"), back)

    def fields(self) -> Iterator[Operation]:
        values = self.values
        moment = Call("allreduce", "fields", "field:v0moment", "spc", self.modes * self.z)
        yield repeat(2 if values["beta"] > 0 else 1, [Work("field"), moment])
        if self.axes["s"] == 1 and values["sgn"] > 0:
            yield Call("allreduce", "zonal-average", "field:fsrfave", "zsp", 2 * values["nx"] + 1, only="w")

    def stage(self) -> Iterator[Operation]:
        yield from self.linear_terms()
        if self.nonlinear:
            yield from self.bracket()
        if self.values["z_filt"] == "on":
            yield repeat(self.m, [self.halo("filter", "zfilter:comm:sendrecv", "z", self.v), Work("zfilter")])
        yield Work("rkg")
        yield from self.fields()

    def step(self) -> Iterator[Operation]:
        if self.implicit:
            yield from self.collision_transposes(Work("colliimp"))
            yield from self.fields()
        yield repeat(4, self.stage())
        if not (self.nonlinear or self.implicit):
            yield Call("allreduce-max", "overflow-test", "output", "world", 1, "double")
        yield Call("bcast", "clock", "other", "world", 1, "double")


def _pipeline(pieces: int, out: Call, work: Work, back: Call) -> Iterator[Operation]:
    """A piece comes back four turns after it went out."""
    lag = min(4, pieces)
    yield repeat(lag, [out, work])
    yield repeat(pieces - lag, [out, back, work])
    yield repeat(lag, [back])


class Gkv(Code):
    name = "gkv"
    files = f"{_HEADER} with {_NAMELIST}"
    keys = {
        **dict.fromkeys(("nx", "global_ny"), Key(0, required=True, least=0)),
        **dict.fromkeys(("nxw", "nyw", "global_nz", "global_nv", "global_nm"), _SIZE),
        **dict.fromkeys((f"nproc{axis}" for axis in _AXES), _SIZE),
        **dict.fromkeys(("nzb", "nvb"), Key(2, least=1)),
        "calc_type": Key("", required=True, choices=("linear", "lin_freq", "nonlinear")),
        "z_filt": Key("off", choices=("on", "off")),
        "vp_coord": Key(0),  # decks from before f0.63 lack it
        "time_advnc": Key("", required=True, choices=("rkg4", "imp_colli", "auto_init")),
        "col_type": Key("", required=True, choices=("LB", "full", "lorentz")),
        **dict.fromkeys(("beta", "sgn"), Key(0.0, required=True)),
        "auto_init": Key("explicit", choices=("explicit", "implicit")),
    }
    # nprocs is the number of species, and so belongs to the physics.
    tunable = ("nprocw", "nprocz", "nprocv", "nprocm")
    assumptions = {"auto_init": "the collision step that time_advnc = auto_init chooses"}

    def locate(self, path: Path) -> list[Path]:
        """The files lie side by side, in GKV's own src/ and run/, or as its script `shoot` leaves them with a run."""
        folder = (path if path.is_dir() else path.parent).resolve()
        if path.name.startswith(_NAMELIST) and path.is_file():
            trees = (each.parent for each in folder.parents[:2] if each.name == "run")  # as of run/backup/benchmarks/
            tops, namelists = [folder, folder.parent, *trees], [path]
        elif path.is_dir() or path.name == _HEADER:
            tops = [folder, folder.parent] if folder.name in ("src", "run") else [folder]
            namelists = [top / name for top in tops for name in (_NAMELIST, f"run/{_NAMELIST}", f"{_NAMELIST}.001")]
        else:
            return []
        pairs = product([folder / _HEADER, *(top / "src" / _HEADER for top in tops)], namelists)
        return next((list(pair) for pair in pairs if all(map(Path.is_file, pair))), [])

    def read(self, files: Mapping[str, str]) -> dict[str, Entry]:
        (name,) = files.keys() - {_HEADER}
        return integer_parameters(_HEADER, files[_HEADER]) | namelist_entries(name, files[name], _GROUPS)

    def check(self, values: Values) -> None:
        """GKV's header asks for these. The code does not check them, and would solve another problem."""
        lengths = {"nprocz": ("global_nz", 0), "nprocv": ("global_nv", 0), "nprocm": ("global_nm", 1)}
        for key, (size, more) in lengths.items():
            if (values[size] + more) % values[key]:
                name = f"{size} + {more}" if more else size
                raise Refusal(f"{key} must divide {name}, which is {values[size] + more}", key, size)
        if _Split(values).m < _FEWEST_MU:
            raise Refusal(f"(global_nm + 1) / nprocm must be at least {_FEWEST_MU}", "nprocm", "global_nm")

    def rank_counts(self, values: Values) -> list[int]:
        return [prod(values[f"nproc{axis}"] for axis in _AXES)]

    def tunings(self, values: Values) -> Iterator[Values]:
        """Every rank keeps a mode in y, and enough points to fill its neighbours' ghosts."""
        ny, nz, nv, nm = (values[key] for key in ("global_ny", "global_nz", "global_nv", "global_nm"))
        counts = (
            [w for w in range(1, ny + 2) if (w - 1) * (ny // w + 1) <= ny],
            [z for z in divisors(nz) if nz // z >= values["nzb"]],
            [v for v in divisors(nv) if 2 * nv // v >= values["nvb"]],
            [m for m in divisors(nm + 1) if (nm + 1) // m >= _FEWEST_MU],
        )
        for each in product(*(sorted({*own, values[key]}) for key, own in zip(self.tunable, counts, strict=True))):
            yield dict(zip(self.tunable, each, strict=True))

    def assumed(self, values: Values) -> list[str]:
        return ["auto_init"] if values["time_advnc"] == "auto_init" else []

    def schedule(self, values: Values, ranks: int) -> Schedule:
        split = _Split(values)
        communicators = {"fft": "w", "zsp": "z", "spc": "vms", "sub": "wzvm", "world": _AXES}
        by_axes = {name: tuple(axes) for name, axes in communicators.items()}
        return Schedule(split.axes, by_axes, tuple(split.step()), periodic=("z",))

    def memory(self, values: Values, ranks: int) -> int:
        split, nzb, nvb = _Split(values), values["nzb"], values["nvb"]
        with_ghosts = (split.z + 2 * nzb) * (split.v + 2 * nvb) * (split.m + 2 * nvb)
        size = 16 * split.modes * (with_ghosts + 6 * split.z * split.v * split.m)
        if split.nonlinear:  # the fields' gradients, and the pipeline's pieces
            size += 8 * 12 * split.planes * 4 * values["nxw"] * values["nyw"]
        return int(size)

    def fragment(self, settings: Values) -> str:
        return f"integer, parameter :: {', '.join(f'{key} = {value}' for key, value in settings.items())}\n"

    def timing(self, path: Path, text: str, values: Values) -> LoggedRun:
        """The log ends in each timer's seconds and calls. A timer includes those that are named after it."""
        spent: dict[str, float] = {}
        calls: dict[str, int] = {}
        for name, seconds, count in re.findall(r"(?m)^ *([\w:]+) *= *(\d+\.\d+) +(\d+) *$", text):
            spent[name] = spent.get(name, 0) + float(seconds)
            calls[name] = calls.get(name, 0) + int(count)
        if not calls.get("rkg"):
            raise InputError(f"{path} has no table of elapsed times; give the log of a GKV run that ended")
        exchanges = {
            "rkg": [],
            "field": ["field:v0moment", "field:fsrfave"],
            "literm": [f"literm:{each}:sendrecv" for each in ("boundf", "bounde", "shiftv", "shiftm")],
            "nlterm": ["nlterm:transpose"],
            "zfilter": ["zfilter:comm:sendrecv"],
            "colliimp": [],
        }
        implicit = spent.get("colliimp", 0) > 0
        if implicit != _Split(values).implicit:
            step = "implicit" if implicit else "explicit"
            advice = f"; give --auto-init {step}" if self.assumed(values) else ""
            raise InputError(f"{path} is of a run with {step} collisions, unlike this deck's{advice}")
        exchanges["colliimp" if implicit else "literm"].append("colliimp:alltoall")
        computing = {}
        for timer, inner in exchanges.items():
            # Output calls a stage's terms too, so those have more calls than there were stages.
            stages = max(calls["rkg"], calls.get(timer, 0) if timer in ("literm", "nlterm", "zfilter") else 0)
            computing[timer] = max(0, spent.get(timer, 0) - sum(spent.get(each, 0) for each in inner)) * 4 / stages
        ranks = re.search(r"# *nproc *, *rankg? *= *(\d+)", text)
        return LoggedRun(computing, int(ranks[1]) if ranks else 0)


CODE = Gkv()
