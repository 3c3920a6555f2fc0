"""What a round changed."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import DIFF_LIMIT, Checkpoints
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.history import Round
from cw_tui.store.project import Project
from cw_tui.store.status import Card


async def round_diff(project: Project, run: int, card: Card, number: int | None = None, limit: int = DIFF_LIMIT) -> str:
    """A unified diff, empty if nothing changed. With no number, that of the latest judged round."""
    with Store(project) as store:
        record = _find_round(store, run, card, number)
    before = record["base"]
    after = record["tree"]
    if not (before and after):
        return ""
    checkpoints = Checkpoints(Path(card["cwd"]), project.checkpoints_dir(card["assignment"]))
    if not (checkpoints.has_checkpoint(before) and checkpoints.has_checkpoint(after)):
        raise Problem(f"The checkpoints of round {record['number']} are no longer kept.")
    return await checkpoints.diff(before, after, limit=limit)


def _find_round(store: Store, run: int, card: Card, number: int | None) -> Round:
    latest = history.last_round(store, run, card["assignment"])
    if latest is None:
        raise Problem(f"No round of {card['name']} has been judged yet.")
    if number is None:
        return latest
    record = history.get_round(store, run, card["assignment"], number)
    if record is None:
        raise Problem(f"{card['name']} has no round {number}. The latest is {latest['number']}.")
    return record
