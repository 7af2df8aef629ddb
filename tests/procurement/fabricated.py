"""Sweeps' folders with chosen times, written without the harness."""

import hashlib
import json
from itertools import count
from statistics import median

_launch_numbers = count()


def record(program, variant, steps, *, ranks=2, threads=1, nodes=1, vary=None, parameters=None, **changes):
    point = {"variant": variant, "ranks": ranks, "threads": threads, "vary": vary or {}}
    middle = sorted(steps)[len(steps) // 2]
    phases = {"poloidal fft": 0.5, "transpose": 0.3, "toroidal fft": 0.2}
    return {
        "schema": 1,
        "program": program,
        "variant": variant,
        "role": "variant",
        "ranks": ranks,
        "threads": threads,
        "nodes": nodes,
        "parameters": {"steps": len(steps), "warmup": 2, "seed": 1, "only": None, "ranks_per_node": None}
        | (parameters or {"grid": [64, 64]})
        | point["vary"],
        "launch_id": f"launch-{next(_launch_numbers)}",
        "started": "2030-01-01T00:00:00Z",
        "position": 1,
        "verified": True,
        "checksum": 296.25,
        "step_seconds": list(steps),
        "phases": {
            name: {"min": share * middle / 2, "mean": share * middle, "max": middle, "slowest_host": "n0"}
            for name, share in phases.items()
        },
        "bytes_sent": 1024 * (ranks - 1),
        "bytes_off_node": 0,
        "setup_seconds": {"mpi_init": 0.25, "planning": 0.001, "first_step": 2 * middle},
        "memory": {"program_bytes": 2**24 // ranks, "mpi_bytes": 2**22},
        "results": {"limits": {"floor_seconds": middle / 2}, "error_norm": 1e-16},
        "conditions": [],
        "provenance": {
            "version": "0.1.0",
            "commit": "0123456789ab",
            "compiler": "GCC version 12.2.0",
            "flags": "-O3 -g -march=native -fopenmp",
            "mpi_library": "Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4, repo rev: v4.1.4, May 26, 2022",
            "mpi_thread_level": "serialized",
            "cpu": "Fabricated CPU",
            "hosts": [f"n{node}" for node in range(nodes)],
            "job_id": "",
            "binding": ["0", "1"],
            "environment": {"OMP_NUM_THREADS": str(threads), "OMP_PLACES": "cores", "OMP_PROC_BIND": "close"},
        },
        "point_id": hashlib.sha256(json.dumps(point, sort_keys=True).encode()).hexdigest()[:16],
        "point": point,
        **changes,
    }


def as_a_bid_writes(plain, sources):
    """With the keys that release 0.1.0 lacked."""
    keys = {"bytes_direct": plain["bytes_sent"], "untimed_seconds": 2}
    return keys | plain | {"provenance": {"sources": sources, "real_digits": 53} | plain["provenance"]}


def write_lines(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_sweep(folder, records, **study):
    points = {each["point_id"]: each["point"] for each in records}
    usual = {
        "program": records[0]["program"],
        "scaling": "strong",
        "ranks": sorted({point["ranks"] for point in points.values()}),
        "threads": sorted({point["threads"] for point in points.values()}),
        "variants": list(dict.fromkeys(point["variant"] for point in points.values())),
        "launches": len(records) // len(points),
        "options": {},
        "vary": {},
        "at": {},
    }
    write_lines(folder / "records.jsonl", records)
    write_lines(
        folder / "sweep.json", [{"schema": 1, "study": usual | study, "machine": {}, "point_ids": list(points)}]
    )
    return folder


def write_launch(sweep, name, records):
    """What a launch leaves in its own folder: the program's records, before the harness marks them."""
    folder = sweep / "launches" / name
    manifest = {"command": {"words": [], "environment": {}}, "ranks": 2, "threads": 1, "points": {}, "conditions": []}
    write_lines(folder / "launch.json", [{"schema": 1, **manifest}])
    write_lines(folder / "records.jsonl", [{k: v for k, v in r.items() if not k.startswith("point")} for r in records])
    (folder / "output.log").write_text("verified\n")


def end_launch(sweep, record):
    """The log, status and elapsed time of a launch that wrote this record."""
    folder = sweep / "launches" / record["launch_id"]
    steps = [step if step and step < 1e9 else 1 for step in record["step_seconds"]]
    row = "".join(f"{1000 * pick(steps):12.4f}" for pick in (median, min, max))
    (folder / "output.log").write_text(f"gyrobench-{record['program']}: 4 rank(s)\nxor {row}    21.6 KiB  verified\n")
    (folder / "exit-status").write_text("0\n")
    (folder / "elapsed-seconds").write_text(f"{round(sum(steps) + 3)}\n")
