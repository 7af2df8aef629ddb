"""A ReFrame check of gyrobench's skeletons. docs/ci.md shows how to run it."""

import json
import shlex
from pathlib import Path
from statistics import median

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import parameter, performance_function, run_before, sanity_function, variable


@rfm.simple_test
class GyrobenchCheck(rfm.RunOnlyRegressionTest):
    """ReFrame schedules and launches the program. Its record, not its output, is judged."""

    program = parameter(["transpose", "nemorb", "gyro", "gkv", "gts"])

    #: The folder of the programs. By default they are on the path.
    bin_dir = variable(str, value="")
    #: By default, the paper's own.
    variant = variable(str, value="")
    #: For the program, such as "--grid 8192,8192". With none, it runs its default problem.
    options = variable(str, value="")

    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    sourcesdir = None
    num_tasks = 2
    num_cpus_per_task = 1
    exclusive_access = True
    time_limit = "10m"
    tags = {"gyrobench"}

    BASELINES = {"transpose": "xor", "nemorb": "xor", "gyro": "paper", "gkv": "blocking", "gts": "mpi-ss"}

    @run_before("run")
    def set_command(self):
        self.executable = shlex.quote(str(Path(self.bin_dir, f"gyrobench-{self.program}")))
        words = ["--variant", self.variant or self.BASELINES[self.program], "--expect-ranks", str(self.num_tasks)]
        self.executable_opts = [*map(shlex.quote, [*words, *shlex.split(self.options)]), "--output", "records.jsonl"]
        self.env_vars["OMP_NUM_THREADS"] = str(self.num_cpus_per_task)
        self.prerun_cmds = [*self.prerun_cmds, "rm -f records.jsonl"]
        self.keep_files = ["records.jsonl"]

    def records(self):
        path = Path(self.stagedir, "records.jsonl")
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @sanity_function
    def verified(self):
        records = self.records()
        sn.evaluate(sn.assert_eq(len(records), 1, "there are {0} records, not {1}"))
        (record,) = records
        return sn.assert_true(record["verified"], record.get("wrong") or record.get("unavailable") or "unverified")

    @performance_function("s")
    def step_time(self):
        return median(self.records()[0]["step_seconds"])
