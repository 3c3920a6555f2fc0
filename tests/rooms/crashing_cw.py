"""`cw`, killed with SIGKILL as it is about to call one method. Usage: MODULE:CLASS.METHOD[:KEYWORD] ARGUMENT..."""

import os
import signal
import sys
from importlib import import_module

from cw_tui.cli.main import main

module, path, *keywords = sys.argv.pop(1).split(":")
class_name, method_name = path.split(".")
owner = getattr(import_module(module), class_name)
method = getattr(owner, method_name)


def die_before_calling(*arguments, **named):
    if named.keys() >= set(keywords):
        os.kill(os.getpid(), signal.SIGKILL)
    return method(*arguments, **named)


setattr(owner, method_name, die_before_calling)
sys.exit(main())
