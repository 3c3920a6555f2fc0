"""What systemd and launchd have in common."""

from __future__ import annotations

import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from adapters.errors import Problem
from adapters.text import one_line

TIMEOUT = 120


@dataclass(frozen=True)
class ServiceSpec:
    name: str
    description: str
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    user: str
    log: Path
    """For a manager that keeps no journal."""
    final_exit_codes: Sequence[int]
    """Failures that another start would not fix."""


@dataclass(frozen=True)
class ServiceStatus:
    running: bool
    detail: str


class ServiceManager(ABC):
    title: str
    folder: Path
    suffix: ClassVar[str]
    program: ClassVar[str]
    remedy: str
    caveat: str
    """Tells the owner when the service does not run."""

    def file(self, name: str) -> Path:
        return self.folder / f"{name}{self.suffix}"

    def installed(self, prefix: str) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(f"{prefix}*{self.suffix}"))

    def install(self, service: ServiceSpec) -> None:
        """Also starts it. If the manager refuses, the file is as it was before."""
        path = self.file(service.name)
        earlier = path.read_bytes() if path.exists() else None
        self._require_program()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.render(service))
        except PermissionError:
            raise Problem(
                f"You may not write {path}. `cw service install --print` gives an administrator the unit."
            ) from None
        try:
            self._register(service.name)
        except Problem:
            if earlier is None:
                path.unlink()
            else:
                path.write_bytes(earlier)
            raise

    @abstractmethod
    def render(self, service: ServiceSpec) -> bytes: ...

    @abstractmethod
    def start(self, name: str) -> None: ...

    @abstractmethod
    def stop(self, name: str) -> None: ...

    @abstractmethod
    def restart(self, name: str) -> None: ...

    @abstractmethod
    def uninstall(self, name: str) -> None: ...

    @abstractmethod
    def report(self, name: str) -> ServiceStatus: ...

    @abstractmethod
    def logs(self, name: str, log: Path) -> str:
        """Where the owner finds the service's output."""

    @abstractmethod
    def _register(self, name: str) -> None: ...

    def _require_program(self) -> str:
        found = shutil.which(self.program)
        if not found:
            raise Problem(f"{self.program} was not found, so {self.title} is not this machine's service manager.")
        return found

    def _run(self, *arguments: str, may_fail: bool = False) -> subprocess.CompletedProcess[str]:
        command = f"`{self.program} {' '.join(arguments)}`"
        argv = [self._require_program(), *arguments]
        try:
            result = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise Problem(f"{command} gave no answer in {TIMEOUT} s. {self.remedy}") from None
        if result.returncode and not may_fail:
            cause = one_line(result.stderr) or f"exit {result.returncode}"
            raise Problem(f"{command} failed ({cause}). {self.remedy}")
        return result
