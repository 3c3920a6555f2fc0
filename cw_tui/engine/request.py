"""What an engine is started for."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from adapters.errors import Problem


@dataclass(frozen=True)
class Request:
    intent: Literal["run", "revive", "errand"] = "run"
    """`run` supervises with the settings as they are now. `revive` does so with the stored ones, for a hook or a
    service. `errand` judges nothing: it carries out commands, delivers Room mentions, and leaves."""
    mode: Literal["plan", "backlog", "poke"] | None = "plan"
    """None continues in the mode of the unfinished run, and `plan` continues a backlog too. An errand with `backlog`
    is for the latest run of that mode."""
    fresh: bool = False
    config: str | None = None
    """An absolute path."""
    overrides: dict[str, Any] = field(default_factory=dict)
    """In the shape of a settings file."""
    found: dict[str, Any] = field(default_factory=dict)
    """For a backlog: the agent and the verify commands that cw chose, in the same shape."""
    generated: dict[str, str] = field(default_factory=dict)
    """Files that the engine writes first and restores if they are deleted, by their path in the project."""
    exit_on_pause: bool = False
    rereads_settings: bool = False
    """An errand takes the settings as they are now, and not the stored ones."""
    accepts_settings: bool = False
    """The owner accepts them, also where an unfinished agent has left them."""
    with_whips: bool = False
    """It is for the owner's queued whips. An errand delivers them only where there is no run to judge their turns."""
    resumes: list[str] | None = None
    """Of the agents that have stopped, only these continue. None is all of them."""
    drops_questions: bool = False
    """The owner typed `--fresh`. Any other new run inherits what the unfinished one had not settled."""

    @property
    def supervises(self) -> bool:
        return self.intent != "errand"

    @property
    def is_owners_start(self) -> bool:
        """The owner has asked for the work to go on, and not a hook or a service."""
        return self.intent == "run" or self.with_whips or self.resumes is not None

    @property
    def config_file(self) -> Path | None:
        return Path(self.config) if self.config else None

    @property
    def is_backlog_errand(self) -> bool:
        return self.mode == "backlog" and not self.supervises


@dataclass(frozen=True)
class Rewind:
    """Where the owner wants the files back: after a round, as a backup has them, or before the last rewind."""

    round: int | None = None
    backup: int | None = None
    undo: bool = False
    run: int | None = None
    agent: str | None = None
    everyone: bool = False

    @property
    def arguments(self) -> str:
        if self.undo:
            return "--undo"
        if self.backup is not None:
            return f"--backup {self.backup}"
        return str(self.round) if self.run is None else f"{self.round} --run {self.run}"

    @property
    def goal(self) -> str:
        """The end of a sentence that begins with: The files are."""
        if self.undo:
            return "as they were before the last rewind"
        if self.backup is not None:
            return f"as backup {self.backup} has them"
        moment = f"after round {self.round}" if self.round else "at the start"
        of_run = "" if self.run is None else f" of run {self.run}"
        return f"as they were {moment}{of_run}"


class AlreadyRunning(Problem):
    pass
