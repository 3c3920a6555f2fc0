"""Which folders a rewind takes back, and to which state."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from adapters.errors import Problem, UsageProblem
from adapters.git.restoring import FileVersions
from cw_tui.core.units import listed
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.assignment.workplace import checkpoints_for
from cw_tui.engine.request import Rewind
from cw_tui.store import backups, history
from cw_tui.store.database import Store
from cw_tui.store.status import Card, read_status


def share_files(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


@dataclass(frozen=True)
class Destination:
    """Where one folder goes back to."""

    assignment: str
    folder: Path
    tree: str
    files: FileVersions | None = None
    """Set if only these go back, and not the whole folder."""


class RewindPlan:
    def __init__(self, store: Store, rewind: Rewind) -> None:
        """Changes nothing. Raises `Problem` if the rewind cannot be done."""
        self._store = store
        self.rewind = rewind
        status = read_status(store, rewind.run)
        self.run = status["run"] or 0
        self._cards = status["agents"]
        if status["mode"] == "backlog" and rewind.round is not None:
            raise Problem("A backlog run has not changed your files. `cw drop ID` takes a task off its branch.")
        self.undone_backup = self._last_rewind() if rewind.undo else None
        self.destinations = self._find_destinations()
        if not (rewind.undo or rewind.everyone):
            for destination in self.destinations:
                self._require_nobody_else_in(destination)

    def _find_destinations(self) -> list[Destination]:
        if self.undone_backup is not None:
            return self._of_backup(self.undone_backup)
        if self.rewind.backup is not None:
            return self._of_backup(self.rewind.backup)
        return [self._of_round(card, self.rewind.round or 0) for card in self._chosen_cards()]

    def _last_rewind(self) -> int:
        for backup in backups.listed(self._store)[::-1]:
            if backup.can_undo and self.rewind.agent in (None, backup.assignment):
                return backup.number
        raise Problem("There is no rewind to undo. `cw runs` lists the backups that are kept.")

    def _of_backup(self, number: int) -> list[Destination]:
        parts = backups.numbered(self._store, number)
        if not parts:
            raise Problem(f"There is no backup {number}. `cw runs` lists those that are kept.")
        destinations = []
        for part in parts:
            files = FileVersions.from_json(part.files) if part.files else None
            destinations.append(Destination(part.assignment, Path(part.folder), part.tree, files))
        return destinations

    def _chosen_cards(self) -> list[Card]:
        if not self._cards:
            raise Problem(f"Run {self.run} has no checkpoint.")
        by_name = {card["name"]: card for card in self._cards}
        names = ", ".join(by_name)
        if self.rewind.agent:
            if self.rewind.agent not in by_name:
                raise UsageProblem(f'There is no agent "{self.rewind.agent}". Choose from: {names}.')
            return [by_name[self.rewind.agent]]
        if len(self._cards) > 1 and not self.rewind.everyone:
            raise UsageProblem(f"There are several agents. Choose with --name: {names}. Or rewind them all with --all.")
        return _with_outermost_folders(self._cards)

    def _of_round(self, card: Card, number: int) -> Destination:
        key = card["assignment"]
        folder = Path(card["cwd"])
        record = history.get_round(self._store, self.run, key, number)
        tree = record["tree"] if record else None
        if tree is None and number == 0:
            tree = Progress.load(self._store, self.run, key).start
        if tree is None or not checkpoints_for(self._store.project, key, folder, ()).has_checkpoint(tree):
            raise Problem(f"{card['name']} has no checkpoint of round {number}. Its latest round is {card['round']}.")
        return Destination(key, folder, tree)

    def _require_nobody_else_in(self, destination: Destination) -> None:
        cards_here = [card for card in self._cards if share_files(Path(card["cwd"]), destination.folder)]
        if destination.files or len(cards_here) < 2:
            return
        others = [card["name"] for card in cards_here if card["assignment"] != destination.assignment]
        raise Problem(
            f"{destination.assignment} shares its folder with {listed(others, 5, ', ')}, whose work would go back too. "
            f"`{self._command_for_all(destination)}` rewinds the folder for all of them."
        )

    def _command_for_all(self, destination: Destination) -> str:
        if self.rewind.backup is None:
            command = f"cw rewind {self.rewind.round} --name {quote(destination.assignment)}"
        else:
            command = f"cw rewind --backup {self.rewind.backup}"
        if self.rewind.run is not None:
            command += f" --run {self.rewind.run}"
        return f"{command} --all"


def _with_outermost_folders(cards: list[Card]) -> list[Card]:
    """Of agents that share files, one stands for all."""
    chosen: list[Card] = []
    for card in sorted(cards, key=lambda card: len(card["cwd"])):
        if not any(share_files(Path(card["cwd"]), Path(other["cwd"])) for other in chosen):
            chosen.append(card)
    return chosen
