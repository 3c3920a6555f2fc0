"""Runs the benchmarks and prints one table. Give it a quiet machine."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from tests.lab import sandbox
from tests.releases.installing import Installation

AREAS = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef measure(" in path.read_text())
# These reach cw only through its commands, so they can measure another version.
COMPARABLE_AREAS = ["fleet", "rounds", "status"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--against", metavar="COMMIT", help="measure the cw of this commit")
    args = parser.parse_args()
    offered = COMPARABLE_AREAS if args.against else AREAS
    for area in args.areas:
        if area not in offered:
            parser.error(f"cannot run {area}; choose from: {', '.join(offered)}")
    with tempfile.TemporaryDirectory() as folder:
        if args.against:
            sandbox.CW = str(Installation(args.against, Path(folder)).cw)  # before a benchmark imports the name
        print_table(args.areas or offered)


def print_table(areas):
    print("| Area | What | Measured | Target | |\n|---|---|---|---|---|")
    for area in areas:
        for row in import_module(f"benchmarks.{area}").measure():
            outcome = "met" if row.met else "missed"
            print(f"| {area} | {row.what} | {row.measured} | {row.target} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
