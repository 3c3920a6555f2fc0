"""The states of a work tree, kept as git trees in a private object store."""

from __future__ import annotations

import asyncio
import contextlib
import io
import os
import shutil
import zlib
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path

from adapters.errors import Problem
from adapters.git.files import LINK, PLAIN, File, git_mode
from adapters.git.index import LARGE_FILE, REMOVED, Index
from adapters.git.objects import Objects, borrow_objects
from adapters.git.plumbing import GitFailed, batches, git, join_nul, object_id, split_nul
from adapters.git.trees import EMPTY_TREE, TreeEntry, changed_files

DIFF_LIMIT = 200_000
CUT_NOTE = "\n[the rest of the diff is left out]\n"
# These are never anybody's work, even in a project without a .gitignore.
NEVER_WORK = ("node_modules/", ".venv/", "__pycache__/")
# A round asks for the same few pairs of trees several times.
_COMPARISONS_KEPT = 4
_CHANGES_AT_A_TIME = 1000
_STORE_FILES = {
    "HEAD": "ref: refs/heads/none\n",
    "config": "[core]\nrepositoryFormatVersion = 0\nquotePath = false\nlooseCompression = 1\n"
    f"fileMode = {os.name != 'nt'}\n",
    # Bytes are stored as they are, and the project's attributes cannot hide a file from a diff.
    "info/attributes": "* -text -filter -ident -working-tree-encoding !diff\n",
    "info/exclude": "".join(f"{folder}\n" for folder in NEVER_WORK),
}


class Checkpoints:
    def __init__(self, root: Path, store: Path, exclude: Sequence[str] = (), include: Sequence[str] = ()) -> None:
        """`store` is a private folder outside `root`.

        `exclude` names cw's own files and folders, from `root`, and `include` the owner's that are named like them.
        """
        self.root = root.resolve()
        self._store = store.resolve()
        if self._store.is_relative_to(self.root):
            exclude = [*exclude, str(self._store.relative_to(self.root))]
        self._env = store_environment(self._store)
        self._index = Index(self.root, self._store, exclude, include, self._env)
        self._objects = Objects(self._store / "objects")
        self._latest = EMPTY_TREE
        self._is_scratch = False
        self._task_lock = asyncio.Lock()
        self._recent_comparisons: dict[tuple[str, str], dict[str, tuple[str, TreeEntry]]] = {}

    async def snapshot(self) -> str:
        """The id of the tree as it is now. Equal content gives an equal id."""
        async with self._locked():
            self._latest = await self._index.write_tree()
            return self._latest

    async def changes(self, old: str, new: str) -> dict[str, str]:
        """Each path that differs, with `A` (added), `M` (modified) or `D` (deleted)."""
        changed = await self.changed_entries(old, new)
        return {path: change for path, (change, _) in changed.items()}

    async def changed_entries(self, old: str, new: str) -> dict[str, tuple[str, TreeEntry]]:
        """As `changes`, with each path's entry in `new`."""
        if old == new:
            return {}
        recent = self._recent_comparisons
        changed = recent.pop((old, new), None)
        if changed is None:
            changed = await self._compare(old, new)
        recent[old, new] = changed
        if len(recent) > _COMPARISONS_KEPT:
            oldest = next(iter(recent))
            del recent[oldest]
        return dict(changed)

    async def _compare(self, old: str, new: str) -> dict[str, tuple[str, TreeEntry]]:
        changed = {}
        try:
            for change in changed_files(self._objects, old, new):
                changed[os.fsdecode(change.path)] = (change.kind, change.entry)
                if len(changed) % _CHANGES_AT_A_TIME == 0:
                    await asyncio.sleep(0)  # a huge change must not hold up the other agents
        except (OSError, zlib.error) as error:
            raise self._unusable(error) from error
        return changed

    def _unusable(self, error: Exception) -> Problem:
        if not self._store.is_dir():
            return Problem(f"The checkpoints in {self._store} are gone. Start again with --fresh.")
        return GitFailed(str(error))

    async def diff(self, old: str, new: str, paths: Iterable[str] = (), limit: int = DIFF_LIMIT) -> str:
        """A unified diff of `paths`, or else of all files. It is cut after about `limit` bytes."""
        output = b""
        for batch in batches(list(paths)) or [()]:
            if old == new or len(output) > limit:
                break
            output += await self._git("diff-tree", "-p", "-M", old, new, "--", *batch, limit=limit - len(output))
        text = output.decode(errors="replace")
        for sign in "+-":
            text = text.replace(f"\n{sign}Subproject commit ", f"\n{sign}A large or unreadable file, not stored: ")
        if len(output) > limit:
            return text.rpartition("\n")[0] + CUT_NOTE
        return text

    async def entries(self, tree: str) -> dict[str, TreeEntry]:
        """Every file of a checkpoint."""
        entries = {}
        for line in split_nul(await self._git("ls-tree", "-r", "-z", tree)):
            summary, _, path = line.partition("\t")
            mode, _kind, id = summary.split()
            entries[path] = TreeEntry(mode, id)
        return entries

    async def read(self, entries: Mapping[str, TreeEntry]) -> dict[str, File]:
        """The content of those entries that are stored."""
        stored = {path: entry for path, entry in entries.items() if entry.stored}
        if not stored:
            return {}
        ids = "".join(f"{entry.id}\n" for entry in stored.values())
        output = io.BytesIO(await self._git("cat-file", "--batch", stdin=ids.encode()))
        files = {}
        for path, entry in stored.items():
            size = output.readline().split()[-1]
            if not size.isdigit():
                raise Problem(f"The checkpoint of {path} is missing from {self._store}. Start again with --fresh.")
            files[path] = File(entry.mode, output.read(int(size)))
            output.readline()  # git ends each content with a newline
        return files

    async def grep(self, tree: str, pattern: str) -> list[str]:
        """The text files of a checkpoint with a line that matches an extended regular expression."""
        try:
            output = await self._git("grep", "-lzIE", "-e", pattern, tree)
        except GitFailed:  # how git says that it found none
            return []
        return [name.removeprefix(f"{tree}:") for name in split_nul(output)]

    async def store(self, paths: Iterable[str]) -> dict[str, TreeEntry]:
        """Stores files that no checkpoint holds, for `read`. They last until the next `prune`, unless pinned.

        A large, missing or unreadable file is left out.
        """
        entries = {}
        for path in paths:
            file = _read_if_small(self.root / path)
            if file:
                entries[path] = self._store_file(file)
        return entries

    def _store_file(self, file: File) -> TreeEntry:
        try:
            return TreeEntry(file.mode, self._objects.write(b"blob", file.content))
        except OSError as error:
            raise self._unusable(error) from error

    def pin(self, entries: Iterable[TreeEntry]) -> None:
        """Keeps their content from every `prune`."""
        for entry in entries:
            (self._store / "refs" / f"pinned-{entry.id}").write_text(f"{entry.id}\n")

    async def store_any_size(self, paths: Sequence[str]) -> dict[str, TreeEntry]:
        """Stores files and links of any size, ignored or not. They last until the next `prune`, unless kept."""
        entries = {}
        links = {path for path in paths if (self.root / path).is_symlink()}
        for path in links:
            target = os.fsencode(os.readlink(self.root / path))
            entries[path] = self._store_file(File(LINK, target))
        for batch in batches([path for path in paths if path not in links]):
            full_paths = [str(self.root / path) for path in batch]
            output = await self._git("hash-object", "-w", "--no-filters", "--", *full_paths)
            for path, id in zip(batch, output.decode().split(), strict=True):
                entries[path] = TreeEntry(git_mode((self.root / path).stat().st_mode), id)
        return entries

    async def bundle(self, ids: Iterable[str]) -> str:
        """A tree of these contents, so that one id keeps them all from `prune`."""
        lines = (f"{PLAIN} blob {id}\t{id}" for id in set(ids))
        return object_id(await self._git("mktree", "-z", stdin=join_nul(lines)))

    async def with_entries(self, tree: str, entries: Mapping[str, TreeEntry | None]) -> str:
        """A tree like that one, except for these paths. None leaves a path out."""
        changes = join_nul(_index_line(path, entry) for path, entry in entries.items())
        async with self._locked():
            index = self._store / "spare-index"
            index.with_suffix(".lock").unlink(missing_ok=True)
            env = {**self._env, "GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(self._store)}
            await git("read-tree", tree, cwd=self._store, env=env)
            await git("update-index", "--replace", "-z", "--index-info", cwd=self._store, env=env, stdin=changes)
            return object_id(await git("write-tree", cwd=self._store, env=env))

    async def copy_from(self, other_store: Path) -> None:
        """Makes another store's checkpoints readable in this one, until the next `prune`."""
        if other_store.resolve() == self._store:
            return
        async with self._locked():
            for source in other_store.glob("objects/??/*"):
                target = self._store / source.relative_to(other_store)
                if not target.exists():
                    target.parent.mkdir(exist_ok=True)
                    shutil.copy(source, target)

    def borrow_from(self, other_store: Path) -> None:
        """Lets a new store take one snapshot without reading the unchanged files. It only reads the other. Blocks."""
        self._is_scratch = True
        _create_store(self._store)
        borrow_objects(self._store / "objects", other_store / "objects")
        for name in ("top", "index"):
            shutil.copy2(other_store / name, self._store)

    async def prune(self, keep: Iterable[str]) -> None:
        """Frees the space of every checkpoint but these and the latest."""
        async with self._locked():
            existing = [id for id in {*keep, self._latest} if self._objects.has(id)]
            await self._git("prune", "--expire=now", "--", *existing)

    def has_checkpoint(self, tree: str) -> bool:
        return tree == EMPTY_TREE or self._objects.has(tree)

    @contextlib.asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        """The engine and a command such as `cw rewind` may share the store."""
        async with self._task_lock:
            try:
                _create_store(self._store)
                async with self._lock_across_processes():
                    yield
            except OSError as error:
                raise Problem(f"cw cannot use its checkpoints ({error}). Check disk space and permissions.") from error

    def _lock_across_processes(self) -> contextlib.AbstractAsyncContextManager[None]:
        if self._is_scratch:
            return contextlib.nullcontext()
        from adapters.file_locks import holding_lock  # most of a megabyte, which the panel is spared

        return holding_lock(self._store / "cw.lock")

    async def _git(self, *arguments: str, stdin: bytes = b"", limit: int | None = None) -> bytes:
        if not self._store.is_dir():
            raise Problem(f"The checkpoints in {self._store} are gone. Start again with --fresh.")
        return await git("--bare", *arguments, cwd=self._store, env=self._env, stdin=stdin, limit=limit)


def store_environment(store: Path) -> dict[str, str]:
    return {
        "GIT_DIR": str(store),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
    }


def _create_store(store: Path) -> None:
    """`refs` is made last, so a store that has it is complete."""
    if (store / "refs").is_dir():
        return
    store.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in ("objects", "info"):
        (store / folder).mkdir(exist_ok=True)
    for name, text in _STORE_FILES.items():
        (store / name).write_text(text)
    (store / "refs").mkdir(exist_ok=True)


def _read_if_small(file: Path) -> File | None:
    with contextlib.suppress(OSError):
        status = file.stat()
        if status.st_size <= LARGE_FILE:
            return File(git_mode(status.st_mode), file.read_bytes())
    return None


def _index_line(path: str, entry: TreeEntry | None) -> str:
    if entry is None:
        return f"{REMOVED}\t{path}"
    return f"{entry.mode} {entry.id}\t{path}"
