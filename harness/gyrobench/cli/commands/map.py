from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.files import check_replaceable, output, write_output
from gyrobench.base.options import parse_arguments
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted, format_bytes, format_seconds
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.executables import Executables, is_built
from gyrobench.running.placement import placement_named, plan_of
from gyrobench.site.machine import Machine, load_machine
from gyrobench.study.programs import Setup, Unavailable, all_programs, find_program
from gyromap.base import MappingError
from gyromap.formats import FORMATS, only_reorders, placement_file
from gyromap.hostlist import expand_hosts
from gyromap.networks import EXAMPLES
from gyromap.placements import PLACEMENTS, Mapper, Placement

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}

_PICTURES = (".png", ".pdf", ".svg")


def _option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **limits)


def command(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(all_programs())}.")],
    network: Annotated[str | None, _option("TEXT", f"Such as {', '.join(EXAMPLES.values())}.")] = None,
    placement: Annotated[str, _option("a,b", f"Of {', '.join(PLACEMENTS)}. [default: all]")] = "all",
    format_name: Annotated[
        str, _option("NAME", f"Of {', '.join(FORMATS)}. [default: rank-map]", "--format")
    ] = "rank-map",
    out: Annotated[Path | None, _option("FILE", "Write the placement here: of several, the fastest.")] = None,
    picture: Annotated[Path | None, _option("FILE", "Draw the segments and link loads, as PNG, PDF or SVG.")] = None,
    ranks: Annotated[int | None, _option("N", "MPI ranks, unless --procs says.", min=1)] = None,
    threads: Annotated[int, _option("N", "Cores a rank. [default: 1]", min=1)] = 1,
    ranks_per_node: Annotated[int | None, _option("N", "[default: the machine file's, or 1]", min=1)] = None,
    variant: Annotated[str, _option("NAME", "Whose messages to place. [default: the first]")] = "",
    hosts: Annotated[str | None, _option("LIST", "The names of all the network's nodes: n[001-512].")] = None,
    allocation: Annotated[str | None, _option("LIST", "The job's nodes, by name or number: 0-99,128-283.")] = None,
    link_gb_per_second: Annotated[float | None, _option("X", "A cable's bandwidth each way. [default: 5]")] = None,
    hop_microseconds: Annotated[float | None, _option("X", "A hop's latency. [default: 0.1]")] = None,
    effort: Annotated[float, _option("X", "How long 'optimised' searches. [default: 1]", min=0, max=1000)] = 1,
    machine: MachineFile = None,
) -> None:
    """Place a program's ranks on a network, predict what its messages cost, and write a launcher's file.

    Every other option goes to the program, whose plan says who talks to whom.
    """
    typed = {key: value for key, value in context.params.items() if key in Machine.model_fields and key != "name"}
    if allocation is not None and not expand_hosts(allocation):  # as from a variable that is not set
        raise InputError("--allocation is empty; list the job's nodes, or leave it out for the whole network")
    site = _site(machine, {key: value for key, value in typed.items() if value is not None})
    names = list(PLACEMENTS) if placement == "all" else [placement_named(each) for each in placement.split(",")]
    format_name = format_name.lower()
    if format_name not in FORMATS:
        raise InputError(unknown("format", format_name, FORMATS))
    if picture and picture.suffix.lower() not in _PICTURES:
        raise InputError(f"--picture needs a name that ends in {', '.join(_PICTURES)}")
    for option, path in (("--out", out), ("--picture", picture)):  # now, not after the search
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise InputError(f"{option} needs a file's name in a folder that exists, not '{path}'")
        if path:
            check_replaceable(path)

    program, options = find_program(name), parse_arguments(context.args)
    if not ranks and "procs" not in options:
        raise InputError("give --ranks, or the program's --procs")
    per_node = ranks_per_node or (max(1, site.cores_per_node // threads) if machine else 1)
    executables = Executables(program, site.environment, not is_built(program) and is_built(program, simulated=True))
    try:
        plan = plan_of(executables, Setup(variant, ranks or 0, threads, options), per_node)
    except Unavailable as reason:
        raise InputError(str(reason)) from None
    nodes = site.allocation_for(plan.ranks, per_node)
    mapper = Mapper(plan, nodes, effort=effort, pack=bool(out) and only_reorders(format_name, nodes))
    if out:  # refuse a format now, not after the search
        placement_file(format_name, mapper.allocation, mapper.place("linear").slots[:1])

    found = _placements(mapper, names, tolerant=placement == "all")
    shown = list({each.name: each for each in [mapper.place("linear"), *found]}.values())
    variant = variant or executables.variants[0]
    title = f"{name}, {variant}: {counted(plan.ranks, 'rank')} on {nodes.network.title}, {per_node} a node"
    say(f"{title}; {site.link_gb_per_second:g} GB/s a cable, {site.hop_microseconds:g} µs a hop. A step's messages:")
    _show(shown)
    if out:
        best = min(found, key=lambda each: each.prediction.seconds)
        write_output(out, placement_file(format_name, mapper.allocation, best.slots, threads))
        say(f"Wrote the {best.name} placement for {format_name}: {out}")
    if picture:
        from gyromap.picture import draw_placements

        with output(picture) as draft:
            draw_placements(title, mapper, shown).savefig(draft, format=picture.suffix[1:].lower(), dpi=200)
        say(f"Picture: {picture}")


def _site(path: Path | None, typed: dict[str, Any]) -> Machine:
    try:
        site = Machine.model_validate({**load_machine(path).model_dump(), **typed})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg'].lower()}") from None
    if not site.network:
        raise InputError(f"give --network, such as {EXAMPLES['torus']}, or a --machine that has one")
    return site


def _placements(mapper: Mapper, names: list[str], tolerant: bool) -> list[Placement]:
    found = []
    for name in names:
        try:
            found.append(mapper.place(name))
        except MappingError as reason:
            if not tolerant:
                raise
            say(f"Left out: {reason}.")
    return found


def _show(placements: list[Placement]) -> None:
    """The first is the base."""
    base = placements[0].prediction
    rows = []
    for each in placements:
        compared = each.prediction is not base
        for cost, plain in zip(each.prediction.costs, base.costs, strict=True):
            hops = [f"{cost.mean_hops:.2f}", str(cost.most_hops), format_bytes(cost.link_bytes.max())]
            rows.append([each.name, cost.name, *hops, *_time(cost.seconds, plain.seconds * compared)])
        rows.append([each.name, "all", "", "", "", *_time(each.prediction.seconds, base.seconds * compared)])
    show_table(["Placement", "Message", "Mean hops", "Most hops", "Busiest link", "Predicted", "Against linear"], rows)
    for each in placements:
        if each.note:
            say(f"{each.name.capitalize()}: {each.note}.")
    if not all(each.prediction.bound_by_bandwidth for each in placements):
        say("These messages are so short that latency matters, so the predicted times are only a guide.")


def _time(seconds: float, base: float) -> list[str]:
    return [format_seconds(seconds), f"{seconds / base - 1:+.0%}" if base else ""]
