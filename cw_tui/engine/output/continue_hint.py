"""Naming the command that really continues a run."""

from __future__ import annotations

import os
import shlex

from cw_tui.core.stops import Stop
from cw_tui.store.database import Store
from cw_tui.store.runs import get_run


def command_to_continue(store: Store, run: int, stop: Stop) -> str | None:
    stored = get_run(store, run)
    if stop is Stop.DONE or stored["mode"] == "errand":
        return None
    if stored["mode"] == "poke":
        return "cw poke"
    words = ["cw", "run"]
    if stored["source"] and store.project.settings_file():  # a bare `cw run` would begin that file's job
        words += ["--config", os.path.relpath(stored["source"], store.project.root)]
    if stop is Stop.MAX_ROUNDS:
        words += ["--max-rounds", "N"]
    return shlex.join(words)
