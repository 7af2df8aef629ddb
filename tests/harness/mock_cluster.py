"""Mock batch systems that answer in each one's own format. A job runs only when a test says so."""

import os
import subprocess
from pathlib import Path

# For each: its submit, queue and cancel commands; what a submission prints; and a queue's heading and line.
DIALECTS = {
    "slurm": ("sbatch", "squeue", "scancel", "%s;cluster", "", "%s %s %s (None)"),
    "pbs": (
        "qsub",
        "qstat",
        "qdel",
        "%s.pbs01",
        "Job ID Username",
        "%s.pbs01 me workq %s -- 2 8 -- 00:10 %s --",
    ),
    "lsf": ("bsub", "bjobs", "bkill", "Job <%s> is submitted to queue <q2>.", "", "%s %s %s"),
    "pjm": ("pjsub", "pjstat", "pjdel", "%s", "JOB_ID JOB_NAME MD ST USER", "%s %s NM %s me - 0001:00:00 2"),
}

SUBMIT = """[ "$(ls "$QUEUE" | wc -l)" -lt "${{MOCK_MOST_JOBS:-999}}" ] || {{ echo "too many jobs" >&2; exit 1; }}
echo >> "$QUEUE.count"
id=$((100 + $(wc -l < "$QUEUE.count")))
printf '%s' "$PWD" > "$QUEUE/$id"
printf '{answer}\\n' "$id"
"""
LIST = """[ -z "$MOCK_QUEUE_DOWN" ] || {{ echo "Invalid job id specified" >&2; exit 1; }}
echo '{heading}'
for id in $(ls "$QUEUE"); do
    printf '{line}\\n' "$id" "$(basename "$(cat "$QUEUE/$id")")" "${{MOCK_STATE:-PENDING}}"
done
"""
CANCEL = 'for id; do rm "$QUEUE/$id"; done\n'


class MockCluster:
    def __init__(self, site):
        self.site = site
        self.queue = site.folder / "queue"
        self.queue.mkdir()
        self.local_machine = site.machine.read_text()
        for submit, listing, cancel, answer, heading, line in DIALECTS.values():
            site.script(f"mocks/{submit}", "#!/bin/sh\n" + SUBMIT.format(answer=answer))
            site.script(f"mocks/{listing}", "#!/bin/sh\n" + LIST.format(heading=heading, line=line))
            site.script(f"mocks/{cancel}", "#!/bin/sh\n" + CANCEL)
        site.script("mocks/scontrol", "#!/bin/sh\necho $3 | tr , '\\n'\n")
        site.monkeypatch.setenv("QUEUE", str(self.queue))
        site.monkeypatch.setenv("PATH", f"{site.folder / 'mocks'}:{os.environ['PATH']}")
        # Drawing takes longer than all else here.
        site.monkeypatch.setattr("gyrobench.report.page.write_report", lambda _, folder, **__: folder / "report.html")
        self.configure()

    def configure(self, more="", scheduler="slurm"):
        self.site.machine.write_text(f"{self.local_machine}nodes = 4\nscheduler = '{scheduler}'\n{more}")

    def sweep(self, study, *words):
        return self.site.gyrobench("sweep", study, "--out", self.site.out, *words)

    def status(self, *words):
        return self.site.gyrobench("status", self.site.out, *words)

    def jobs(self):
        """The folders of the queued jobs, by id."""
        return {path.name: Path(path.read_text()) for path in sorted(self.queue.iterdir())}

    def scripts(self):
        return [(folder / "job.sh").read_text() for folder in self.jobs().values()]

    def start(self, number):
        folder = self.jobs()[number]
        with (folder / "output.log").open("w") as log:
            return subprocess.Popen(["bash", "job.sh"], cwd=folder, stdout=log, stderr=log)

    def build_and_submit(self, kit):
        """Moves it first. Its make copies the mock programs."""
        self.site.script("mocks/make", '#!/bin/sh\necho "$@" >> make.log; cp -r "$GYROBENCH_BUILD" source/\n')
        kit = (self.site.folder / kit).rename(self.site.folder / "on the $(cluster)")
        for script in ("build.sh", "submit.sh"):
            subprocess.run(["bash", kit / script], check=True, timeout=120)
        return kit

    def drop(self, number):
        (self.queue / number).unlink()

    def run_all(self):
        for number in self.jobs():
            self.start(number).wait(120)
            self.drop(number)
