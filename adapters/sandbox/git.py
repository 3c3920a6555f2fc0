"""Git in the sandbox: a stand-in takes the place of the git folder, and the real one is never writable.

The stand-in has copies of HEAD and the index, and room for new objects. All else is the real thing, read-only.
Afterwards `git_return.py` brings over what a work tree may change by itself.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.sandbox.confinement import EMPTY_FILE, Confinement
from adapters.sandbox.git_files import BRANCHES, STASH_LOG, GitFolders

INDEX_AT_START = "index-at-start"

# HEAD, ORIG_HEAD, COMMIT_EDITMSG and their like.
_OWN_STATE = re.compile(r"index|[A-Z_]+")
_STARTS_EMPTY = re.compile(r"objects|logs|lfs|rr-cache|branches|description|gc\.(pid|log)|.*\.lock")
# Where the real ones are seen. Git LFS looks for `lfs` beside the objects that git borrows.
_BORROWED = Path("borrowed")
# These could only fail: the keys for signing are hidden, and git's upkeep rewrites what is read-only.
_SWITCHED_OFF = ("commit.gpgSign", "tag.gpgSign", "maintenance.auto")


@dataclass(frozen=True)
class Loan:
    """The repository when the stand-in was made."""

    top: str
    branch: str
    head: str
    stashes: list[str]


class GitStandIn:
    def __init__(self, top: Path, scratch: Path) -> None:
        self._top = top
        self._scratch = scratch
        self._real = GitFolders.of(top)
        self._private = stand_in_folders(self._real, scratch)
        self._read_only: list[Path] = []

    def make(self, confinement: Confinement) -> tuple[Confinement, Loan]:
        real = self._real
        loan = Loan(str(self._top), real.branch, real.head, list(real.stashes()))
        self._fill_folders()
        self._fill_refs(loan.branch)
        if (self._private.own / "index").exists():
            shutil.copy2(self._private.own / "index", self._scratch / INDEX_AT_START)
        replaced = {real.common: self._private.common, real.own: self._private.own}
        confinement = confinement.adding(replaced=replaced, shown=self._borrow_objects() | self._forbid_packing())
        return read_only_by_default(confinement, self._read_only), loan

    def _fill_folders(self) -> None:
        real = self._real
        self._fill(real.own, self._private.own, copies=_is_own_state, leaves_out=_is_filled_apart)
        if real.common != real.own:
            self._fill(real.common, self._private.common, copies=lambda _: False, leaves_out=_is_filled_apart)

    def _fill(
        self, real: Path, private: Path, *, copies: Callable[[str], bool], leaves_out: Callable[[str], bool]
    ) -> None:
        private.mkdir(parents=True, exist_ok=True)
        for entry in _entries(real):
            if copies(entry.name) and entry.is_file():
                shutil.copy2(entry, private)  # with its time, by which git tells whether an index can be trusted
            elif not leaves_out(entry.name):
                self._read_only.append(entry)

    def _fill_refs(self, branch: str) -> None:
        """Git writes a ref by way of a new file beside it. So the folders of the stash and of the branch are copies."""
        folders = [folder for folder in Path(branch).parents if folder.name] or [Path("refs")]
        for folder in folders:
            subfolders = {other.name for other in folders if other.parent == folder}
            real = self._real.common / folder
            self._fill(real, self._private.common / folder, copies=_is_ref, leaves_out=subfolders.__contains__)
        if branch:
            self._lock_other_branches(branch, folders)
        if (self._real.common / STASH_LOG).is_file():
            (self._private.common / STASH_LOG).parent.mkdir(parents=True)
            shutil.copy2(self._real.common / STASH_LOG, self._private.common / STASH_LOG)

    def _lock_other_branches(self, branch: str, copied_folders: Iterable[Path]) -> None:
        """A change to their copies would be dropped. With a lock it fails, and the agent sees that."""
        common = self._private.common
        copies = (entry for folder in copied_folders for entry in _entries(common / folder) if entry.is_file())
        names = {*(str(copy.relative_to(common)) for copy in copies), *self._real.packed_branches()}
        for name in names - {branch}:
            if name.startswith(BRANCHES):
                lock = common / f"{name}.lock"
                lock.parent.mkdir(parents=True, exist_ok=True)
                lock.touch()

    def _borrow_objects(self) -> dict[Path, Path]:
        """Returns the real folders by where they are seen."""
        info = self._private.common / "objects" / "info"
        info.mkdir(parents=True)
        (info / "alternates").write_bytes(bytes(self._real.common / _BORROWED / "objects") + b"\n")
        stores = (self._real.common / name for name in ("objects", "lfs"))
        return {self._real.common / _BORROWED / store.name: store for store in stores if store.is_dir()}

    def _forbid_packing(self) -> dict[Path, Path]:
        """A new branch that git moved into a list of its own making would be lost. Git cannot replace a mount."""
        packed_refs = self._real.common / "packed-refs"
        return {} if packed_refs.exists() else {packed_refs: EMPTY_FILE}


def git_variables(env: Mapping[str, str]) -> dict[str, str]:
    settings = [env.get("GIT_CONFIG_PARAMETERS", ""), *(f"'{name}=false'" for name in _SWITCHED_OFF)]
    return {"GIT_CONFIG_PARAMETERS": " ".join(settings).strip()}


def read_only_by_default(confinement: Confinement, paths: Iterable[Path]) -> Confinement:
    """Any rule that there is for one of these paths wins, so nothing that is hidden comes to light."""
    return replace(confinement, rules=Confinement().adding(read_only=paths).rules + confinement.rules)


def stand_in_folders(real: GitFolders, scratch: Path) -> GitFolders:
    common = scratch / "git"
    return GitFolders(common if real.own == real.common else scratch / "worktree", common)


def _entries(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if os.path.isdir(folder) else []


def _is_own_state(name: str) -> bool:
    return bool(_OWN_STATE.fullmatch(name))


def _is_filled_apart(name: str) -> bool:
    return name == "refs" or bool(_STARTS_EMPTY.fullmatch(name))


def _is_ref(name: str) -> bool:
    return not name.endswith(".lock")
