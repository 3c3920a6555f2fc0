"""The two states that the guard compares: a checkpoint each, with the parts of the check that no checkpoint holds."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypeVar

from adapters.git.checkpoints import Checkpoints, Entry
from adapters.git.files import File
from cw_tui.core.checks.discover.helpers import Helpers
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems import language_of
from cw_tui.core.checks.tree import Tree
from cw_tui.engine.proof.ignored import IgnoredFiles

T = TypeVar("T")
_FILES_IN_A_DIFF = 20


class Side:
    def __init__(self, checkpoints: Checkpoints, id: str, entries: Mapping[str, Entry], tree: Tree) -> None:
        self.checkpoints, self.id, self.entries, self.tree = checkpoints, id, entries, tree
        self.unversioned: Mapping[str, Entry] = {}

    @classmethod
    async def load(cls, checkpoints: Checkpoints, id: str) -> Side:
        entries = await checkpoints.entries(id)
        return cls(checkpoints, id, entries, Tree({path: entry.id for path, entry in entries.items()}))

    def plus(self, unversioned: Mapping[str, Entry]) -> Side:
        if not unversioned:
            return self
        tree = Tree({**self.tree.ids, **{path: entry.id for path, entry in unversioned.items()}})
        side = Side(self.checkpoints, self.id, {**self.entries, **unversioned}, tree)
        side.unversioned = unversioned
        return side

    async def read(self, paths: Iterable[str]) -> dict[str, File]:
        return await self.checkpoints.read({path: self.entries[path] for path in paths if path in self.entries})

    async def grep(self, pattern: str) -> list[str]:
        """`pattern` is one that both git and Python read."""
        code = await self.read(path for path in self.unversioned if language_of(path) or not PurePosixPath(path).suffix)
        unversioned = [path for path, file in code.items() if re.search(pattern, file.text, re.MULTILINE)]
        return await self.checkpoints.grep(self.id, pattern) + unversioned

    async def diff(self, later: Side, paths: Sequence[str]) -> str:
        """In the order of `paths`, so that the likeliest cause is not cut off."""
        parts: list[str] = []
        for path in paths[:_FILES_IN_A_DIFF]:
            if path in self.unversioned or path in later.unversioned:
                before, now = [(await side.read([path])).get(path) for side in (self, later)]
                lines = (file.content.decode(errors="replace").splitlines() if file else [] for file in (before, now))
                # Without context: the rest of an ignored file may be a secret.
                diff = difflib.unified_diff(next(lines), next(lines), f"a/{path}", f"b/{path}", n=0, lineterm="")
                parts += (f"{line}\n" for line in diff)
            else:
                parts.append(await self.checkpoints.diff(self.id, later.id, [path]))
        return "".join(parts)


async def settled(rule: Callable[[], T], *sides: Side) -> T:
    """Applies a pure rule until it has had every text that it asks for."""
    while True:
        result = rule()
        if not any(side.tree.is_waiting for side in sides):
            return result
        for side in sides:
            files = await side.read(side.tree.wanted)
            side.tree.texts |= {path: files[path].text if path in files else "" for path in side.tree.wanted}
            side.tree.wanted.clear()
            while side.tree.sought:
                pattern = side.tree.sought.pop()
                side.tree.matches[pattern] = await side.grep(pattern)


@dataclass(frozen=True)
class Origin:
    """The baseline, read once for all rounds."""

    checkpoint: Side
    side: Side
    layout: Layout
    helpers: Helpers
    ignored: IgnoredFiles
    tests: set[str]
    """The files of code that are tests, their helpers or their fixtures."""

    @classmethod
    async def load(
        cls,
        checkpoints: Checkpoints,
        tree: str,
        unversioned: Mapping[str, Entry],
        commands: Sequence[str],
        ran: Collection[str] = (),
    ) -> Origin:
        """`ran` are the files whose tests were seen to run at the baseline."""
        checkpoint = await Side.load(checkpoints, tree)
        side = checkpoint.plus(unversioned)
        layout = Layout(side.tree, await settled(lambda: survey(commands, side.tree, ran), side))
        tests = set(await settled(layout.tests, side))
        ignored = IgnoredFiles(checkpoints, layout, unversioned.keys())
        return cls(checkpoint, side, layout, Helpers(layout), ignored, tests)

    async def compared_with(self, tree: str) -> tuple[Side, dict[str, str]]:
        """The present, and each path that differs from the baseline with `A`, `M` or `D`."""
        old, checkpoints = self.checkpoint, self.checkpoint.checkpoints
        changed = await checkpoints.changed_entries(old.id, tree)
        entries, ids = dict(old.entries), dict(old.tree.ids)
        for path, (change, entry) in changed.items():
            if change == "D":
                del entries[path], ids[path]
            else:
                entries[path], ids[path] = entry, entry.id
        now = Side(checkpoints, tree, entries, Tree(ids))
        now = now.plus(await self.ignored.find(now.tree))
        paths = sorted({*changed, *self.side.unversioned, *now.unversioned})
        pairs = ((path, self.side.entries.get(path), now.entries.get(path)) for path in paths)
        return now, {path: "M" if one and two else "D" if one else "A" for path, one, two in pairs if one != two}
