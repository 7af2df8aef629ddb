"""Measures how much communication each variant hides, on two namespace hosts with a rate-limited link.

The masking rate is (C + T - whole step) / T, where C and T are the same variant's steps under --only compute and
--only communication. The link's rate is set so that T is the wanted share of C. A launch's time is its fastest
step, and the figures are medians over rounds. Needs root and two idle cores.
Options that are not listed here go to gyrobench-gkv.
"""

import argparse
import json
import shlex
import signal
import sys
from collections import defaultdict
from statistics import median

from testbed.cluster import Cluster, Unavailable

VARIANTS = "blocking,simultaneous,master-spectral,master-dynamic,assistant-dynamic,assistant-static,polled"
DEFAULTS = ["--grid", "512,512,4,2,16,1", "--modes", "129,64", "--procs", "2,1,1,1,1", "--scheme", "compact"]
DEFAULTS += ["--steps", "2", "--warmup", "0"]
# Each rank has a host to itself, and must not share a core with the other.
BIND = 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"'


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="the path of gyrobench-gkv")
    parser.add_argument("--share", type=float, default=0.75, help="T / C")
    parser.add_argument("--rounds", type=int, default=3, help="of one launch of each kind")
    parser.add_argument("--megabits", type=float, help="the link's rate, in place of --share")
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

    def time(part, variants, *more):
        for record in launch(cluster, settings, [*options, "--variant", ",".join(variants), *more]):
            seconds[record["variant"], part].append(min(record["step_seconds"]))

    variants = settings.variant.split(",")
    megabits = settings.megabits
    if not megabits:
        time("trial", variants[-1:], "--only", "compute")
        plan = json.loads(cluster.run(0, [settings.program, *options, "--plan"]).stdout)
        megabits = 8e-6 * plan["bytes_sent"] / 2 / (settings.share * seconds[variants[-1], "trial"][0])
    for host in range(2):
        cluster.throttle(host, megabits, inbound=False)

    for _ in range(settings.rounds):
        time("compute", variants, "--only", "compute")
        time("whole", variants)
        if driven := [name for name in variants if name.startswith(("assistant", "polled"))]:
            time("off", driven, "--progress", "off")
        time("communication", variants, "--only", "communication")
    return megabits, seconds


def row(name, seconds):
    compute, sent, whole, off = (seconds[name, part] for part in ("compute", "communication", "whole", "off"))

    def rates(steps):
        return [(c + t - step) / t for c, t, step in zip(compute, sent, steps, strict=True)]

    c, t = median(compute), median(sent)
    control = f"{median(rates(off)):.0%}" if off else ""
    figures = f"{1e3 * c:8.0f}{1e3 * t:8.0f}{t / c:6.2f}{1e3 * median(whole):9.0f}{median(rates(whole)):8.0%}"
    return f"{name:20}{figures}{control:>14}  " + " ".join(f"{rate:.0%}" for rate in rates(whole))


def main():
    settings, more = parse_arguments()
    options = DEFAULTS + more
    # So that a timeout, too, closes the cluster and ends its ranks.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    try:
        with Cluster(hosts=2, slots=1) as cluster:
            megabits, seconds = measure(cluster, settings, options)
    except (Unavailable, RuntimeError) as reason:
        sys.exit(str(reason))

    print(f"{shlex.join(options)}; emulated link of {megabits:.0f} Mbit/s")
    print(f"{'variant':20}{'C ms':>8}{'T ms':>8}{'T/C':>6}{'step ms':>9}{'masked':>8}{'progress off':>14}  by round")
    for name in settings.variant.split(","):
        print(row(name, seconds))


if __name__ == "__main__":
    main()
