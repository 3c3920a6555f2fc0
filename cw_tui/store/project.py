"""Where a project is, and where cw keeps what it knows about it."""

from __future__ import annotations

import os
import zlib
from itertools import chain, count
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.text import is_utf8
from cw_tui.store.identity import TOKEN_FILE, Identity, token_in

SETTINGS_FILES = ("cw.toml", "cw.config.json")
PAUSE_FILE = ".cyber/PAUSE"


def state_home() -> Path:
    chosen = os.environ.get("CW_STATE_DIR")
    if chosen:
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_state_path

    return user_state_path("cw", appauthor=False)


class Project:
    def __init__(self, root: Path, state_dir: Path | None = None) -> None:
        self.root = root
        self.state_dir = state_dir or _state_dir_of(root)
        recorded_root = _recorded_root(self.state_dir)
        self.moved_from = None if recorded_root == root else recorded_root
        """Where the store still believes it to be."""
        self.store_path = self.state_dir / "store.sqlite"
        self.log_path = self.state_dir / "engine.log"
        # Whoever commits to the store then writes to one of these, and the other side watches it.
        self.engine_bell = self.state_dir / "bells" / "engine"
        self.client_bell = self.state_dir / "bells" / "clients"

    @classmethod
    def find(cls, start: str | Path | None = None) -> Project:
        """The nearest folder at or above `start` with settings or a store; else `start` itself."""
        inherited = os.environ.get("CW_PROJECT")
        if start is None and inherited:
            return cls(existing_folder(inherited))
        here = existing_folder(start or ".")
        has_left_repository = False
        for project in map(cls, (here, *here.parents)):
            # A run that was once made in the home folder must not capture every repository below it.
            has_own_store = project.store_path.exists() and not has_left_repository
            if has_own_store or project.settings_file():
                return project
            has_left_repository |= os.path.exists(project.root / ".git")
        return cls(here)

    @classmethod
    def known(cls) -> list[Project]:
        """Every project that has a store on this machine."""
        roots = {state_dir: _recorded_root(state_dir) for state_dir in _state_dirs()}
        return [cls(root, state_dir) for state_dir, root in roots.items() if root and _is_state_of(root, state_dir)]

    @property
    def name(self) -> str:
        return self.root.name or str(self.root)

    def settings_file(self) -> Path | None:
        return next((self.root / name for name in SETTINGS_FILES if os.path.isfile(self.root / name)), None)

    def agent_dir(self, name: str) -> Path:
        return self.state_dir / "agents" / name

    def assignment_dir(self, key: str) -> Path:
        """The key of a plan or a poke is its worker's name, so the two share a folder."""
        return self.agent_dir(key)

    def handed_out_plan(self, key: str) -> Path:
        """Of a plan that the agent edits through a copy."""
        return self.assignment_dir(key) / "plan-handed-out.md"

    def checkpoints_dir(self, key: str) -> Path:
        return self.assignment_dir(key) / "checkpoints"

    def discard_store(self) -> None:
        for name in ("root", "identity", *(self.store_path.name + suffix for suffix in ("", "-wal", "-shm"))):
            (self.state_dir / name).unlink(missing_ok=True)

    def create_state_dir(self) -> None:
        if not (self.client_bell.exists() and self.store_path.exists()):
            self.state_dir.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.state_dir.mkdir(mode=0o700, exist_ok=True)
            self.engine_bell.parent.mkdir(exist_ok=True)
            if _recorded_root(self.state_dir) is None:
                self.record_root()
            self.engine_bell.touch()
            self.client_bell.touch()
        if not (self.state_dir / "identity").exists():
            self.record_identity()

    def record_identity(self) -> None:
        """Notes which folder this is, so that the store follows it and no other."""
        from adapters.files import write_atomically

        file = self.state_dir / "identity"
        recorded = Identity.read(file)
        is_another_folder = recorded is not None and not recorded.is_at(self.root)
        if is_another_folder or not self.root.is_dir():
            return
        identity = Identity.of(self.root, recorded.token if recorded else os.urandom(16).hex())
        if str(identity) != str(recorded):
            write_atomically(file, str(identity))

    def leave_token(self) -> None:
        """Only where there is a `.cyber/` anyway."""
        identity = Identity.read(self.state_dir / "identity")
        file = self.root / TOKEN_FILE
        if identity is None or not file.parent.is_dir():
            return
        if token_in(self.root) != identity.token and identity.is_at(self.root):
            file.write_text(f"{identity.token}\n", encoding="ascii")

    def record_root(self) -> None:
        # In one step: a process that read half of it would take this for another project's folder.
        draft = self.state_dir / f"root.{os.urandom(4).hex()}"
        draft.write_bytes(os.fsencode(self.root))
        draft.replace(self.state_dir / "root")
        self.moved_from = None


def _state_dir_of(root: Path) -> Path:
    """It is named after the project's first path, and keeps that name when the project moves."""
    # Two checksums, because importing hashlib would cost `cw status` a twentieth of its time.
    key = "".join(f"{checksum(os.fsencode(root)):08x}" for checksum in (zlib.crc32, zlib.adler32))
    usual = state_home() / "projects" / key
    if _is_state_of(root, usual):
        return usual
    others = _state_dirs()
    for belongs in (_is_state_of, _has_moved_to):
        for state_dir in others:
            if belongs(root, state_dir):
                return state_dir
    return _first_free(root, usual)


def _first_free(root: Path, usual: Path) -> Path:
    """Another process may be creating this project's just now."""
    numbered = (usual.with_name(f"{usual.name}-{number}") for number in count(2))
    candidates = chain([usual], numbered)
    return next(folder for folder in candidates if _recorded_root(folder) is None or _is_state_of(root, folder))


def _state_dirs() -> list[Path]:
    return sorted(note.parent for note in (state_home() / "projects").glob("*/root"))


def _recorded_root(state_dir: Path) -> Path | None:
    try:
        return Path(os.fsdecode((state_dir / "root").read_bytes()))
    except OSError:
        return None


def _is_state_of(root: Path, state_dir: Path) -> bool:
    """Also if the folder is gone, but not if another has taken its path."""
    if _recorded_root(state_dir) != root:
        return False
    identity = Identity.read(state_dir / "identity")
    return identity is None or not root.is_dir() or identity.is_at(root)


def _has_moved_to(root: Path, state_dir: Path) -> bool:
    identity = Identity.read(state_dir / "identity")
    old_root = _recorded_root(state_dir)
    return bool(identity and old_root and identity.has_moved(old_root, root))


def existing_folder(name: str | Path) -> Path:
    try:
        folder = Path(name).expanduser().resolve()
    except FileNotFoundError:
        raise UsageProblem("The working directory no longer exists. Change to one that does.") from None
    if not folder.is_dir():
        raise UsageProblem(f"There is no directory {folder}. Check the path, or create it.")
    if not is_utf8(str(folder)):
        raise UsageProblem(f"The path {folder} is not UTF-8. Rename the folder: agents and cw's store need that.")
    return folder


def create_pause_file(file: Path) -> None:
    try:
        for folder in file.parents:
            if folder.name == ".cyber":
                create_cyber_dir(folder)
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink():  # a confined agent may have left it
            file.unlink()
        file.touch()
    except OSError as error:
        raise Problem(f"Cannot create {file}: {error.strerror}. `cw stop` works without it.") from error


def create_cyber_dir(folder: Path) -> None:
    """Creates the folder for cw's own files in a project. It ignores itself in git."""
    is_cws_own = folder.name == ".cyber" or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    if is_cws_own and not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
