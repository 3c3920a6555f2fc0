"""What a round changed."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import DIFF_LIMIT, Checkpoints
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import Card


async def round_diff(project: Project, run: int, card: Card, number: int | None = None, limit: int = DIFF_LIMIT) -> str:
    """A unified diff, empty if nothing changed. With no number, that of the latest judged round."""
    with Store(project) as store:
        latest = history.rounds(store, run, card["name"], 1)
        record = history.get_round(store, run, card["name"], number) if number is not None else next(iter(latest), None)
    if not latest:
        raise Problem(f"No round of {card['name']} has been judged yet.")
    if record is None:
        raise Problem(f"{card['name']} has no round {number}. The latest is {latest[0]['number']}.")
    if not (record["base"] and record["tree"]):
        return ""
    checkpoints = Checkpoints(Path(card["cwd"]), project.agent_dir(card["name"]) / "checkpoints")
    if not all(map(checkpoints.has_checkpoint, (record["base"], record["tree"]))):
        raise Problem(f"The checkpoints of round {record['number']} are no longer kept.")
    return await checkpoints.diff(record["base"], record["tree"], limit=limit)
