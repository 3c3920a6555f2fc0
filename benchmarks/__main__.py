"""Runs the benchmarks and prints one table: python -m benchmarks [AREA...]. Give it a quiet machine."""

import sys
from importlib import import_module
from pathlib import Path

AREAS = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef measure(" in path.read_text())

if unknown := set(sys.argv[1:]) - set(AREAS):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(AREAS)}.")
print("| Area | What | Measured | Target | |\n|---|---|---|---|---|")
for area in sys.argv[1:] or AREAS:
    for row in import_module(f"benchmarks.{area}").measure():
        print(f"| {area} | {row.what} | {row.measured} | {row.target} | {'met' if row.met else 'missed'} |", flush=True)
