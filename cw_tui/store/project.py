"""Where a project is, and where cw keeps what it knows about it."""

from __future__ import annotations

import os
import zlib
from pathlib import Path

from adapters.errors import UsageProblem

SETTINGS_FILES = ("cw.toml", "cw.config.json")
PAUSE_FILE = ".cyber/PAUSE"


def state_home() -> Path:
    if chosen := os.environ.get("CW_STATE_DIR"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_state_path

    return user_state_path("cw", appauthor=False)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        # Two checksums, because importing hashlib would cost `cw status` a twentieth of its time.
        key = "".join(f"{checksum(os.fsencode(root)):08x}" for checksum in (zlib.crc32, zlib.adler32))
        self.state_dir = state_home() / "projects" / key
        self.store_path = self.state_dir / "store.sqlite"
        self.log_path = self.state_dir / "engine.log"
        # Whoever commits to the store then writes to one of these, and the other side watches it.
        self.engine_bell = self.state_dir / "bells" / "engine"
        self.client_bell = self.state_dir / "bells" / "clients"

    @classmethod
    def find(cls, start: str | Path | None = None) -> Project:
        """The nearest folder at or above `start` with settings or a store; else `start` itself."""
        if start is None and (inherited := os.environ.get("CW_PROJECT")):
            return cls(existing_folder(inherited))
        here = existing_folder(start or ".")
        has_left_repository = False
        for project in map(cls, (here, *here.parents)):
            # A run that was once made in the home folder must not capture every repository below it.
            if project.settings_file() or (project.store_path.exists() and not has_left_repository):
                return project
            has_left_repository |= os.path.exists(project.root / ".git")
        return cls(here)

    @classmethod
    def known(cls) -> list[Project]:
        """Every project that has a store on this machine."""
        notes = sorted((state_home() / "projects").glob("*/root"))
        return [cls(Path(os.fsdecode(note.read_bytes()))) for note in notes]

    @property
    def name(self) -> str:
        return self.root.name or str(self.root)

    def settings_file(self) -> Path | None:
        return next((self.root / name for name in SETTINGS_FILES if os.path.isfile(self.root / name)), None)

    def agent_dir(self, name: str) -> Path:
        return self.state_dir / "agents" / name

    def discard_store(self) -> None:
        for name in ("root", *(self.store_path.name + suffix for suffix in ("", "-wal", "-shm"))):
            (self.state_dir / name).unlink(missing_ok=True)

    def create_state_dir(self) -> None:
        if not (self.client_bell.exists() and self.store_path.exists()):
            self.state_dir.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.state_dir.mkdir(mode=0o700, exist_ok=True)
            self.engine_bell.parent.mkdir(exist_ok=True)
            (self.state_dir / "root").write_bytes(os.fsencode(self.root))
            self.engine_bell.touch()
            self.client_bell.touch()


def existing_folder(name: str | Path) -> Path:
    try:
        folder = Path(name).expanduser().resolve()
    except FileNotFoundError:
        raise UsageProblem("The working directory no longer exists. Change to one that does.") from None
    if not folder.is_dir():
        raise UsageProblem(f"There is no directory {folder}. Check the path, or create it.")
    return folder


def create_cyber_dir(folder: Path) -> None:
    """Creates the folder for cw's own files in a project. It ignores itself in git."""
    is_cws_own = folder.name == ".cyber" or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    if is_cws_own and not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
