"""A machine whose speed a test chooses. The harness is the real one, and so are the programs' plans."""

import random
from datetime import UTC, datetime
from pathlib import Path

from gyrobench.site.sources import commit_of, source_tree
from gyrobench.suites.procurement.changes import digest
from gyrobench.suites.procurement.contents import bundled_sources
from procurement.fabricated import as_a_bid_writes, end_launch, record, write_lines

CLASS = "steps = 3\n[problems]\ntranspose = { grid = [64, 64] }\ngyro = { grid = [32, 20, 8, 4, 4], species = 2 }\n"
SITE = "cores_per_node = 2\nlauncher = 'mpich'\ncommand = ['true']\n"


class Bench:
    def __init__(self, gyrobench):
        self.gyrobench, self.launched, self.noise = gyrobench, [], random.Random(1)
        self.seconds, self.scatter, self.changes, self.interrupt_at, self.crash_at = {}, 0.005, {}, None, None
        self.sources, self.commit = digest(bundled_sources(source_tree())), commit_of(source_tree())
        Path("tender.toml").write_text(CLASS)
        Path("site.toml").write_text(SITE)

    def execute(self, launch):
        sweep, number = launch.folder.parents[1], len(self.launched)
        self.launched.append((sweep.name, launch.command))
        launch.write()
        launch.log.touch()
        if number == self.interrupt_at:
            raise KeyboardInterrupt
        if number == self.crash_at:
            (launch.folder / "exit-status").write_text("139\n")
            return launch
        program, (variant,) = sweep.name.partition("-")[0], launch.points
        step = self.seconds.get(program, 1) * self.noise.lognormvariate(0, self.scatter)
        problem = {"grid": [64, 64]} if program == "transpose" else {"grid": [32, 20, 8, 4, 4], "species": 2}
        started = datetime.fromtimestamp(60 * number, UTC).isoformat()
        keys = {"ranks": launch.ranks, "parameters": problem, "launch_id": launch.folder.name, "started": started}
        made = as_a_bid_writes(record(program, variant, [step] * 3, **keys | self.changes), self.sources)
        made["provenance"]["commit"] = self.commit
        write_lines(launch.folder / "records.jsonl", [{k: v for k, v in made.items() if not k.startswith("point")}])
        end_launch(sweep, made)
        return launch

    def bid(self, name, *words, size="tender.toml"):
        return self.gyrobench("bid", size, "--out", name, "--machine", "site.toml", "--ranks", 2, *words)

    def bundle(self, name):
        assert self.gyrobench("bundle", name).status == 0
        return f"{name}.tar.gz"

    def offer(self, name, *words):
        outcome = self.bid(name, *words)
        assert outcome.status == 0, outcome
        return self.bundle(name)
