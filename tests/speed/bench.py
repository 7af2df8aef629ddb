"""Prints the table of docs/speed.md: each speed target beside its peer or limit. It needs two idle cores."""

import argparse
from pathlib import Path

from speed.cases import gains, untargeted, with_targets, without_targets
from speed.commands import Masking, with_deadlines


def main():
    parts = {
        "gains": [*untargeted(gains())],
        "targets": [*with_targets(), Masking(), *with_deadlines()],
        "others": [*without_targets()],
    }
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("programs", nargs="*", help="or masking, or commands; by default, all")
    parser.add_argument("--part", choices=parts, help="only one of the tables")
    parser.add_argument("--launches", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("--wisdom", type=lambda text: Path(text).resolve(), default="build/bench.wisdom")
    settings = parser.parse_args()
    cases = [case for name, part in parts.items() if settings.part in (None, name) for case in part]
    if unknown := set(settings.programs) - {case.program for case in cases}:
        parser.error(f"there is no case for {', '.join(sorted(unknown))}")

    print("| Case | Ours | ms | Against | ms | Median (range) | Target | |\n" + "|---" * 8 + "|")
    for case in cases:
        if case.program in settings.programs or not settings.programs:
            for row in case.rows(settings):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
