"""`cw rewind`: which files go back where, and what the owner is told."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from adapters.errors import Problem, UsageProblem
from adapters.git.restoring import Files, Hindrance, Restoring
from adapters.text import one_line
from cw_tui.core.units import counted, listed
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.checkpoints.retention import Retention
from cw_tui.engine.run.request import Rewind
from cw_tui.engine.workspace.workplace import checkpoints_for
from cw_tui.store import backups, history
from cw_tui.store.backups import Backup
from cw_tui.store.database import Store
from cw_tui.store.status import Card, read_status

PATHS_LISTED = 1000


def share_files(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


@dataclass(frozen=True)
class Destination:
    """Where one folder goes back to."""

    agent: str
    folder: Path
    tree: str
    files: Files | None = None
    """Set if only these go back, and not the whole folder."""


class Rewinding:
    def __init__(self, store: Store, wish: Rewind, own_paths: Sequence[str]) -> None:
        """Changes nothing. Raises `Problem` if the wish cannot be met."""
        self._store, self._wish, self._own_paths = store, wish, own_paths
        status = read_status(store, wish.run)
        self._run, self._cards = status["run"] or 0, status["agents"]
        self._undone: int | None = None
        if wish.undo:
            self._undone = self._last_rewind()
            self.destinations = self._of_backup(self._undone)
        elif wish.backup is not None:
            self.destinations = self._of_backup(wish.backup)
        else:
            self.destinations = [self._of_round(card, wish.round or 0) for card in self._chosen_cards()]
        if not (wish.undo or wish.everyone):
            for destination in self.destinations:
                self._require_nobody_else_in(destination)

    async def carry_out(self) -> str:
        """Returns the account for the owner. Raises it as a `Problem` if the owner must move files first."""
        number = backups.next_number(self._store)
        done = [await self._restore(destination, number) for destination in self.destinations]
        is_blocked = any(Hindrance.BLOCKED in each.left.values() for each in done)
        if self._undone and not is_blocked:
            backups.mark_undone(self._store, self._undone)
        lines = [line for pair in zip(self.destinations, done, strict=True) for line in self._account(*pair)]
        if is_blocked:
            lines.append("Move what is in the way, and rewind again.")
        if backups.next_number(self._store) > number:
            way_back = f"--backup {number}" if self._wish.undo else "--undo"
            lines.append(f"What this replaced is kept: `cw rewind {way_back}` brings it back.")
        if is_blocked:
            raise Problem("\n".join(lines))
        return "\n".join(lines)

    @property
    def goal(self) -> str:
        wish = self._wish
        if wish.undo:
            return "as they were before the last rewind"
        if wish.backup is not None:
            return f"as backup {wish.backup} has them"
        moment = f"after round {wish.round}" if wish.round else "at the start"
        return f"as they were {moment}" if wish.run is None else f"as they were {moment} of run {wish.run}"

    def _last_rewind(self) -> int:
        agent = self._wish.agent
        open_ones = [each for each in backups.listed(self._store) if each.can_undo and agent in (None, each.agent)]
        if not open_ones:
            raise Problem("There is no rewind to undo. `cw runs` lists the backups that are kept.")
        return open_ones[-1].number

    def _of_backup(self, number: int) -> list[Destination]:
        if not (parts := backups.numbered(self._store, number)):
            raise Problem(f"There is no backup {number}. `cw runs` lists those that are kept.")
        return [
            Destination(part.agent, Path(part.folder), part.tree, Files.from_json(part.files) if part.files else None)
            for part in parts
        ]

    def _chosen_cards(self) -> list[Card]:
        """Of agents that share files, the one with the outermost folder stands for all."""
        names = ", ".join(card["name"] for card in self._cards)
        if not self._cards:
            raise Problem(f"Run {self._run} has no checkpoint.")
        if self._wish.agent:
            if not (named := [card for card in self._cards if card["name"] == self._wish.agent]):
                raise UsageProblem(f'There is no agent "{self._wish.agent}". Choose from: {names}.')
            return named
        if len(self._cards) > 1 and not self._wish.everyone:
            raise UsageProblem(f"There are several agents. Choose with --name: {names}. Or rewind them all with --all.")
        chosen: list[Card] = []
        for card in sorted(self._cards, key=lambda card: len(card["cwd"])):
            if not any(share_files(Path(card["cwd"]), Path(other["cwd"])) for other in chosen):
                chosen.append(card)
        return chosen

    def _of_round(self, card: Card, number: int) -> Destination:
        name, folder = card["name"], Path(card["cwd"])
        record = history.get_round(self._store, self._run, name, number)
        tree = record["tree"] if record else None
        if number == 0:
            tree = tree or self._progress(name).start
        if tree is None or not checkpoints_for(self._store.project, name, folder, ()).has_checkpoint(tree):
            raise Problem(f"{name} has no checkpoint of round {number}. Its latest round is {card['round']}.")
        return Destination(name, folder, tree)

    def _require_nobody_else_in(self, destination: Destination) -> None:
        here = [card["name"] for card in self._cards if share_files(Path(card["cwd"]), destination.folder)]
        others = [name for name in here if name != destination.agent]
        if destination.files or len(here) < 2:
            return
        wish = self._wish
        target = f"{wish.round} --name {quote(destination.agent)}" if wish.backup is None else f"--backup {wish.backup}"
        run = "" if wish.run is None else f" --run {wish.run}"
        raise Problem(
            f"{destination.agent} shares its folder with {listed(others, 5, ', ')}, whose work would go back too. "
            f"`cw rewind {target}{run} --all` rewinds the folder for all of them."
        )

    async def _restore(self, destination: Destination, number: int) -> Restoring:
        store, agent = self._store, destination.agent
        progress = self._progress(agent)
        checkpoints = checkpoints_for(store.project, agent, destination.folder, [*self._own_paths, *progress.logs])
        if not destination.folder.is_dir():
            raise Problem(f"The folder {destination.folder} is gone. Create it, and rewind again.")

        async def remember(replaced: Files) -> None:
            contents = await checkpoints.bundle(replaced.ids)
            reason = f"what `cw rewind {self._wish.arguments}` replaced"
            backup = Backup(number, time.time(), None, agent, str(destination.folder), reason, False, contents)
            backups.save(store, backup._replace(can_undo=not self._wish.undo, files=vars(replaced)))

        restoring = Restoring(checkpoints, remember)
        if destination.files:
            await restoring.to_files(destination.files)
        else:
            extras = Retention(store, agent, checkpoints).extras_of(progress.start, destination.tree)
            await restoring.to_checkpoint(destination.tree, extras)
        return restoring

    def _progress(self, agent: str) -> Progress:
        return Progress.load(self._store, self._run, agent)

    def _account(self, destination: Destination, done: Restoring) -> list[str]:
        files = f"The files of {destination.agent}"
        if done.left:
            headline = f"{files} are {self.goal}, but for {counted(len(done.left), 'file')}."
        else:
            headline = f"{files} are {self.goal}."
        return [
            headline,
            *_section("Restored", done.restored),
            *_section("Removed", done.removed),
            *_section("Not restored", (f"{path} ({why})" for path, why in done.left.items())),
        ]


def _section(title: str, paths: Iterable[str]) -> list[str]:
    lines = [f"  {one_line(path, 1000)}" for path in sorted(paths)]
    if len(lines) > PATHS_LISTED:
        lines[PATHS_LISTED:] = [f"  and {len(lines) - PATHS_LISTED} more"]
    return [f"{title}:", *lines] if lines else []
