"""What a round changed, or all the rounds of one agent."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import DIFF_LIMIT, Checkpoints
from cw_tui.client.look.patches import Change
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.history import Round
from cw_tui.store.project import Project
from cw_tui.store.status import Card


async def round_diff(project: Project, run: int, card: Card, number: int | None = None, limit: int = DIFF_LIMIT) -> str:
    """A unified diff to read, which is cut at `limit`. It is empty if nothing changed."""
    change = change_of_round(project, run, card, number)
    return await _checkpoints_of(project, card).diff(change.before, change.after, limit=limit)


def change_of_round(project: Project, run: int, card: Card, number: int | None) -> Change:
    """With no number, that of the latest judged round."""
    with Store(project) as store:
        record = _find_round(store, run, card, number)
    return _between(project, card, "That round", record["base"], record["tree"])


def change_of_all_rounds(project: Project, run: int, card: Card) -> Change:
    """From the start to the last checkpoint."""
    with Store(project) as store:
        first = _find_round(store, run, card, 0)
        trees = [record["tree"] for record in history.rounds(store, run, card["assignment"]) if record["tree"]]
    if not first["tree"]:
        raise Problem(f"{card['name']} has no checkpoint of the start.")
    return _between(project, card, "The run", first["tree"], trees[-1])


def _between(project: Project, card: Card, subject: str, before: str | None, after: str | None) -> Change:
    folder = project.checkpoints_dir(card["assignment"])
    if not (before and after):
        return Change(subject, folder, "", "")
    checkpoints = _checkpoints_of(project, card)
    if not (checkpoints.has_checkpoint(before) and checkpoints.has_checkpoint(after)):
        raise Problem(f"The checkpoints of {subject.lower()} are no longer kept.")
    return Change(subject, folder, before, after, is_of_checkpoints=True)


def _checkpoints_of(project: Project, card: Card) -> Checkpoints:
    return Checkpoints(Path(card["cwd"]), project.checkpoints_dir(card["assignment"]))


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
