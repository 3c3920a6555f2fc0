"""Runs one step of a check, and lets it pass if it fails only for lack of tests, so that the later steps run too."""

import shutil
import subprocess
import sys

from adapters.text import plain
from cw_tui.core.checks.results.failures import lacks_tests


def main(program: str, *arguments: str) -> int:
    step = subprocess.run([shutil.which(program) or program, *arguments], capture_output=True)
    sys.stdout.buffer.write(step.stdout)
    sys.stderr.buffer.write(step.stderr)
    output = (step.stdout + step.stderr).decode(errors="replace")
    return 0 if lacks_tests(plain(output)) else step.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
