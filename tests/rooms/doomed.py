"""`cw`, killed with SIGKILL as it is about to call one method: doomed.py MODULE:CLASS.METHOD[:KEYWORD] ARGUMENT..."""

import os
import signal
import sys
from importlib import import_module

from cw_tui.cli.main import main

module, path, *keywords = sys.argv.pop(1).split(":")
owner, name = path.split(".")
owner = getattr(import_module(module), owner)
method = getattr(owner, name)


def fatal(*arguments, **named):
    if named.keys() >= set(keywords):
        os.kill(os.getpid(), signal.SIGKILL)
    return method(*arguments, **named)


setattr(owner, name, fatal)
sys.exit(main())
