"""The size of an assignment's whole change: in its folder while a turn runs, and otherwise as cw has kept it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from adapters.git.repository import top_of
from adapters.git.sizes import FolderSinceCheckpoint, WorktreeSinceCommit, size_between_checkpoints
from cw_tui.core.change_size import ChangeSize
from cw_tui.store import assignments
from cw_tui.store.database import Store
from cw_tui.store.status import Card


class _Checkpointed(NamedTuple):
    store: Path
    start: str
    latest: str


class _Recorded(NamedTuple):
    size: ChangeSize | None


_Folder = FolderSinceCheckpoint | WorktreeSinceCommit
_Source = _Folder | _Checkpointed | _Recorded


class SizeMeter:
    """Of one assignment. It counts lines again only if something has changed."""

    def __init__(self) -> None:
        self._measured: object = None
        self._size: ChangeSize | None = None

    async def measure(self, store: Store, run: int, card: Card, *, is_engine_alive: bool) -> ChangeSize | None:
        may_be_changing = is_engine_alive and (_is_in_a_turn(card) or card["state"] == "verifying")
        while True:
            source = _source_of(store, run, card, may_be_changing=may_be_changing)
            await self._measure(source)
            # Meanwhile the engine may have taken the work back, and put other files into the folder.
            if source == _source_of(store, run, card, may_be_changing=may_be_changing):
                return self._size

    async def _measure(self, source: _Source) -> None:
        state = (source, await source.stamp() if isinstance(source, _Folder) else None)
        if state == self._measured:
            return
        if isinstance(source, _Recorded):
            self._size = source.size
        elif isinstance(source, _Checkpointed):
            self._size = await size_between_checkpoints(*source)
        else:
            self._size = await source.size()
        self._measured = state


def _is_in_a_turn(card: Card) -> bool:
    return card["state"] == "working" or card["turn_started_at"] is not None


def _source_of(store: Store, run: int, card: Card, *, may_be_changing: bool) -> _Source:
    if card["task_id"] is not None:
        return _source_of_task(store, run, card["task_id"], Path(card["cwd"]), may_be_changing=may_be_changing)
    progress = assignments.load(store, run, card["assignment"], "progress") or {}
    start = progress.get("start")
    if not start:
        return _Recorded(None)
    checkpoints = store.project.checkpoints_dir(card["assignment"]).resolve()
    has_new_turn = _is_in_a_turn(card) or progress["unjudged"]
    if may_be_changing and has_new_turn:
        return FolderSinceCheckpoint(Path(card["cwd"]), checkpoints, start)
    return _Checkpointed(checkpoints, start, progress["trail"]["tree"] or start)


def _source_of_task(store: Store, run: int, id: str, folder: Path, *, may_be_changing: bool) -> _Source:
    from cw_tui.store import tasks  # the panel of a plan run needs none of it

    task = tasks.get(store, run, id)
    if task is None:
        return _Recorded(None)
    attempt = task.attempt
    if not (may_be_changing and attempt and attempt.is_with_agent):
        return _Recorded(task.size)
    left_out = set(tasks.load_record(store, run).byproducts)
    task_file = (store.project.root / task.file).resolve()
    owners_top = top_of(store.project.root)
    if task_file.is_relative_to(owners_top):
        left_out.add(task_file.relative_to(owners_top).as_posix())
    return WorktreeSinceCommit(folder, attempt.base, attempt.moved_in_at, left_out)
