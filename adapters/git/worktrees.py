"""Git's side of a worktree. In the owner's `.git` this writes objects, cw's own refs and the worktree's record."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Collection, Container, Iterable, Mapping
from pathlib import Path

from adapters.git.plumbing import GitFailed, join_nul, object_id, split_nul
from adapters.git.repository import (
    OWN_IDENTITY,
    SKIP_WORKTREE_TAG,
    ask_git,
    common_git_folder,
    git_without_hooks,
    is_top,
)


async def commit_of(folder: Path, name: str) -> str:
    """Empty if there is none."""
    if not is_top(folder):
        return ""
    return await ask_git(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


async def has_commits_beyond(top: Path, tips: Iterable[str], known: Iterable[str]) -> bool:
    """Empty names are skipped."""
    return bool(await git_without_hooks(top, "rev-list", "-1", *_non_empty(tips), "--not", *_non_empty(known), "--"))


def _non_empty(names: Iterable[str]) -> list[str]:
    return [name for name in names if name]


async def fork_point(top: Path, commit: str) -> str:
    """The last commit that it shares with the checkout. Empty if there is none."""
    return await ask_git(top, "merge-base", "HEAD", commit)


async def belongs_to(top: Path, worktree: Path) -> bool:
    """Whether it is a working worktree of this repository."""
    if not is_top(worktree):
        return False
    try:
        return await common_git_folder(top) == await common_git_folder(worktree)
    except GitFailed:  # the repository has moved
        return False


async def checkout_of(top: Path, branch: str) -> Path | None:
    """The work tree that is on this branch."""
    folder = await ask_git(top, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return Path(folder).resolve() if folder else None


async def rebasing_in(top: Path, branch: str) -> Path | None:
    """The work tree that is in the middle of rebasing this branch. Its `HEAD` is detached meanwhile."""
    common = await common_git_folder(top)
    for record in (common, *common.glob("worktrees/*")):
        if any(file.read_text().strip() == f"refs/heads/{branch}" for file in record.glob("rebase-*/head-name")):
            link = common if record == common else record / (record / "gitdir").read_text().strip()
            return link.parent.resolve()
    return None


async def differing_files(top: Path, one: str, other: str) -> set[str]:
    return set(split_nul(await git_without_hooks(top, "diff-tree", "-r", "-z", "--name-only", one, other)))


async def diff_of_files(top: Path, one: str, other: str, paths: Collection[str]) -> str:
    if not paths:
        return ""
    options = ("-p", "--no-ext-diff", "--no-textconv", "--no-color")
    patch = await git_without_hooks(top, "--literal-pathspecs", "diff-tree", *options, one, other, "--", *paths)
    return patch.decode(errors="replace")


async def repair(top: Path, worktree: Path) -> None:
    """Links the repository and the worktree again after either has moved."""
    await ask_git(top, "worktree", "repair", str(worktree))


async def attach(top: Path, worktree: Path, branch: str, commit: str) -> None:
    """Makes a folder a worktree on `branch`, which is set to `commit`. Its files stay as they are.

    Git's earlier record of it is removed, and with it any unfinished merge or rebase.
    """
    # Git adds a worktree only in an empty folder, and forgets one without deleting files only if it is gone.
    aside = Path(tempfile.mkdtemp(dir=worktree.parent), worktree.name)
    worktree.rename(aside)
    try:
        await forget(top, worktree)
        await git_without_hooks(top, "worktree", "add", "--quiet", "--no-checkout", "-B", branch, str(worktree), commit)
        (worktree / ".git").replace(aside / ".git")
        worktree.rmdir()
    finally:
        aside.rename(worktree)
        aside.parent.rmdir()
    await git_without_hooks(worktree, "read-tree", "HEAD")


async def forget(top: Path, worktree: Path) -> None:
    """Removes the record of a worktree whose folder is gone."""
    if not worktree.exists():
        await ask_git(top, "worktree", "remove", "--force", "--force", str(worktree))


async def hide(worktree: Path, paths: Container[str]) -> None:
    """Tells git not to look at the tracked ones among these files and folders."""
    if not paths:
        return
    tracked = split_nul(await git_without_hooks(worktree, "ls-files", "-z"))
    hidden = [name for name in tracked if _is_in_or_below(name, paths)]
    if hidden:
        await git_without_hooks(worktree, "update-index", "--skip-worktree", "-z", "--stdin", stdin=join_nul(hidden))


def _is_in_or_below(name: str, paths: Container[str]) -> bool:
    return name in paths or any(str(folder) in paths for folder in Path(name).parents)


async def stage_hidden(worktree: Path, contents: Mapping[str, bytes]) -> None:
    """Gives hidden files these contents in the index. They stay hidden."""
    for name, content in contents.items():
        line = await ask_git(worktree, "--literal-pathspecs", "ls-files", "-t", "--stage", "--", name)
        if not line.startswith(f"{SKIP_WORKTREE_TAG} "):
            continue
        _tag, mode, staged_id, *_ = line.split()
        output = await git_without_hooks(worktree, "hash-object", "-w", "--stdin", f"--path={name}", stdin=content)
        new_id = object_id(output)
        if new_id != staged_id:
            await git_without_hooks(worktree, "update-index", "--cacheinfo", mode, new_id, name)
            await hide(worktree, {name})


async def commit_files(worktree: Path, message: str, parents: Iterable[str]) -> str:
    """A commit of all that git sees in the worktree. No branch moves, and the index stays as it is."""
    tree = await _tree_of_all_files(worktree)
    parents = list(dict.fromkeys(_non_empty(parents)))
    if len(parents) == 1:
        parents_tree = await ask_git(worktree, "rev-parse", f"{parents[0]}^{{tree}}")
        if tree == parents_tree:
            return parents[0]
    return await _commit(worktree, tree, message, parents)


async def _tree_of_all_files(worktree: Path) -> str:
    index = worktree / await ask_git(worktree, "rev-parse", "--git-path", "index")
    with tempfile.TemporaryDirectory(dir=index.parent) as folder:
        draft = Path(folder, "index")
        if index.exists():
            draft.write_bytes(index.read_bytes())
            os.utime(draft, ns=(0, index.stat().st_mtime_ns))  # git distrusts entries as new as the index
        env = {"GIT_INDEX_FILE": str(draft)}
        with contextlib.suppress(GitFailed):  # it has added all but what it cannot, such as an empty repository
            await git_without_hooks(worktree, "-c", "core.safecrlf=false", "add", "--all", "--ignore-errors", env=env)
        return object_id(await git_without_hooks(worktree, "write-tree", env=env))


async def commit_one_file(top: Path, parent: str, name: str) -> str:
    """A commit that differs from `parent` in that file alone, if `parent` has it."""
    if not await ask_git(top, "--literal-pathspecs", "ls-tree", parent, "--", name):
        return parent
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        await git_without_hooks(top, "read-tree", parent, env=env)
        await git_without_hooks(top, "-c", "core.safecrlf=false", "update-index", "--", name, env=env)
        tree = object_id(await git_without_hooks(top, "write-tree", env=env))
    return await _commit(top, tree, f"The owner's edit of {name}", [parent])


async def _commit(folder: Path, tree: str, message: str, parents: Iterable[str]) -> str:
    options = ["--no-gpg-sign", "-m", message]
    for parent in parents:
        options += ["-p", parent]
    return object_id(await git_without_hooks(folder, "commit-tree", *options, tree, env=OWN_IDENTITY))


async def switch_files(worktree: Path, current: str, wanted: str) -> None:
    """Turns the files of one commit into those of another, and leaves the index at `HEAD`."""
    await git_without_hooks(worktree, "reset", "--quiet", current, "--", ".")
    await git_without_hooks(worktree, "read-tree", "--reset", "-u", "--no-recurse-submodules", wanted)
    await git_without_hooks(worktree, "reset", "--quiet")


async def set_ref(top: Path, ref: str, commit: str) -> None:
    await git_without_hooks(top, "update-ref", ref, commit)


async def delete_ref(top: Path, ref: str) -> None:
    await git_without_hooks(top, "update-ref", "-d", ref)
