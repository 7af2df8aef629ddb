"""gyrobench-fluxtube: real gyrokinetics on the GKV skeleton's step, so it scales and reports as that does."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gyrobench.study.programs import Capacity, SmokeCase
from gyrobench.study.programs.gkv import Gkv
from gyrobench.study.study import Study


class Fluxtube(Gkv):
    name = "fluxtube"
    skeletons = ("gkv",)

    def smoke_cases(self) -> Iterable[SmokeCase]:
        """The skeleton's, with every term switched on; and a single mode."""
        physics = {"grid": [8, 10, 6, 8, 5, 2], "beta": 0.005, "mass_ratio": 25, "collisions": 0.01, "ky": 0.3}
        linear = {"case": "linear", "grid": [1, 1, 24, 12, 6, 1], "steps": 5}
        shared = [replace(case, options={**case.options, **physics}) for case in super().smoke_cases()]
        return [*shared, SmokeCase(2, options=linear, variants=("blocking",))]

    def demo_studies(self, capacity: Capacity) -> Mapping[str, Study]:
        return {}


PROGRAM = Fluxtube()
