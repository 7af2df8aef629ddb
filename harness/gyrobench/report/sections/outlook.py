"""For `scale`: the forecast beyond the last rung."""

from collections.abc import Iterator

from gyrobench.base.units import counted
from gyrobench.data.results import Results
from gyrobench.data.scale import Ladder
from gyrobench.report.blocks import Paragraph, Section, Table
from gyrobench.report.forecast import UNTESTED, forecast_of, with_interval

ORDER = 4

_METHOD = (
    "None of these was run. The last rung's communication is scaled by the price of its messages on a model of this "
    "network, and the rest of its step is shared evenly among the ranks. 'gyrobench forecast' on this folder shows the "
    "model, and prices each phase."
)


def sections(results: Results) -> Iterator[Section]:
    if not (isinstance(results, Ladder) and (outlook := results.outlook)):
        return
    rows = [
        [str(each.nodes), str(each.ranks), with_interval(forecast_of(each)), each.settings] for each in outlook.rungs
    ]
    furthest = outlook.rungs[-1]
    advice = (
        f"One further run, on {counted(outlook.next_nodes, 'node')}, would narrow these most. The interval on "
        f"{counted(furthest.nodes, 'node')} would then span a factor of {outlook.span_then:.1f}, "
        f"not {furthest.high / furthest.low:.1f}."
    )
    table = Table(["Nodes", "Ranks", "Forecast step (80% interval)", "Settings"], rows, _METHOD)
    warnings = [UNTESTED] if furthest.untested else []
    yield Section("Forecast beyond the last rung", [table, *map(Paragraph, [*warnings, advice, *outlook.caveats])])
