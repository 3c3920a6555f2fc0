"""Git's side of a worktree. In the owner's `.git` this writes objects, cw's own refs and the worktree's record."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from adapters.git.plumbing import GitFailed, joined, split
from adapters.git.repository import ask_git, is_top, quiet_git

_IDENTITY = {
    "GIT_AUTHOR_NAME": "cw",
    "GIT_AUTHOR_EMAIL": "cw@localhost",
    "GIT_COMMITTER_NAME": "cw",
    "GIT_COMMITTER_EMAIL": "cw@localhost",
}


async def commit_of(folder: Path, name: str) -> str:
    """Empty if there is none."""
    if not is_top(folder):
        return ""
    return await ask_git(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


async def has_commits_beyond(top: Path, tips: Iterable[str], known: Iterable[str]) -> bool:
    """Empty names are skipped."""
    return bool(await quiet_git(top, "rev-list", "-1", *filter(None, tips), "--not", *filter(None, known), "--"))


async def fork_point(top: Path, commit: str) -> str:
    """The last commit that it shares with the checkout. Empty if there is none."""
    return await ask_git(top, "merge-base", "HEAD", commit)


async def belongs_to(top: Path, worktree: Path) -> bool:
    """Whether it is a working worktree of this repository."""
    if not is_top(worktree):
        return False
    stores = [(folder / await ask_git(folder, "rev-parse", "--git-common-dir")).resolve() for folder in (top, worktree)]
    return stores[0] == stores[1]


async def checkout_of(top: Path, branch: str) -> Path | None:
    """The work tree that is on this branch."""
    folder = await ask_git(top, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return Path(folder).resolve() if folder else None


async def differences(top: Path, one: str, other: str) -> set[str]:
    return set(split(await quiet_git(top, "diff-tree", "-r", "-z", "--name-only", one, other)))


async def repair(top: Path, worktree: Path) -> None:
    """Joins the two again after either has moved."""
    await ask_git(top, "worktree", "repair", str(worktree))


async def attach(top: Path, worktree: Path, branch: str, commit: str) -> None:
    """Makes a folder a worktree on `branch`, which is set to `commit`. Its files stay as they are.

    An earlier record goes, and with it any unfinished merge or rebase.
    """
    # Git adds a worktree only in an empty folder, and forgets one without deleting files only if it is gone.
    aside = Path(tempfile.mkdtemp(dir=worktree.parent), worktree.name)
    worktree.rename(aside)
    try:
        await forget(top, worktree)
        await quiet_git(top, "worktree", "add", "--quiet", "--no-checkout", "-B", branch, str(worktree), commit)
        (worktree / ".git").replace(aside / ".git")
        worktree.rmdir()
    finally:
        aside.rename(worktree)
        aside.parent.rmdir()
    await quiet_git(worktree, "read-tree", "HEAD")


async def forget(top: Path, worktree: Path) -> None:
    """Removes the record of a worktree whose folder is gone."""
    if not worktree.exists():
        await ask_git(top, "worktree", "remove", "--force", "--force", str(worktree))


async def hide(worktree: Path, paths: Container[str]) -> None:
    """Tells git not to look at the tracked ones among these files and folders."""
    tracked = split(await quiet_git(worktree, "ls-files", "-z")) if paths else []
    hidden = [name for name in tracked if name in paths or any(str(above) in paths for above in Path(name).parents)]
    if hidden:
        await quiet_git(worktree, "update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(hidden))


async def stage_hidden(worktree: Path, contents: Mapping[str, bytes]) -> None:
    """Gives hidden files these contents in the index. They stay hidden."""
    for name, content in contents.items():
        entry = (await ask_git(worktree, "--literal-pathspecs", "ls-files", "-t", "--stage", "--", name)).split()
        if entry[:1] != ["S"]:
            continue
        blob = (await quiet_git(worktree, "hash-object", "-w", "--stdin", f"--path={name}", stdin=content)).decode()
        if blob.strip() != entry[2]:
            await quiet_git(worktree, "update-index", "--cacheinfo", entry[1], blob.strip(), name)
            await hide(worktree, {name})


async def commit_files(worktree: Path, message: str, parents: Iterable[str]) -> str:
    """A commit of all that git sees in the worktree. No branch moves, and the index stays as it is."""
    index = worktree / await ask_git(worktree, "rev-parse", "--git-path", "index")
    with tempfile.TemporaryDirectory(dir=index.parent) as folder:
        draft = Path(folder, "index")
        if index.exists():
            draft.write_bytes(index.read_bytes())
            os.utime(draft, ns=(0, index.stat().st_mtime_ns))  # git distrusts entries as new as the index
        env = {"GIT_INDEX_FILE": str(draft)}
        with contextlib.suppress(GitFailed):  # it has added all but what it cannot, such as an empty repository
            await quiet_git(worktree, "-c", "core.safecrlf=false", "add", "--all", "--ignore-errors", env=env)
        tree = (await quiet_git(worktree, "write-tree", env=env)).decode().strip()
    parents = list(dict.fromkeys(filter(None, parents)))
    if len(parents) == 1 and tree == await ask_git(worktree, "rev-parse", f"{parents[0]}^{{tree}}"):
        return parents[0]
    return await _commit(worktree, tree, message, parents)


async def commit_one_file(top: Path, parent: str, name: str) -> str:
    """A commit that differs from `parent` in that file alone, if `parent` has it."""
    if not await ask_git(top, "--literal-pathspecs", "ls-tree", parent, "--", name):
        return parent
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        await quiet_git(top, "read-tree", parent, env=env)
        await quiet_git(top, "-c", "core.safecrlf=false", "update-index", "--", name, env=env)
        tree = (await quiet_git(top, "write-tree", env=env)).decode().strip()
    return await _commit(top, tree, f"The owner's edit of {name}", [parent])


async def _commit(folder: Path, tree: str, message: str, parents: Iterable[str]) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    commit = await quiet_git(folder, "commit-tree", "--no-gpg-sign", "-m", message, *options, tree, env=_IDENTITY)
    return commit.decode().strip()


async def switch_files(worktree: Path, present: str, wanted: str) -> None:
    """Turns the files of one commit into those of another, and leaves the index at `HEAD`."""
    await quiet_git(worktree, "reset", "--quiet", present, "--", ".")
    await quiet_git(worktree, "read-tree", "--reset", "-u", "--no-recurse-submodules", wanted)
    await quiet_git(worktree, "reset", "--quiet")


async def set_ref(top: Path, ref: str, commit: str) -> None:
    await quiet_git(top, "update-ref", ref, commit)


async def delete_ref(top: Path, ref: str) -> None:
    await quiet_git(top, "update-ref", "-d", ref)
