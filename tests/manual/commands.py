"""Writes docs/commands.md from the help of the harness and of the programs.

After `make`, run it as `PYTHONPATH=tests python -m manual.commands`.
"""

import re
import subprocess
from inspect import cleandoc

from typer.main import get_command

from conftest import ROOT, executable
from gyrobench.cli.application import application
from gyrobench.study.programs import all_programs

PAGE = ROOT / "docs/commands.md"

OPENING = """\
# Commands

<!-- Do not edit. tests/manual/commands.py writes this page from the help texts. -->

This page holds the help of every `gyrobench` command, and then that of [every program](#the-programs).
Bad input gives one line that names the cause, and exit status 2."""

PROGRAMS = """\
## The programs

The [programs](programs.md) run under any MPI launcher. `gyrobench run` and a study pass these options on to them.
Defaults are in brackets. Every program takes the following options."""


def spelling(parameter, context):
    """From the declaration, since Typer's own layout of the help changes between its versions."""
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if isinstance(parameter.default, bool):
        return names
    choices = re.search(r"\w+(\|\w+)+", parameter.get_help_record(context)[0])
    return f"{names} {parameter.metavar or (choices[0] if choices else 'VALUE')}"


def meaning(parameter):
    notes = [parameter.help or ""]
    if parameter.param_type_name == "option":
        if parameter.required:
            notes.append("[required]")
        elif parameter.show_default and parameter.default not in (None, "") and not isinstance(parameter.default, bool):
            notes.append(f"[default: {getattr(parameter.default, 'value', parameter.default)}]")
        if parameter.envvar:
            notes.append(f"[variable: {parameter.envvar}]")
    return " ".join(notes).strip()


def row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def command_section(name, command):
    context = command.context_class(command)
    rows = [row(f"`{spelling(each, context)}`", meaning(each)) for each in command.params]
    table = "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])
    return f"## gyrobench {name}\n\n{cleandoc(command.help)}\n\n{table}"


def program_help(name):
    """Its summary, the lines of each option, and its closing remarks."""
    text = subprocess.run([executable(name), "--help"], capture_output=True, text=True, timeout=60, check=True).stdout
    _, summary, options, closing = text.strip().split("\n\n")
    return summary, re.split(r"\n(?=  --)", options), closing


def as_text(lines):
    return "\n".join(["```text", *lines, "```"])


def program_sections():
    helps = {name: program_help(name) for name in all_programs()}
    _, first, closing = helps["transpose"]
    common = [option for option in first if all(option in options for _, options, _ in helps.values())]
    yield from (PROGRAMS, as_text([*common, "", closing]))
    for name, (summary, options, _) in helps.items():
        yield from (f"### gyrobench-{name}", summary, as_text(option for option in options if option not in common))


def page():
    commands = get_command(application()).commands
    contents = ", ".join(f"[`{name}`](#gyrobench-{name})" for name in commands)
    sections = [command_section(name, command) for name, command in commands.items()]
    return "\n\n".join([OPENING, contents, *sections, *program_sections()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
