"""Measures how much communication each variant hides, on two namespace hosts with a rate-limited link.

The masking rate is (C + T - whole step) / T, where C and T are the same variant's steps under --only compute and
--only communication. The link's rate is set so that T is the wanted share of C. Each time is the fastest step
of all its launches, since whatever else runs on the machine only adds to it. Needs root and two idle cores.
Options that are not listed here go to gyrobench-gkv.
"""

import argparse
import json
import shlex
import sys
from collections import defaultdict

from testbed.cluster import Cluster, Unavailable

VARIANTS = "blocking,simultaneous,master-spectral,master-dynamic,assistant-dynamic,assistant-static,polled"
DEFAULTS = ["--grid", "512,512,4,2,8,1", "--modes", "129,64", "--procs", "2,1,1,1,1", "--scheme", "compact"]
DEFAULTS += ["--steps", "3", "--warmup", "0"]
# Each rank has a host to itself, and must not share a core with the other.
BIND = 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"'


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="the path of gyrobench-gkv")
    parser.add_argument("--share", type=float, default=0.75, help="T / C")
    parser.add_argument("--launches", type=int, default=3, help="of each kind, in turn")
    parser.add_argument("--variant", default=VARIANTS)
    parser.add_argument("--each", type=shlex.split, default=[], help="a command that wraps each rank")
    return parser.parse_known_args()


def launch(cluster, settings, options):
    output = cluster.folder / "records.jsonl"
    output.unlink(missing_ok=True)
    command = ["mpirun", "-n", 2, "--bind-to", "none", "sh", "-c", BIND, "sh", *settings.each, settings.program]
    command += [*options, "--wisdom", cluster.folder / "wisdom", "--output", output]
    cluster.run(0, command, env=cluster.open_mpi_environment() | {"OMP_NUM_THREADS": "1"}, timeout=1800)
    return [json.loads(line) for line in output.read_text().splitlines()]


def measure(cluster, settings, options):
    """Gives the link's Mbit/s, and each launch's seconds by (variant, part)."""
    seconds = defaultdict(list)

    def add(part, *more, variants=settings.variant):
        for record in launch(cluster, settings, [*options, "--variant", variants, *more]):
            seconds[record["variant"], part].append(min(record["step_seconds"]))
            yield record

    (trial, *_) = add("trial", "--only", "compute", variants=settings.variant.split(",")[-1])
    plan = json.loads(cluster.run(0, [settings.program, *options, "--plan"]).stdout)
    megabits = 8e-6 * plan["bytes_sent"] / 2 / (settings.share * min(trial["step_seconds"]))
    for host in range(2):
        cluster.throttle(host, megabits, inbound=False)

    driven = ",".join(name for name in settings.variant.split(",") if name.startswith(("assistant", "polled")))
    for _ in range(settings.launches):
        list(add("compute", "--only", "compute"))
        list(add("whole"))
        list(add("communication", "--only", "communication"))
        list(add("off", "--progress", "off", variants=driven) if driven else [])
    return megabits, seconds


def main():
    settings, more = parse_arguments()
    options = DEFAULTS + more
    try:
        with Cluster(hosts=2, slots=1) as cluster:
            megabits, seconds = measure(cluster, settings, options)
    except (Unavailable, RuntimeError) as reason:
        sys.exit(str(reason))

    print(f"{shlex.join(options)}; emulated link of {megabits:.0f} Mbit/s; {settings.launches} launch(es)")
    print(f"{'variant':20}{'C ms':>8}{'T ms':>8}{'T/C':>6}{'step ms':>9}{'masked':>8}{'progress off':>14}")
    for name in settings.variant.split(","):
        c, t, whole = (min(seconds[name, part]) for part in ("compute", "communication", "whole"))
        control = f"{(c + t - min(seconds[name, 'off'])) / t:.0%}" if seconds[name, "off"] else ""
        times = f"{1e3 * c:8.1f}{1e3 * t:8.1f}{t / c:6.2f}{1e3 * whole:9.1f}"
        print(f"{name:20}{times}{(c + t - whole) / t:8.0%}{control:>14}")


if __name__ == "__main__":
    main()
