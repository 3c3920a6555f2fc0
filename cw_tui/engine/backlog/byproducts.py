"""The files that the checks create on the branch. They are nobody's work, also when an agent has run the checks."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from adapters.git.plumbing import batches, file_stamp
from adapters.git.repository import ask_git_for_list
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults, digest_of
from cw_tui.engine.backlog.stored_backlog import StoredBacklog

_MOST_BYPRODUCTS = 2000
_ALWAYS_REWRITTEN = ""


class Byproducts:
    """A check writes a report in every run, but a default config only if there is none. An edit to that is work."""

    def __init__(self, stored: StoredBacklog, repository: Path) -> None:
        self._repository = repository
        self._stored = stored
        self._digests = stored.record.byproducts
        self._written_once: set[str] = set()

    def note(self, results: TreeResults) -> None:
        new = sorted(results.created.keys() - self._digests.keys())[: _MOST_BYPRODUCTS - len(self._digests)]
        if new:
            self._digests.update({path: results.created[path] for path in new})
            self._stored.save_record()

    async def left_out(self, top: Path, base: str) -> list[str]:
        """Once one has been committed, it is a file like any other."""
        unchanged = [path for path in self._digests if not self._differs(top, path)]
        committed = set()
        for batch in batches(unchanged):
            arguments = ("--literal-pathspecs", "ls-tree", "-z", "--name-only", base, "--", *batch)
            committed.update(await ask_git_for_list(self._repository, *arguments))
        return [path for path in unchanged if path not in committed]

    def in_doubt(self, top: Path) -> list[str]:
        return [path for path in self._digests.keys() - self._written_once if self._differs(top, path)]

    async def find_out(self, workspace: CheckingWorkspace) -> None:
        """Runs the checks, to see which of the files in doubt they write again. They may change other files too."""
        top = workspace.files.top
        stamps = {path: file_stamp(top / path) for path in self.in_doubt(top)}
        with contextlib.suppress(SetupFailed):
            run = await workspace.verify(workspace.commands)
            rewritten = [path for path, stamp in stamps.items() if file_stamp(top / path) != stamp]
            self._digests.update(dict.fromkeys(rewritten, _ALWAYS_REWRITTEN))
            self._stored.save_record()
            if run.green:  # a red run may have stopped short of them
                self._written_once.update(stamps)

    def _differs(self, top: Path, path: str) -> bool:
        digest = self._digests[path]
        return digest != _ALWAYS_REWRITTEN and os.path.isfile(top / path) and digest_of(top / path) != digest
