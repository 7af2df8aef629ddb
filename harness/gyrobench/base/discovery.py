"""Finds plug-ins, so that a new command, program, launcher or report section is one new file."""

import importlib
import pkgutil
from types import ModuleType


def modules_in(package: str) -> list[ModuleType]:
    """Imports a package's modules in order of name. Those that start with an underscore are helpers, and left out."""
    names = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__))
    return [importlib.import_module(f"{package}.{name}") for name in names if not name.startswith("_")]
