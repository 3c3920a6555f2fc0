"""The states of a work tree, kept as git trees in a private object store."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import io
import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock

from adapters.errors import Problem
from adapters.git.files import EXECUTABLE, PLAIN, File, obstacle, place, remove
from adapters.git.index import LARGE_FILE, NOT_STORED, Index
from adapters.git.plumbing import GitFailed, git, split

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
    def __init__(self, root: Path, store: Path, exclude: Sequence[str] = ()) -> None:
        """`store` is a private folder outside `root`; `exclude` names cw's own files and folders, from `root`."""
        self.root, self._store = root.resolve(), store.resolve()
        if self._store.is_relative_to(self.root):
            exclude = [*exclude, str(self._store.relative_to(self.root))]
        self._env = {
            "GIT_DIR": str(self._store),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        self._index = Index(self.root, self._store, exclude, self._env)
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

    async def restore(self, tree: str) -> None:
        """Makes the folder as it was. Ignored files, large files and `.git` stay as they are."""
        async with self._alone():
            wanted = await self.entries(tree)
            before = await self.entries(await self._index.write_tree())
            # The ignore rules go first: what either state ignores may be the owner's, such as a `.env`.
            rules = {path for path in wanted.keys() | before.keys() if path.rpartition("/")[2] == ".gitignore"}
            await self._bring_back(rules, wanted, before)
            after = await self.entries(await self._index.write_tree())
            present = {path: entry for path, entry in after.items() if path in before}
            if blocked := await self._bring_back(wanted.keys() | present.keys(), wanted, present):
                raise Problem(
                    f"All is restored but {', '.join(blocked[:5])}: ignored or large files are in the way. "
                    "Move them, and rewind again."
                )

    async def prune(self, keep: Iterable[str]) -> None:
        """Frees the space of every checkpoint but these and the latest."""
        async with self._alone():
            await self._git("prune", "--expire=now", "--", *filter(self._has, set(keep)))

    def _has(self, id: str) -> bool:
        return (self._store / "objects" / id[:2] / id[2:]).is_file()

    async def _bring_back(
        self, paths: set[str], wanted: Mapping[str, Entry], present: Mapping[str, Entry]
    ) -> list[str]:
        """Returns the paths that something else is in the way of."""
        differing = sorted(path for path in paths if wanted.get(path) != present.get(path))
        ours = [path for path in differing if all(side[path].stored for side in (wanted, present) if path in side)]
        for path in ours:
            if path not in wanted:
                remove(self.root, path)
        missing, blocked = [path for path in ours if path in wanted], []
        for start in range(0, len(missing), _BATCH):
            for path, file in (
                await self.read({path: wanted[path] for path in missing[start : start + _BATCH]})
            ).items():
                target = self.root / path
                if obstacle(self.root, path) or (target.is_dir() and not target.is_symlink() and not _pruned(target)):
                    blocked.append(path)
                elif path in present or not os.path.lexists(target):
                    place(self.root, path, file)
        return blocked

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


def _pruned(folder: Path) -> bool:
    """Removes a folder that holds nothing but empty folders."""
    with contextlib.suppress(OSError):
        for inner, _, _ in os.walk(folder, topdown=False):
            os.rmdir(inner)
    return not folder.exists()
