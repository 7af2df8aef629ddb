"""Finds a program's executables, and asks them what needs no launcher."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError
from gyrobench.base.files import checksum
from gyrobench.base.options import arguments
from gyrobench.site.building import find_executable, programs_folder
from gyrobench.study.programs import Program, Setup, Unavailable

_REFUSED = 2  # a program's exit status for bad options


class BrokenProgram(InputError):
    """It crashed on a question, rather than refusing it."""


def is_built(program: Program, simulated: bool = False) -> bool:
    return any(find_executable(name, simulated) for name in program.executables())


class Executables:
    """Those of one program that are built."""

    def __init__(self, program: Program, environment: Mapping[str, str], simulated: bool = False) -> None:
        if simulated and program.skeletons:
            raise InputError(
                f"a simulated machine runs no solver; for its messages, try {' or '.join(program.skeletons)}"
            )
        self.program = program
        self.environment = environment
        self.paths = {name: path for name in program.executables() if (path := find_executable(name, simulated))}
        if not self.paths:
            raise InputError(
                f"{program.executables()[0]} is not in {programs_folder(simulated)}; "
                "run 'gyrobench build', or set GYROBENCH_BUILD to the build folder"
            )

    def assume_all_built(self) -> None:
        """For another computer, which may build what this one cannot. Here, the first answers for the rest."""
        first = next(iter(self.paths.values()))
        self.paths = {name: self.paths.get(name, first) for name in self.program.executables()}

    @cached_property
    def variants(self) -> list[str]:
        lines = [line for path in self.paths.values() for line in self._ask(path, ["--list-variants"])]
        return list(dict.fromkeys(line.split()[0] for line in lines))

    def has(self, variant: str) -> bool:
        return self.program.executable_for(variant, self.paths) in self.paths

    def holding(self, variant: str) -> Path:
        name = self.program.executable_for(variant, self.paths)
        if name not in self.paths:
            raise Unavailable(f"{name} is not built")
        return self.paths[name].with_name(name)

    def fingerprints(self) -> dict[str, str]:
        return {name: checksum(path) for name, path in self.paths.items()}

    def plans(self, setup: Setup, variants: list[str]) -> list[dict[str, Any]]:
        """The plan of each variant, or of the program's first if none is given. Raises the program's own refusal.

        With 0 ranks, the options set the count.
        """
        setup = self.program.resolved(setup)
        path = self.paths[self.holding(setup.variant).name]
        options = {**setup.options, "ranks": setup.ranks or False, "threads": setup.threads}
        options |= {"variant": variants or False, **self.program.sweep_options(setup.options, Path())}
        try:
            return [json.loads(line) for line in self._ask(path, ["--plan", *arguments(options)]) if line[0] == "{"]
        except ValueError:
            raise InputError(f"{path} --plan did not print JSON; build it again") from None

    def _ask(self, path: Path, words: list[str]) -> list[str]:
        answer = ask([str(path), *words], environment=self.environment, check=False)
        complaint = answer.stderr.strip().partition("\n")[0]
        if answer.returncode == _REFUSED and complaint:
            raise InputError(complaint)
        if answer.returncode:
            raise BrokenProgram(f"{path} {words[0]} ended with status {answer.returncode}. {complaint}".strip())
        return [line for line in answer.stdout.splitlines() if line.strip()]
