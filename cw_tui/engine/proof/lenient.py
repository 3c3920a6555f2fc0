"""Runs one step of a check, and lets it pass if it only wants more tests, so that the steps after it run too."""

import shutil
import subprocess
import sys

from adapters.text import plain
from cw_tui.core.checks.results.failures import lacks_tests

if __name__ == "__main__":
    program, *arguments = sys.argv[1:]
    done = subprocess.run([shutil.which(program) or program, *arguments], capture_output=True)
    sys.stdout.buffer.write(done.stdout)
    sys.stderr.buffer.write(done.stderr)
    sys.exit(0 if lacks_tests(plain((done.stdout + done.stderr).decode(errors="replace"))) else done.returncode)
