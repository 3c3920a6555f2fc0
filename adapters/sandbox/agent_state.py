"""Letting a confined agent keep its conversations and its login, and change nothing else of its own."""

from __future__ import annotations

import contextlib
import fnmatch
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from adapters.agents.contract import AgentState
from adapters.sandbox.confinement import Confinement


def places_for_logins(state: AgentState, scratch: Path) -> dict[Path, Path]:
    """Where each one's copy goes. Its folder then stands in for the agent's home."""
    logins = filter(Path.is_file, state.logins)
    return {login: scratch / f"home-{state.homes.index(login.parent)}" / login.name for login in logins}


def with_agent_state(confinement: Confinement, state: AgentState, logins: Mapping[Path, Path]) -> Confinement:
    """Creates what is missing, since only what exists can be mounted. `logins` is from `places_for_logins`."""
    for folder in (*state.homes, *state.writable_folders, *state.read_only_folders):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    entries = [entry for home in state.homes for entry in home.iterdir() if not _is_left_out(entry, state)]
    stand_ins = {login.parent: copy.parent for login, copy in logins.items()}
    # The last connection to close would delete the log, and the mount would then show another file than the folder.
    # The lock, which lasts as long as the sandbox, makes it look as if one more were open.
    databases = [database.resolve() for database in state.databases]
    database_files = [file for database in databases for file in _files_of(database)]
    return (
        confinement.adding(read_only=[*entries, *state.read_only_folders, *state.read_only_files])
        .adding(writable=[*state.writable_folders, *state.writable_files, *database_files], locked=databases)
        .adding(private=state.homes)
        .adding(replaced=stand_ins)
    )


def _is_left_out(entry: Path, state: AgentState) -> bool:
    return entry in state.logins or any(fnmatch.fnmatchcase(entry.name, pattern) for pattern in state.left_out)


def _files_of(database: Path) -> list[Path]:
    """SQLite could not create any of them from inside."""
    if not database.exists():
        database.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    companions = [Path(f"{database}{suffix}") for suffix in ("-wal", "-shm")]
    for file in companions:
        # Closing a file that exists would drop this process's own locks on it.
        with contextlib.suppress(FileExistsError):
            file.touch(database.stat().st_mode & 0o666, exist_ok=False)
    return [database, *companions]
