"""Where DSH is, and what it is started with."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from adapters.agents.contract import AgentState, Availability, ProgramMissing, Unavailable
from adapters.agents.dsh.options import Installation
from adapters.agents.programs import ask_version, find_program

REMEDY = "Install DSH (`pipx install deepseek-harness-runtime-bin`), or set agent.options.dsh_entry."

# DSH is slow to start and two adapters are probed at once, so they share one `dsh --version`.
_version_checks: dict[object, asyncio.Task[Availability]] = {}


class Install:
    def __init__(self, options: Installation, base: Path) -> None:
        self._options = options
        self._base = base
        inherited_home = {**os.environ, **options.env}.get("DSH_HOME", "").strip()
        home = options.dsh_home or inherited_home or "~/.dsh"
        self.home = base / os.path.expanduser(home)
        # The `dsh` of the Python package refuses to start without DSH_HOME.
        self.env = {**options.env, "DSH_HOME": str(self.home)}
        if options.permission_mode:
            self.env["DSH_PERMISSION_MODE"] = options.permission_mode

    @property
    def sandbox_mode(self) -> str:
        """The mode that a new conversation gets."""
        return {**os.environ, **self.env}.get("DSH_PERMISSION_MODE") or "workspace-write"

    @property
    def rights(self) -> str:
        mode = self._options.permission_mode
        return f"the {mode} sandbox, in a conversation that cw begins" if mode else ""

    def state_for_turn(self) -> AgentState:
        profiles = self.home / "profiles"
        unpacked_code = Path.home() / ".cache" / "pkg"
        return AgentState(
            homes=[self.home, profiles, *(file.parent for file in profiles.glob("*/package.json")), unpacked_code],
            left_out=["storages", "cordis.yml"],  # DSH writes that file at each start
            writable_folders=[self.home / "sessions"],
            has_own_sandbox=self.sandbox_mode == "read-only",
            first_on_path=Path(__file__).with_name("in_sandbox"),
        )

    def argv(self, *arguments: str) -> list[str]:
        """Raises `Unavailable`."""
        entry = self._options.dsh_entry
        if not entry.lower().endswith((".js", ".mjs", ".cjs")):
            return [find_program(entry, self._base, self.env, REMEDY), *arguments]
        script = self._base / os.path.expanduser(entry)
        if not script.is_file():
            raise ProgramMissing(f"There is no file {script}. Correct agent.options.dsh_entry.")
        node = find_program("node", self._base, self.env, "Install Node.js.")
        return [node, str(script), *arguments]

    async def probe(self, channels: tuple[str, ...] = ()) -> Availability:
        try:
            argv = self.argv("--version")
        except Unavailable as error:
            return Availability(False, detail=str(error))
        key = (asyncio.get_running_loop(), *argv, *self.env.items())
        if key not in _version_checks:
            _version_checks[key] = asyncio.create_task(ask_version(argv, self.env))
            _version_checks[key].add_done_callback(lambda _: _version_checks.pop(key))
        found = await asyncio.shield(_version_checks[key])
        return replace(found, channels=channels) if found.usable else found


def is_early(version: str) -> bool:
    """Before 0.2, DSH had no `--json`, no `--session-id` and no `sdk` profile."""
    return version.startswith(("0.0.", "0.1."))
