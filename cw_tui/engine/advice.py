"""Naming the command that really continues a run."""

from __future__ import annotations

import os
import shlex

from cw_tui.store.database import Store
from cw_tui.store.runs import get_run


def advice_for(store: Store, run: int, advice: str) -> str:
    stored, project = get_run(store, run), store.project
    if stored["mode"] == "poke":
        return advice.replace("cw run", "cw poke").replace("--max-rounds N`, with a higher N,", "--times N`")
    if stored["source"] and project.settings_file():  # a bare `cw run` would begin that file's job
        return advice.replace(
            "cw run", f"cw run --config {shlex.quote(os.path.relpath(stored['source'], project.root))}"
        )
    return advice
