"""Each skeleton against the solver that it stands for, at the same sizes, on two ranks."""

from collections.abc import Iterator
from functools import partial
from math import pi, sqrt

from gyrobench.base.options import Options
from gyrobench.suites.validation import Run, Tier, Topic
from gyrobench.suites.validation._fidelity import Pair, is_too_noisy, judge_pair

# Enough on quiet cores. On shared ones, a wait for the other rank varies by half between launches, and takes hundreds.
_LAUNCHES = 12
_SHIFTERS = ("mpi-ms", "mpi-ss", "direct")
_EXCHANGES = ("alltoall", "xor", "direct")
# With one thread a rank, and no core to spare for a progress thread.
_OVERLAPS = ("blocking", "master-dynamic", "polled")
_SPECTRUM = "pruned"
_PIC = {"barriers": True, "ring_points": 4, "spectrum": _SPECTRUM}
_FILTER_MESSAGES = ("transpose", "clone sum")
_SHIFT_MESSAGES = ("particles", "forwarded", "another-round")


def topics(tier: Tier) -> Iterator[Topic]:
    full = tier == "full"
    for title, pair in _pairs(full):
        yield Topic(title, [pair.skeleton, pair.solver], partial(judge_pair, pair), partial(is_too_noisy, pair))


def _pairs(full: bool) -> Iterator[tuple[str, Pair]]:
    def run(name: str, program: str, variants: tuple[str, ...], options: Options) -> Run:
        # The noise is between launches, so many short ones tell more than a few long ones.
        options = {"steps": 3, "warmup": 2 if full else 1, **options}
        launches = _LAUNCHES if full else 1
        return Run(f"{name}-{program}", program, options, 2, variants=variants, timed=True, launches=launches)

    # A twentieth of the markers leaves a domain each way, as in GTS.
    kz, near = 8, 0.05
    dt = round(near * sqrt(2 * pi) * pi / kz, 6)
    # In full, the paper's 750,000 a rank: with a load that fits in the cache, the skeleton outruns the solver.
    shift = {"procs": [2, 1], "particles": 1_500_000 if full else 100_000}
    skeleton = run("shift", "gts", _SHIFTERS, {**shift, "near": near, "far": 0})
    solver = run("shift", "pic", _SHIFTERS, {**shift, **_PIC, "kz": kz, "dt": dt, "case": "nonlinear"})
    yield "GTS skeleton against the particle solver", Pair(skeleton, solver, 0.02, elsewhere=_FILTER_MESSAGES)

    for name, procs, exchanges in (("transposes", [2, 1], _EXCHANGES), ("clones", [1, 2], _EXCHANGES[-1:])):
        grid = ([64, 512, 64] if name == "transposes" else [32, 512, 64]) if full else [8, 32, 16]
        field: dict[str, object] = {"procs": procs, "grid": grid, "fftw_effort": "estimate", "spectrum": _SPECTRUM}
        if full:
            field["warmup"] = 4  # the skeleton's first few transposes and sums take up to half as long again
        skeleton = run(name, "nemorb", exchanges, {**field, "band": 10**6})  # a slab has no diagonal filter
        markers = {"particles": 200_000 if full else 50_000, "kx": 0.1, "ky": 0.01, "dt": 0.1, **_PIC}
        solver = run(name, "pic", ("direct",), {**field, **markers, "transpose": list(exchanges)})
        pair = Pair(skeleton, solver, solver_choice="transpose", elsewhere=_SHIFT_MESSAGES)
        yield f"NEMORB skeleton against the particle solver, with {name}", pair

    for axis, procs in (("xy", [2, 1, 1, 1, 1]), ("v", [1, 1, 2, 1, 1])):
        # As many points in z as the speed target has. With fewer, the solver's twisted ends are much of its stencil.
        grid = [32, 32, 16, 8, 4, 1] if full else [12, 12, 4, 8, 4, 1]
        tube = {"procs": procs, "grid": grid, "fftw_effort": "estimate"}
        skeleton = run(f"split-{axis}", "gkv", _OVERLAPS, {**tube, "fields": 1, "mu_halo": "off"})
        physics = {"case": "nonlinear", "dissipation": 0.1, "sample_every": 1000}
        solver = run(f"split-{axis}", "fluxtube", _OVERLAPS, {**tube, **physics})
        yield f"GKV skeleton against the flux-tube solver, split in {axis}", Pair(skeleton, solver)
