"""Bringing a confined command's commits, staged changes and stashes from the stand-in into the real repository.

Nothing in the stand-in is trusted. Git never runs in it, and each object is checked against its name.
"""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import os
import shutil
import threading
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from adapters.git.plumbing import GitFailed
from adapters.git.repository import SUBMODULE
from adapters.sandbox.git import INDEX_AT_START, Loan, stand_in_folders
from adapters.sandbox.git_files import BRANCHES, UNFINISHED, GitFolders, is_plain_file, read_text, run_git

_REASON = "cw: committed in the sandbox"
_CHUNK_BYTES = 1 << 16
_SHA1_DIGITS = 40
_WAITS_FOR_INDEX = (0.05, 0.25, 1.0, 2.0)


class GitReturn:
    """Doing it twice does no harm."""

    def __init__(self, loan: Loan, scratch: Path) -> None:
        self._loan = loan
        self._top = Path(loan.top)
        self._index_at_start = scratch / INDEX_AT_START
        self._real = GitFolders.of(self._top)
        self._private = stand_in_folders(self._real, scratch)
        # The stand-in has only the branches that were copied or changed.
        branch = self._private.branch
        self._head_inside = self._private.head or (branch and self._real.tip_of(branch))
        self._notices: list[str] = []

    def run(self) -> list[str]:
        """Returns what the owner should know, in sentences."""
        is_undisturbed = (self._real.branch, self._real.head) == (self._loan.branch, self._loan.head)
        if not is_undisturbed:
            self._try(self._bring_objects, self._bring_stashes, self._keep_commits_apart, self._bring_new_branches)
            return self._notices
        # Each half is a few runs of git, which the next round waits for.
        staging = threading.Thread(target=self._try, args=[self._bring_index])
        staging.start()
        self._try(self._bring_objects, self._bring_stashes, self._bring_branch, self._bring_head)
        self._try(self._bring_new_branches, self._bring_unfinished_merge)
        staging.join()
        return self._notices

    def _try(self, *steps: Callable[[], None]) -> None:
        for step in steps:
            try:
                step()
            except (GitFailed, OSError, ValueError) as error:
                cause = error.cause if isinstance(error, GitFailed) else error
                commit = f" Its HEAD was at {self._head_inside[:10]}." if self._head_inside else ""
                self._notices.append(f"Not all that git did in the sandbox reached the repository ({cause}).{commit}")

    def _bring_objects(self) -> None:
        common = self._private.common
        for pattern, is_genuine in (("objects/??/*", _is_git_object), ("lfs/objects/??/??/*", _is_lfs_object)):
            for file in filter(is_plain_file, common.glob(pattern)):
                _copy_if_genuine(file, self._real.common / file.relative_to(common), is_genuine)
        for pack in filter(is_plain_file, common.glob("objects/pack/pack-*.pack")):
            with pack.open("rb") as opened:
                run_git(self._top, "index-pack", "--stdin", stdin=opened)

    def _bring_stashes(self) -> None:
        known = {*self._loan.stashes, *self._real.stashes()}
        for commit, message in self._private.stashes().items():
            if commit not in known:
                self._set_ref("refs/stash", commit, options=("--create-reflog", "-m", message))

    def _bring_branch(self) -> None:
        branch = self._loan.branch
        tip = self._private.tip_of(branch) if branch else ""
        if tip and tip != self._loan.head:
            self._set_ref(branch, tip, old=self._loan.head)

    def _bring_head(self) -> None:
        """HEAD goes to no branch that exists, or the next command could move that one."""
        branch = self._private.branch
        head = self._head_inside
        is_in_place = branch == self._loan.branch and (branch or head == self._loan.head)
        if is_in_place or not head:
            return
        if branch and self._loan.branch and not self._real.tip_of(branch):
            self._set_ref(branch, head, old="")
            run_git(self._top, "symbolic-ref", "-m", _REASON, "HEAD", branch)
            return
        self._set_ref("HEAD", head)
        if self._loan.branch:
            left = self._loan.branch.removeprefix(BRANCHES)
            self._notices.append(f"Git has left the branch {left} in the sandbox, so HEAD is detached now.")

    def _bring_new_branches(self) -> None:
        """The copy of one that existed has a lock beside it. The owner may have deleted that one since."""
        common = self._private.common
        for file in filter(is_plain_file, (common / BRANCHES).rglob("*")):
            branch = str(file.relative_to(common))
            is_new = branch != self._loan.branch and not os.path.lexists(f"{file}.lock")
            tip = self._private.tip_of(branch) if is_new and file.suffix != ".lock" else ""
            if tip and not self._real.tip_of(branch):
                self._set_ref(branch, tip, old="")

    def _keep_commits_apart(self) -> None:
        head = self._private.head
        if head in ("", self._loan.head, self._real.head):
            return
        name = f"cw-kept/sandbox-{head[:10]}"
        self._set_ref(f"{BRANCHES}{name}", head)
        self._notices.append(f"HEAD has moved meanwhile, so the commits made in the sandbox are on the branch {name}.")

    def _set_ref(
        self, ref: str, commit: str, *, old: str | None = None, options: tuple[str, ...] = ("-m", _REASON)
    ) -> None:
        known = [self._loan.head] if self._loan.head else []
        run_git(self._top, "rev-list", "--quiet", "--objects", commit, "--not", *known)  # fails if one is missing
        run_git(self._top, "update-ref", "--no-deref", *options, ref, commit, *([] if old is None else [old]))

    def _bring_index(self) -> None:
        """Entry by entry: git then checks each path, and what the owner has staged meanwhile stays."""
        index = self._private.own / "index"
        if not is_plain_file(index) or _are_same(index, self._index_at_start):
            return
        before = self._entries_of(self._index_at_start)
        after = self._entries_of(index)
        # Git would enter a new nested repository, and obey its settings.
        submodules = {_path_of(entry) for entry in before - after if _is_submodule(entry)}
        added = [entry for entry in after - before if not _is_submodule(entry) or _path_of(entry) in submodules]
        removed = [b"0 " + entry.partition(b" ")[2] for entry in before - after]
        if added or removed:
            self._update_index(b"\0".join([*removed, *sorted(added), b""]))

    def _update_index(self, entries: bytes) -> None:
        """An editor's git often holds the lock for a moment, and git does not wait for this one."""
        update = partial(run_git, self._top, "update-index", "-z", "--index-info", stdin=entries)
        for seconds in _WAITS_FOR_INDEX:
            with contextlib.suppress(GitFailed):
                update()
                return
            time.sleep(seconds)
        update()

    def _entries_of(self, index: Path) -> set[bytes]:
        listing = run_git(self._top, "ls-files", "-z", "--stage", env={"GIT_INDEX_FILE": str(index)})
        return set(listing.split(b"\0")[:-1])

    def _bring_unfinished_merge(self) -> None:
        for name in UNFINISHED:
            private = self._private.own / name
            real = self._real.own / name
            if not is_plain_file(private):
                real.unlink(missing_ok=True)
            elif not real.exists() or read_text(private) != read_text(real):
                shutil.copyfile(private, real)


def _are_same(one: Path, other: Path) -> bool:
    return other.exists() and filecmp.cmp(one, other, shallow=False)


def _path_of(entry: bytes) -> bytes:
    return entry.partition(b"\t")[2]


def _is_submodule(entry: bytes) -> bool:
    return entry.startswith(SUBMODULE.encode())


def _copy_if_genuine(file: Path, target: Path, is_genuine: Callable[[Path], bool]) -> None:
    if target.exists() or not is_genuine(file):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"tmp_obj_{target.name}")  # git prunes such files, should one be left
    shutil.copyfile(file, draft)
    draft.chmod(0o444)
    draft.replace(target)


def _is_git_object(file: Path) -> bool:
    """Git writes no object that it has. So a forged one would later stand for the file that was checked."""
    name = file.parent.name + file.name
    digest = hashlib.new("sha1" if len(name) == _SHA1_DIGITS else "sha256")
    inflater = zlib.decompressobj()
    try:
        with file.open("rb") as opened:
            while not inflater.unused_data and (chunk := opened.read(_CHUNK_BYTES)):
                digest.update(inflater.decompress(chunk))
    except zlib.error:
        return False
    return inflater.eof and not inflater.unused_data and digest.hexdigest() == name


def _is_lfs_object(file: Path) -> bool:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() == file.name
