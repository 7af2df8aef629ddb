"""From files of timings to a forecast's folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.files import check_replaceable, write_output
from gyrobench.base.options import Options, arguments, described
from gyrobench.base.terminal import say
from gyrobench.base.units import counted, some
from gyrobench.data.store import check_no_sweep
from gyrobench.data.timings import read_timings
from gyrobench.data.timings.printed import Stated
from gyrobench.report.forecast import STEPS_UNTESTED
from gyrobench.running.executables import Executables, is_built
from gyrobench.running.steps import deck_step, program_step, topology_of
from gyrobench.site.machine import Machine
from gyrobench.stats.forecast.curves import Curve
from gyrobench.stats.forecast.model import Model, fit_model
from gyrobench.stats.forecast.pricing import Step, price
from gyrobench.stats.forecast.timings import ALLTOALL, Timing
from gyrobench.study.decks.options import split_deck
from gyrobench.study.programs import Setup, program_or_deck
from gyrobench.suites.forecast.network import machine_file
from gyrobench.suites.forecast.page import Priced, publish


@dataclass(frozen=True)
class Request:
    sources: Sequence[Path]
    measured_on: Sequence[str]  # each is NODES or FILE=NODES
    ranks_per_node: int | None
    select: str | None  # one of the machines that the sources name
    nodes: Sequence[int]
    machine: Machine | None
    case: str | None  # a deck or a program
    options: Options  # the case's
    out: Path
    network_out: Path | None


def forecast(request: Request) -> None:
    check_no_sweep(request.out)
    if file := request.network_out:
        if file.is_dir() or not (file.parent.is_dir() or file.parent == request.out):
            raise InputError(f"--network-out needs a file's name in a folder that exists, not '{file}'")
        check_replaceable(file)
    timings, notes = _read(request)
    networked = request.machine if request.machine and request.machine.network else None
    if request.machine and not networked:
        notes.append("The machine file has no 'network', so the taper is not taken from it.")
    model = fit_model(_of_one_machine(timings, request.select), topology_of(networked))
    if request.nodes[0] == 1 and not all(curve.on_one_node(curve.operations[0]) for curve in _exchanges(model)):
        raise InputError("several nodes say nothing of an all-to-all within one; measure it, or leave 1 out of --nodes")
    fullest = max(curve.ranks_per_node for curve in _exchanges(model) or model.curves)
    ranks_per_node = request.ranks_per_node or fullest
    priced = _priced(request, model, ranks_per_node) if request.case else None
    network = machine_file(model, ranks_per_node, request.nodes[-1], networked) if request.network_out else ""
    publish(model, request.nodes, priced, notes, request.out)
    if request.network_out:
        write_output(request.network_out, network)
        say(f"Machine file: {request.network_out}")


def _exchanges(model: Model) -> list[Curve]:
    return [curve for curve in model.curves if curve.family == ALLTOALL]


def _read(request: Request) -> tuple[list[Timing], list[str]]:
    """A file that is named twice is read once."""
    sources = {path.resolve(): path for path in request.sources}
    nodes: dict[Path | None, int] = {}
    for word in request.measured_on:
        name, _, count = word.rpartition("=")
        if not (count.isdecimal() and 0 < len(count.lstrip("0")) < 8):
            raise InputError(f"--measured-on takes a number of nodes, or FILE=NODES, not {word!r}")
        if name and Path(name).resolve() not in sources:
            raise InputError(f"--measured-on names {name}, which is not among the files to read")
        nodes[Path(name).resolve() if name else None] = int(count)
    timings, notes = [], []
    for place, path in sources.items():
        found, left_out = read_timings(path, Stated(nodes.get(place, nodes.get(None)), request.ranks_per_node))
        timings += found
        notes += [f"{sentence}." for sentence in left_out]
    return timings, notes


def _of_one_machine(timings: list[Timing], select: str | None) -> list[Timing]:
    names = sorted({each.machine for each in timings} - {""})
    if select and select not in names:
        raise InputError(unknown("machine", select, names) if names else "no file names a machine; leave out --select")
    if len(names) > 1 and not select:
        raise InputError(f"the timings are of several machines ({some(names, 8, ', ')}); choose one with --select")
    chosen = [each for each in timings if not select or each.machine in (select, "")]
    if len({"simulated" in each.conditions for each in chosen}) > 1:
        raise InputError("some timings are simulated and some are measured; give one kind")
    if len({frozenset(each.conditions) & {"device-memory", "staged-memory"} for each in chosen}) > 1:
        raise InputError("the timings differ in --memory; give those of one")
    return chosen


def _priced(request: Request, model: Model, ranks_per_node: int) -> Priced:
    name, step_on, notes = _case(request, ranks_per_node)
    steps, refusals = [], []
    for nodes in request.nodes:
        try:
            steps.append(step_on(nodes))
        except InputError as reason:
            refusals.append(f"on {counted(nodes, 'node')} of {counted(ranks_per_node, 'rank')}, {reason}")
    if not steps:
        raise InputError(refusals[0])
    prices = [(step, price(model, step)) for step in steps]
    notes += [f"There is no forecast {refusal}." for refusal in refusals]
    return Priced(name, prices, [*notes, *_assumptions(model, ranks_per_node)])


def _case(request: Request, ranks_per_node: int) -> tuple[str, Callable[[int], Step], list[str]]:
    """Its name, its step on a number of nodes, and what that assumes."""
    program, implied = program_or_deck(request.case or "")
    options = {**request.options, **implied}
    if "variant" in options:
        raise InputError("a forecast is for the code's own messages, and never compares variants; leave out --variant")
    if "deck" in options:
        deck, rest = split_deck(options)
        if rest or deck.computation:
            unused = arguments(rest)[0] if rest else "--timing"
            raise InputError(f"a forecast prices a deck's messages alone, so it has no use for {unused}")
        assumed = [f"The deck does not tell, so this assumes: {described(deck.assumed)}."] if deck.assumed else []
        return deck.name, lambda nodes: deck_step(deck, nodes * ranks_per_node, ranks_per_node), assumed
    executables = Executables(program, {}, not is_built(program) and is_built(program, simulated=True))

    def step_on(nodes: int) -> Step:
        return program_step(executables, Setup("", nodes * ranks_per_node, 1, options), ranks_per_node)

    return program.name, step_on, []


def _assumptions(model: Model, ranks_per_node: int) -> Iterator[str]:
    yield "A step's forecast is of its messages alone: computation, packing, overlap and imbalance are left out."
    yield STEPS_UNTESTED
    if curve := model.nearest(ALLTOALL, ranks_per_node):
        if curve.ranks_per_node != ranks_per_node:
            yield (
                f"The costs are those measured at {curve.ranks_per_node} ranks a node, not at {ranks_per_node}, and "
                "the interval does not allow for that."
            )
        if ranks_per_node > 1 and not curve.on_one_node(ALLTOALL):
            yield "No all-to-all was measured on one node, so messages within a node are priced as if they left it."
