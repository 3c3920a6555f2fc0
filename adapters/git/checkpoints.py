"""The states of a work tree, kept as git trees in a private object store."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import io
import os
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock

from adapters.errors import Problem
from adapters.git.files import EXECUTABLE, LINK, PLAIN, File
from adapters.git.index import EMPTY_TREE, LARGE_FILE, NOT_STORED, REMOVED, Index
from adapters.git.plumbing import GitFailed, git, joined, split

DIFF_LIMIT = 200_000
CUT_NOTE = "\n[the rest of the diff is left out]\n"
# How many files are read, or named to git, at once.
_BATCH = 100
# A round asks for the same few pairs of trees several times.
_COMPARISONS_KEPT = 4
_STORE_FILES = {
    "HEAD": "ref: refs/heads/none\n",
    "config": "[core]\nrepositoryFormatVersion = 0\nquotePath = false\nlooseCompression = 1\n"
    f"fileMode = {os.name != 'nt'}\n",
    # Bytes are stored as they are, and the project's attributes cannot hide a file from a diff.
    "info/attributes": "* -text -filter -ident -working-tree-encoding !diff\n",
    # Nobody's work, even where nobody has written a .gitignore.
    "info/exclude": "node_modules/\n.venv/\n__pycache__/\n",
}


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def stored(self) -> bool:
        """A large or unreadable file is known only by its size and time."""
        return self.mode != NOT_STORED


class Checkpoints:
    def __init__(self, root: Path, store: Path, exclude: Sequence[str] = (), include: Sequence[str] = ()) -> None:
        """`store` is a private folder outside `root`.

        `exclude` names cw's own files and folders, from `root`, and `include` the owner's that are named like them.
        """
        self.root, self._store = root.resolve(), store.resolve()
        if self._store.is_relative_to(self.root):
            exclude = [*exclude, str(self._store.relative_to(self.root))]
        self._env = {
            "GIT_DIR": str(self._store),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        self._index = Index(self.root, self._store, exclude, include, self._env)
        self._turn = asyncio.Lock()
        self._compared: dict[tuple[str, str], bytes] = {}

    async def snapshot(self) -> str:
        """The id of the tree as it is now. Equal content gives an equal id."""
        async with self._alone():
            return await self._index.write_tree()

    async def changes(self, old: str, new: str) -> dict[str, str]:
        """Each path that differs, with `A` (added), `M` (modified) or `D` (deleted)."""
        return {path: change for path, (change, _) in (await self.changed_entries(old, new)).items()}

    async def changed_entries(self, old: str, new: str) -> dict[str, tuple[str, Entry]]:
        """As `changes`, with each path's entry in `new`."""
        if old == new:
            return {}
        if (output := self._compared.pop((old, new), None)) is None:
            output = await self._git("diff-tree", "-r", "-z", old, new)
        self._compared = dict([*self._compared.items(), ((old, new), output)][-_COMPARISONS_KEPT:])
        fields = split(output)
        lines = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return {path: (status.replace("T", "M"), Entry(mode, id)) for (_, mode, _, id, status), path in lines}

    async def diff(self, old: str, new: str, paths: Iterable[str] = (), limit: int = DIFF_LIMIT) -> str:
        """A unified diff, cut after about `limit` bytes."""
        named, output = list(paths), b""
        for start in range(0, len(named) or 1, _BATCH):
            if old != new and len(output) <= limit:
                batch = named[start : start + _BATCH]
                output += await self._git("diff-tree", "-p", "-M", old, new, "--", *batch, limit=limit - len(output))
        text = output.decode(errors="replace")
        for sign in "+-":
            text = text.replace(f"\n{sign}Subproject commit ", f"\n{sign}A large or unreadable file, not stored: ")
        return text if len(output) <= limit else text.rpartition("\n")[0] + CUT_NOTE

    async def entries(self, tree: str) -> dict[str, Entry]:
        """Every file of a checkpoint."""
        lines = (line.partition("\t") for line in split(await self._git("ls-tree", "-r", "-z", tree)))
        return {path: Entry(facts[:6], facts[-40:]) for facts, _, path in lines}

    async def read(self, entries: Mapping[str, Entry]) -> dict[str, File]:
        """The content of those entries that are stored."""
        wanted = {path: entry for path, entry in entries.items() if entry.stored}
        if not wanted:
            return {}
        ids = "".join(f"{entry.id}\n" for entry in wanted.values())
        output, files = io.BytesIO(await self._git("cat-file", "--batch", stdin=ids.encode())), {}
        for path, entry in wanted.items():
            size = output.readline().split()[-1]
            if not size.isdigit():
                raise Problem(f"The checkpoint of {path} is missing from {self._store}. Start again with --fresh.")
            files[path] = File(entry.mode, output.read(int(size) + 1)[:-1])
        return files

    async def grep(self, tree: str, pattern: str) -> list[str]:
        """The text files of a checkpoint with a line that matches an extended regular expression."""
        try:
            found = await self._git("grep", "-lzIE", "-e", pattern, tree)
        except GitFailed:  # how git says that it found none
            return []
        return [name.removeprefix(f"{tree}:") for name in split(found)]

    async def store(self, paths: Iterable[str]) -> dict[str, Entry]:
        """Stores files that no checkpoint holds, for `read`. They last until the next `prune`, unless pinned."""
        entries = {}
        for path in paths:
            with contextlib.suppress(OSError):
                if (facts := (self.root / path).stat()).st_size <= LARGE_FILE:
                    content = (self.root / path).read_bytes()
                    id = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
                    if not self._has(id):
                        await self._git("hash-object", "-w", "--stdin", stdin=content)
                    entries[path] = Entry(EXECUTABLE if facts.st_mode & 0o100 else PLAIN, id)
        return entries

    def pin(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            (self._store / "refs" / f"pinned-{entry.id}").write_text(f"{entry.id}\n")

    async def store_as_they_are(self, paths: Sequence[str]) -> dict[str, Entry]:
        """Stores files and links of any size, ignored or not. They last until the next `prune`, unless kept."""
        entries = {}
        links = {path for path in paths if (self.root / path).is_symlink()}
        for path in links:
            goal = os.fsencode(os.readlink(self.root / path))
            id = await self._git("hash-object", "-w", "--stdin", stdin=goal)
            entries[path] = Entry(LINK, id.decode().strip())
        files = [path for path in paths if path not in links]
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            ids = await self._git("hash-object", "-w", "--no-filters", "--", *(str(self.root / path) for path in batch))
            for path, id in zip(batch, ids.split(), strict=True):
                entries[path] = Entry(EXECUTABLE if (self.root / path).stat().st_mode & 0o100 else PLAIN, id.decode())
        return entries

    async def bundle(self, ids: Iterable[str]) -> str:
        """A tree of these contents, so that one id keeps them all from `prune`."""
        lines = (f"{PLAIN} blob {id}\t{id}" for id in set(ids))
        return (await self._git("mktree", "-z", stdin=joined(lines))).decode().strip()

    async def with_entries(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """A tree like that one, but for these paths. None leaves a path out."""
        lines = (f"{' '.join(entry) if entry else REMOVED}\t{path}" for path, entry in entries.items())
        async with self._alone():
            index = self._store / "spare-index"
            index.with_suffix(".lock").unlink(missing_ok=True)
            env = {**self._env, "GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(self._store)}
            await git("read-tree", tree, cwd=self._store, env=env)
            await git("update-index", "--replace", "-z", "--index-info", cwd=self._store, env=env, stdin=joined(lines))
            return (await git("write-tree", cwd=self._store, env=env)).decode().strip()

    async def copy_from(self, other_store: Path) -> None:
        """Makes another store's checkpoints readable in this one, until the next `prune`."""
        if other_store.resolve() == self._store:
            return
        async with self._alone():
            for source in other_store.glob("objects/??/*"):
                target = self._store / source.relative_to(other_store)
                if not target.exists():
                    target.parent.mkdir(exist_ok=True)
                    shutil.copy(source, target)

    async def prune(self, keep: Iterable[str]) -> None:
        """Frees the space of every checkpoint but these and the latest."""
        async with self._alone():
            await self._git("prune", "--expire=now", "--", *filter(self._has, set(keep)))

    def has_checkpoint(self, tree: str) -> bool:
        return tree == EMPTY_TREE or self._has(tree)

    def _has(self, id: str) -> bool:
        return (self._store / "objects" / id[:2] / id[2:]).is_file()

    @contextlib.asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """The engine and a command such as `cw rewind` may share the store."""
        async with self._turn:
            try:
                self._create()
                lock = filelock.FileLock(self._store / "cw.lock", blocking=False)
                while not _acquired(lock):
                    await asyncio.sleep(0.02)
                try:
                    yield
                finally:
                    lock.release()
            except OSError as error:
                raise Problem(f"cw cannot use its checkpoints ({error}). Check disk space and permissions.") from error

    def _create(self) -> None:
        if (self._store / "refs").is_dir():
            return
        self._store.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in ("objects", "info"):
            (self._store / folder).mkdir(exist_ok=True)
        for name, text in _STORE_FILES.items():
            (self._store / name).write_text(text)
        (self._store / "refs").mkdir(exist_ok=True)

    async def _git(self, *arguments: str, stdin: bytes = b"", limit: int | None = None) -> bytes:
        if not self._store.is_dir():
            raise Problem(f"The checkpoints in {self._store} are gone. Start again with --fresh.")
        return await git("--bare", *arguments, cwd=self._store, env=self._env, stdin=stdin, limit=limit)


def _acquired(lock: filelock.BaseFileLock) -> bool:
    """`AsyncFileLock` would do the waiting, but its import costs the engine a megabyte."""
    try:
        lock.acquire()
    except filelock.Timeout:
        return False
    return True
