"""One job's folder: its script, what it was to launch, and how it ended."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from gyrobench.data.records import SCHEMA, checked, read_json, write_json

JOBS = "jobs"
_MANIFEST = "job.json"


@dataclass
class Job:
    folder: Path
    submission: int  # the run of `sweep` that made it, from 1
    number: int  # its place in that submission
    nodes: int
    timeout: float  # of each launch
    launches: list[str]
    id: str = ""

    @classmethod
    def find_all(cls, sweep: Path) -> list[Self]:
        paths = sweep.glob(f"{JOBS}/*/{_MANIFEST}")
        jobs = [checked(cls, read_json(path) | {"folder": path.parent}, path) for path in paths]
        return sorted(jobs, key=lambda job: (job.submission, job.number))

    def save(self) -> None:
        fields = {key: value for key, value in asdict(self).items() if key != "folder"}
        write_json(self.folder / _MANIFEST, {"schema": SCHEMA, **fields})

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def script(self) -> Path:
        return self.folder / "job.sh"

    @property
    def ending(self) -> str:
        """The script's last word: `finished` or `interrupted`. A job that was killed outright has none."""
        return _last_line(self.folder / "ended")

    @property
    def last_output(self) -> str:
        return _last_line(self.folder / "output.log")

    @property
    def over(self) -> bool:
        """Whether it is known, without asking the scheduler, that it will launch nothing more."""
        return self.ending == "finished" or (self.folder / "closed").exists()

    def close(self) -> None:
        (self.folder / "closed").touch()


def _last_line(path: Path) -> str:
    return path.read_text(errors="replace").strip().rpartition("\n")[2][:200] if path.exists() else ""
