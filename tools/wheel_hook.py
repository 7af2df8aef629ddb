"""Puts the Fortran sources into the wheel, and the commit into wheel and source distribution."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarrySources(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        sources = runpy.run_path(f"{self.root}/harness/gyrobench/site/sources.py")
        copy = Path(self.scratch.name)
        sources["copy_sources"](Path(self.root), copy)
        if self.target_name == "wheel":
            build_data["force_include"][str(copy)] = f"gyrobench/{sources['CARRIED']}"
        else:
            build_data["force_include"][str(copy / sources["COMMIT"])] = sources["COMMIT"]

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
