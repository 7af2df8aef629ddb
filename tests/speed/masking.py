"""Measures how much communication each variant hides, on two namespace hosts with a rate-limited link.

The masking rate is that of the report. C is the variant's step under --only compute, in the launch before the
whole step's. T is the time that the link needs for the payload, which no variant's own can be shorter than.
The link's rate is set so that the payload takes the wanted share of C. A launch's time is its median step after a
warm-up, and the figures are medians over rounds. Needs root and two idle cores.
Options that are not listed here go to gyrobench-gkv.
"""

import argparse
import json
import shlex
import signal
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from gyrobench.stats.masking import CONTROL, Halves, masking_rates
from gyrobench.stats.samples import Sample
from testbed.cluster import Cluster, Unavailable

# A host has one core, and so none for the progress thread of an assistant variant.
VARIANTS = "blocking,simultaneous,master-spectral,master-dynamic,polled"
CASE = ["--grid", "768,768,4,2,16,1", "--modes", "129,64", "--procs", "2,1,1,1,1", "--scheme", "compact"]
STEPS = ["--steps", "2", "--warmup", "1"]
MPI_PHASES = ("transpose", "halo", "reduction", "progress")
# Each rank has a host to itself, and must not share a core with the other.
BIND = 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"'


@dataclass
class Times:
    """A variant's seconds, by round."""

    compute: list = field(default_factory=list)
    whole: list = field(default_factory=list)
    in_mpi: list = field(default_factory=list)
    progress_off: list = field(default_factory=list)


@dataclass
class Measurement:
    megabits: float
    on_link: float
    variants: dict

    def rates(self, variant, *, progress=True):
        own, control = self.variants[variant], self.variants[CONTROL]
        sent = [Sample(self.on_link)] * len(own.compute)

        def halves(compute, steps):
            return Halves(list(map(Sample, compute)), sent, list(map(Sample, steps)))

        steps = own.whole if progress else own.progress_off
        return [
            rate.value for rate in masking_rates(halves(own.compute, steps), halves(control.compute, control.whole))
        ]


def measure(program, options, variants, rounds, share=0.75, megabits=None):
    with Cluster(hosts=2, slots=1) as cluster:

        def launch(variant, *more):
            output = cluster.folder / "records.jsonl"
            output.unlink(missing_ok=True)
            command = ["mpirun", "-n", 2, "--bind-to", "none", "sh", "-c", BIND, "sh", program, *STEPS, *options]
            command += ["--variant", variant, *more, "--wisdom", cluster.folder / "wisdom", "--output", output]
            cluster.run(0, command, env=cluster.open_mpi_environment() | {"OMP_NUM_THREADS": "1"}, timeout=1800)
            return [json.loads(line) for line in output.read_text().splitlines()]

        plan = json.loads(cluster.run(0, [program, *options, "--variant", "blocking", "--plan"]).stdout)
        megabits_each_way = 8e-6 * plan["bytes_sent"] / 2
        megabits = megabits or megabits_each_way / (share * step_of(*launch(variants[-1], "--only", "compute")))
        for host in range(2):
            cluster.throttle(host, megabits, inbound=False, burst_kib=48)

        times = defaultdict(Times)
        for variant in list(dict.fromkeys([CONTROL, *variants])) * rounds:
            times[variant].compute.append(step_of(*launch(variant, "--only", "compute")))
            driven = variant.startswith(("assistant", "polled"))
            whole, *control = launch(variant, "--progress", "on,off" if driven else "on")
            times[variant].whole.append(step_of(whole))
            times[variant].in_mpi.append(sum(whole["phases"].get(name, {"mean": 0})["mean"] for name in MPI_PHASES))
            times[variant].progress_off += map(step_of, control)
    return Measurement(megabits, megabits_each_way / megabits, times)


def step_of(record):
    return median(record["step_seconds"])


def row(name, found):
    times = found.variants[name]
    cells = [f"{1e3 * median(each):.0f}" for each in (times.compute, times.whole, times.in_mpi)]
    rates = found.rates(name)
    cells.append(f"{median(rates):.0%} ({min(rates):.0%} to {max(rates):.0%})")
    cells.append(f"{median(found.rates(name, progress=False)):.0%}" if times.progress_off else "")
    return f"| `{name}` | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="the path of gyrobench-gkv")
    parser.add_argument("--share", type=float, default=0.75, help="the payload's time on the link, over C")
    parser.add_argument("--megabits", type=float, help="the link's rate, in place of --share")
    parser.add_argument("--rounds", type=int, default=5, help="of each variant's compute half and whole step")
    parser.add_argument("--variant", type=lambda text: text.split(","), default=VARIANTS)
    asked, more = parser.parse_known_args()
    # So that a timeout, too, closes the cluster and ends its ranks.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    try:
        found = measure(asked.program, CASE + more, asked.variant, asked.rounds, asked.share, asked.megabits)
    except (Unavailable, RuntimeError) as reason:
        sys.exit(str(reason))

    print(shlex.join(CASE + more))
    print(f"Emulated link of {found.megabits:.0f} Mbit/s, on which the payload takes {1e3 * found.on_link:.0f} ms.")
    print("| Variant | C, ms | Step | In MPI | Masked | Progress off |")
    print("|---" * 6 + "|")
    for name in found.variants:
        print(row(name, found))


if __name__ == "__main__":
    main()
