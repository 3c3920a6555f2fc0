"""A plan that the agent may not edit gets a copy that it may, and cw carries the edits of each to the other."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.files import write_atomically
from cw_tui.config.plan_file import read_plan_text, write_plan_text
from cw_tui.core.plan.merge import merge_plans
from cw_tui.store.project import create_cyber_dir


@dataclass(frozen=True)
class EditableCopy:
    original: Path
    copy: Path
    handed_out: Path
    """The copy's text as cw last wrote it, which tells the agent's edits from the owner's."""

    def take_edits(self) -> None:
        """Raises `Problem` if they cannot be saved."""
        if self.copy.is_symlink():  # cw would read for the agent what the agent itself may not
            return
        try:
            before, owners, agents = map(read_plan_text, (self.handed_out, self.original, self.copy))
        except Problem:
            return  # a lost copy is written again, and the round reports a lost original
        if agents == before or not agents.strip():
            return
        try:
            write_plan_text(self.original, merge_plans(before, owners, agents).text)
        except OSError as error:
            raise Problem(f"Cannot tick the plan {self.original}: {error.strerror}. Check its permissions.") from error
        write_atomically(self.handed_out, agents)

    def hand_out(self) -> None:
        with contextlib.suppress(Problem):
            text = read_plan_text(self.original)
            create_cyber_dir(self.copy.parent)
            self.handed_out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self.copy, text)
            write_atomically(self.handed_out, text)
