"""Stands in for a Fortran program: the same options and records, with times from a formula and faults on demand.

MOCK_FAULTS maps a variant to what goes wrong with it: wrong, unavailable, crash, hang or stall.
MOCK_CONDITIONS gives the records conditions.
MOCK_SECONDS replaces variants' times on one rank, and MOCK_SUM adds a phase of so many seconds on any ranks.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SECONDS_ON_ONE_RANK = {"xor": 0.08, "alltoall": 0.08, "direct": 0.02, "fftw": 0.16, "copy": 0.01}
KNOWN = {"variant", "output", "launch-id", "expect-ranks", "ranks", "threads", "wisdom", "plan", "list-variants"}
KNOWN |= {"grid", "procs", "n-max", "steps", "warmup", "spectrum", "only", "ranks-per-node", "fftw-effort", "batch"}
KNOWN |= {"rank-map", "restart"}


def refuse(message):
    print(f"gyrobench-mock: {message}", file=sys.stderr)
    sys.exit(2)


def parse(words):
    following = [*words[1:], "--"]
    options = {w[2:]: True if v[:2] == "--" else v for w, v in zip(words, following, strict=True) if w[:2] == "--"}
    for key in options.keys() - KNOWN:
        refuse(f"unknown option --{key}")
    return options


def hang():
    """Like a rank, the child has a process group of its own, and ignores a polite request to end."""
    deaf = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(100)"
    child = subprocess.Popen([sys.executable, "-S", "-c", deaf], process_group=0)
    Path("pids").write_text(f"{os.getpid()} {child.pid}")
    time.sleep(100)


def record_of(variant, position, ranks, options):
    alone = (SECONDS_ON_ONE_RANK | json.loads(os.environ.get("MOCK_SECONDS", "{}")))[variant]
    shared, serial = alone / ranks * (0.5 if "only" in options else 1), float(os.environ.get("MOCK_SUM", 0))
    seconds = shared + serial
    phases = {"exchange": {"min": shared / 4, "mean": shared / 2, "max": shared, "slowest_host": "n'0\"<b>"}}
    phases |= {"sum": dict.fromkeys(("min", "mean", "max"), serial)} if serial else {}
    first, cpu = position == 1, os.environ.get("MOCK_CPU", "Mock CPU")
    variables = {name: value for name, value in os.environ.items() if name.startswith("UCX_")}
    return {
        "schema": 1,
        "program": Path(sys.argv[0]).name.removeprefix("gyrobench-"),
        "variant": variant,
        "role": {"copy": "bound", "fftw": "peer"}.get(variant, "variant"),
        "ranks": ranks,
        "threads": int(os.environ["OMP_NUM_THREADS"]),
        "nodes": 1,
        "parameters": {key: options[key] for key in ("grid", "procs", "spectrum", "ranks-per-node") if key in options},
        "launch_id": options.get("launch-id", os.urandom(8).hex()),
        "started": "2030-01-01T00:00:00Z",
        "position": position,
        "verified": "only" not in options,
        "step_seconds": [seconds, 9 * seconds, seconds],
        "phases": phases,
        "bytes_sent": 1024 * (ranks - 1),
        "bytes_off_node": 0,
        "setup_seconds": {"mpi_init": 0.25, "planning": 0.001, "first_step": 2 * seconds if first else None},
        "memory": {"program_bytes": 2**24 // ranks, "mpi_bytes": 2**22 if first else None},
        "conditions": ["partial-step"] if "only" in options else os.environ.get("MOCK_CONDITIONS", "").split(),
        "results": {},
        "provenance": {
            "commit": "abc",
            "cpu": cpu,
            "hosts": ["n'0\"<b>"],
            "environment": variables,
        },
    }


def plan_of(variant, ranks, options):
    per_node, each = min(ranks, int(options.get("ranks-per-node", ranks))), 2**24 // ranks
    return {
        "variant": variant,
        "parameters": {"grid": options.get("grid")},
        "ranks_per_node": per_node,
        "memory_bytes_per_rank": each,
        "memory_bytes_per_node": each * per_node * (2 if variant == "alltoall" else 1),
        "bytes_sent": 1024 * (ranks - 1),
        "bytes_off_node": 0,
        "most_busy_ranks": 1024,
        "idle_ranks": False,
    }


def main():
    options = parse(sys.argv[1:])
    if "list-variants" in options:
        print("\n".join(f"{name}  a mock" for name in SECONDS_ON_ONE_RANK))
        return 0
    if "plan" in options:
        if os.environ.get("MOCK_PLAN_CRASHES") == Path(sys.argv[0]).name:
            os.kill(os.getpid(), signal.SIGKILL)
        for _ in options.get("spectrum", "").split(","):
            for variant in options.get("variant", "xor").split(","):
                print(json.dumps(plan_of(variant, int(options.get("ranks", 1)), options)))
        return 0
    ranks = int(os.environ["MOCK_WORLD"])
    if ranks != int(options["expect-ranks"]):
        refuse(f"--expect-ranks is {options['expect-ranks']}, but the world has {ranks}")
    named = options.get("variant", "all") != "all"
    status = 0
    for position, variant in enumerate(options["variant"].split(",") if named else SECONDS_ON_ONE_RANK, start=1):
        record = record_of(variant, position, ranks, options)
        fault = json.loads(os.environ.get("MOCK_FAULTS", "{}")).get(variant)
        if fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        elif fault == "hang":
            hang()
        elif fault == "stall":
            Path("pids").write_text(str(os.getpid()))
            time.sleep(100)
        elif fault == "wrong":
            record.update(verified=False, wrong="element 7 differs", step_seconds=[1e-6])
            status = 1
        elif fault == "unavailable":
            record.update(verified=False, unavailable="built without it", step_seconds=[])
            status = status or 2 * named
        if "output" in options:
            with Path(options["output"]).open("a") as file:
                file.write(json.dumps(record) + "\n")
            Path(options["output"]).with_name(f"trace-{variant}.json").write_text(str(ranks))
        print(f"{variant} ran on {ranks} ranks")
    return status


if __name__ == "__main__":
    sys.exit(main())
