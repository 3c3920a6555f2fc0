"""The facts that a verdict rests on."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckResult:
    """One run of one verify command."""

    command: str
    """With its secrets masked, like the output."""
    exit_code: int | None
    """None if it timed out."""
    seconds: float = 0.0
    output: str = ""
    cached: bool = False
    """An earlier pass, reused because the tree has not changed."""
    source: str = ""
    """The command as the owner wrote it. It is for running, and never for showing."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def outcome(self) -> str:
        return "passed" if self.passed else "timed out" if self.exit_code is None else f"failed (exit {self.exit_code})"


@dataclass(frozen=True)
class Proof:
    """Whether a green result also stands with the check as it was when the run began."""

    shortcuts: tuple[str, ...] = ()
    """Each way in which the check was weakened: a sentence without a full stop that names the file or the count."""
    fault: str = ""
    """Why the proof could not be made. That is no accusation, and the owner decides."""
    paths: tuple[str, ...] = ()
    """The files that the shortcuts or the fault are about."""
    diff: str = ""
    notes: tuple[str, ...] = ()
    """What the owner should know although nothing is wrong: the agent wrote its own check; `may_change` was used."""
