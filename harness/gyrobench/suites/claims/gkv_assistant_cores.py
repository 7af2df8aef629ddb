"""Nakata et al.: assistant cores let GKV's threads take a static schedule."""

from gyrobench.suites.claims._claim import ALIKE, Claim, Needs, Paper, Rule, Unit
from gyrobench.suites.claims._evidence import Evidence, Reading, ratio
from gyrobench.suites.claims._experiment import Experiment, Site

# With the default chunk, a dynamic schedule takes one task at a time, and a static one a thread's share. Both grids
# make that share 16 tasks.
_SHARE = 16
_chunks = {"title": "GKV step by OpenMP schedule", "vary": {"chunk": [False, _SHARE]}}
_eleven_billion = {"grid": [256, 256, 96, 48, 18, 2], "modes": [161, 80], "procs": [4, 6, 3, 3, 2]}
_one_rank = {"grid": [64, 64, 4, 8, 8, 1], "modes": [41, 20], "procs": [1, 1, 1, 1, 1]}
SCHEDULES = (
    Experiment(
        "gkv-schedules-cluster",
        Site.CLUSTER,
        "gkv-chunk",
        {**_chunks, "ranks": [432], "options": _eleven_billion},
        assistants=True,
    ),
    Experiment(
        "gkv-schedules-node", Site.NODE, "gkv-chunk", {**_chunks, "ranks": [1], "threads": [2], "options": _one_rank}
    ),
)


def _static_gain(evidence: Evidence) -> Reading:
    return ratio(*evidence.variants(["master-dynamic", "assistant-static"], chunk=False))


def _dynamic_lag(evidence: Evidence) -> Reading:
    dynamic = evidence.series(f"assistant-dynamic with chunk {_SHARE}", variant="assistant-dynamic", chunk=_SHARE)
    return ratio(dynamic, *evidence.variants(["assistant-static"], chunk=False))


_FX100 = "On a Fujitsu FX100 with 2 assistant cores a node, for about 10 billion points on 432 ranks of 16 threads."
_NEEDS = Needs(432, 16, remark="with a spare core for each rank")

PAPER = Paper(
    "gkv-assistant-cores",
    "GKV: assistant cores",
    "Nakata, Nunami, Satake, Kasai, Maeyama, Watanabe and Idomura, Fully non-blocking communication-computation "
    "overlap using assistant cores towards Exa-scale computing.",
    [
        Claim(
            "gkv-static-schedule",
            "Assistant cores with a static OpenMP schedule beat a master thread with a dynamic one",
            "22.5% faster: 1.225×",
            f"{_FX100} The dynamic chunk was 1.",
            "master-dynamic's time over assistant-static's",
            _static_gain,
            Rule.gain(1.225),
            _NEEDS,
            SCHEDULES,
        ),
        Claim(
            "gkv-dynamic-chunk",
            "The dynamic OpenMP schedule catches up once its chunk nears the static one",
            "comparable",
            f"{_FX100} The text gives no times.",
            "assistant-dynamic's time at that chunk over assistant-static's",
            _dynamic_lag,
            Rule(Unit.RATIO, high=1 + ALIKE),
            _NEEDS,
            SCHEDULES,
        ),
    ],
)
