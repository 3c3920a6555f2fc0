"""What the shims and the shell start, with cw's own Python: `cw_tool.py NAME ...` runs NAME/probe.py."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    tool, *arguments = sys.argv[1:]
    sys.exit(import_module(f"probes.{tool}.probe").main(arguments))
