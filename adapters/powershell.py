"""Running a script in Windows PowerShell, which every Windows has."""

from __future__ import annotations

from pathlib import Path


def powershell_argv(script: Path, *arguments: str) -> list[str]:
    """`-File` takes what follows as data, unlike `-Command`."""
    options = ["-NoProfile", "-NonInteractive", "-Sta", "-ExecutionPolicy", "Bypass"]
    return ["powershell.exe", *options, "-File", str(script), *arguments]
