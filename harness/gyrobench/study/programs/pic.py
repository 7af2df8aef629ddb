"""gyrobench-pic: the particle solver. It is launched and grown as the GTS skeleton is."""

from collections.abc import Iterable, Mapping

from gyrobench.base.options import Options, integers
from gyrobench.study.programs import Capacity, SmokeCase
from gyrobench.study.programs.gts import Gts
from gyrobench.study.study import Study


class Pic(Gts):
    name = "pic"
    plans_ffts = True
    skeletons = ("gts", "nemorb")
    method_options = (*Gts.method_options, "transpose", "spectrum")

    def grow(self, options: Options, base_ranks: int, ranks: int) -> Options:
        """Each new domain brings its own stretch of the slab, so a rank's planes and movers stay as many."""
        ns, nchi, nphi = integers(options, "grid", "ns,nchi,nphi")
        options = {"procs": [0, 1], **options}
        before = integers(super().grow(options, base_ranks, base_ranks), "procs", "toroidal,poloidal")[0]
        grown = super().grow(options, base_ranks, ranks)
        domains = integers(grown, "procs", "toroidal,poloidal")[0]
        planes = max(domains, nphi * domains // before)
        return {**grown, "grid": [ns, nchi, planes], "kz": float(options.get("kz", 1)) * nphi / planes}

    def smoke_cases(self) -> Iterable[SmokeCase]:
        quick = {"particles": 2000, "grid": [4, 8, 7], "dt": 0.2, "steps": 3, "warmup": 1}
        return [
            SmokeCase(3, threads=2, options=quick),
            SmokeCase(4, options={"procs": [2, 2], "case": "nonlinear", "transpose": "direct", **quick}),
        ]

    def demo_studies(self, capacity: Capacity) -> Mapping[str, Study]:
        return {}


PROGRAM = Pic()
