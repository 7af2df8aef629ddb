"""Measures how much communication each variant hides, on two namespace hosts with a rate-limited link.

The masking rate is (C + T - whole step) / T, where T is blocking's step under --only communication, and C the
variant's own under --only compute, in the launch before the whole step's. Blocking always runs: it overlaps
nothing, so its rate shows the error. The link's rate is set so that T is the wanted share of C. A launch's time is
its median step after a warm-up, and the figures are medians over rounds. Needs root and two idle cores.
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
DEFAULTS = ["--grid", "512,512,4,2,8,1", "--modes", "129,64", "--procs", "2,1,1,1,1", "--scheme", "compact"]
DEFAULTS += ["--steps", "3", "--warmup", "1"]
CONTROL = "blocking"
MPI_PHASES = ("transpose", "halo", "reduction", "progress")
# Each rank has a host to itself, and must not share a core with the other.
BIND = 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"'


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="the path of gyrobench-gkv")
    parser.add_argument("--share", type=float, default=0.75, help="T / C")
    parser.add_argument("--rounds", type=int, default=5, help="of each variant's compute half and whole step")
    parser.add_argument("--megabits", type=float, help="the link's rate, in place of --share")
    parser.add_argument("--burst", type=int, default=48, help="KiB that the link passes at once after a pause")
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
    """Gives the link's Mbit/s, the link's seconds for a step's bytes, and each round's seconds by (variant, part)."""
    seconds = defaultdict(list)

    def time(variant, parts, *more):
        records = launch(cluster, settings, [*options, "--variant", variant, *more])
        for part, record in zip(parts, records, strict=True):
            seconds[variant, part].append(median(record["step_seconds"]))
            seconds[variant, part, "mpi"].append(seconds_in_mpi(record))

    plan = json.loads(cluster.run(0, [settings.program, *options, "--variant", CONTROL, "--plan"]).stdout)
    megabits_each_way = 8e-6 * plan["bytes_sent"] / 2
    rate = settings.megabits
    if not rate:
        time(settings.variants[-1], ["trial"], "--only", "compute")
        rate = megabits_each_way / (settings.share * seconds[settings.variants[-1], "trial"][0])
    for host in range(2):
        cluster.throttle(host, rate, inbound=False, burst_kib=settings.burst)

    # The link sets T, so it does not drift as C does.
    for variant in settings.variants:
        time(variant, ["communication"], "--only", "communication")
    for _ in range(settings.rounds):
        for variant in settings.variants:
            time(variant, ["compute"], "--only", "compute")
            if variant.startswith(("assistant", "polled")):
                time(variant, ["whole", "off"], "--progress", "on,off")
            else:
                time(variant, ["whole"])
    return rate, megabits_each_way / rate, seconds


def seconds_in_mpi(record):
    return sum(phase["mean"] for name, phase in record["phases"].items() if name in MPI_PHASES)


def row(name, seconds):
    compute, whole, off = (seconds[name, part] for part in ("compute", "whole", "off"))
    (t,), (own,) = seconds[CONTROL, "communication"], seconds[name, "communication"]

    def rates(steps):
        return [(c + t - step) / t for c, step in zip(compute, steps, strict=True)]

    c = median(compute)
    times = "".join(f"{1e3 * each:8.0f}" for each in (c, t, own, median(whole), median(seconds[name, "whole", "mpi"])))
    control = f"{median(rates(off)):.0%}" if off else ""
    by_round = " ".join(f"{rate:.0%}" for rate in rates(whole))
    return f"{name:20}{times}{t / c:8.2f}{median(rates(whole)):8.0%}{control:>14}  {by_round}"


def main():
    settings, more = parse_arguments()
    settings.variants = list(dict.fromkeys([CONTROL, *settings.variant.split(",")]))
    options = DEFAULTS + more
    # So that a timeout, too, closes the cluster and ends its ranks.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    try:
        with Cluster(hosts=2, slots=1) as cluster:
            megabits, on_link, seconds = measure(cluster, settings, options)
    except (Unavailable, RuntimeError) as reason:
        sys.exit(str(reason))

    print(shlex.join(options))
    print(f"Emulated link of {megabits:.0f} Mbit/s, on which a step's payload takes {1e3 * on_link:.0f} ms")
    columns = "".join(f"{name:>8}" for name in ("C", "T", "own T", "step", "in MPI", "T/C", "masked"))
    print(f"{'variant; times in ms':20}{columns}{'progress off':>14}  by round")
    for name in settings.variants:
        print(row(name, seconds))


if __name__ == "__main__":
    main()
