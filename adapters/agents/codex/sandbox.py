"""The sandbox of a headless turn: the flags that select it, and the setting that would allow what it refused."""

from __future__ import annotations

import asyncio
import contextlib
from pathlib import Path

from adapters.agents.codex.caches import caches_for
from adapters.agents.codex.options import CodexOptions
from adapters.agents.codex.rollout import Rollout, SandboxRefusal, owner_left_it_read_only
from adapters.agents.codex.settings import owners_sandbox_flag, owners_writable_roots_flag, read_settings
from adapters.agents.contract import Context
from adapters.agents.turns import turn_environment


class CodexSandbox:
    def __init__(self, context: Context, options: CodexOptions) -> None:
        self._context = context
        self._options = options

    def writable_caches(self) -> list[Path]:
        if self._options.sandbox != "workspace-write":
            return []
        return caches_for(self._context.verify, self._context.cwd, self._environment())

    def whip_flags(self) -> list[str]:
        flags = [f"--sandbox={self._options.sandbox}"]
        for cache in self.writable_caches():
            # Every command fails in a sandbox that has a writable folder which does not exist.
            with contextlib.suppress(OSError):
                cache.mkdir(parents=True, exist_ok=True)
                flags.append(f"--add-dir={cache}")
        return flags

    async def mention_flags(self, program: str, rollout: Rollout | None) -> list[str]:
        """Only what the owner has set: in `agent.options`, in the conversation, or in Codex's settings."""
        settings = await read_settings(program, self._context.cwd, self._environment())
        if "sandbox" in self._options.model_fields_set:
            sandbox = f"--sandbox={self._options.sandbox}"
        elif rollout is not None and await asyncio.to_thread(owner_left_it_read_only, rollout.path):
            sandbox = "--sandbox=read-only"
        else:
            sandbox = await owners_sandbox_flag(settings, self._context.cwd)
        return [sandbox, owners_writable_roots_flag(settings)]

    def explain_refusals(self, rollout: Rollout) -> str:
        """A line for each command that was refused in the last turn."""
        if rollout.sandbox == "danger-full-access":
            return ""
        lines = [
            f"Codex was refused `{refusal.command}`. To allow it, {self._remedy(refusal, rollout.sandbox)}."
            for refusal in rollout.refusals
        ]
        return "\n".join(dict.fromkeys(lines))

    def _remedy(self, refusal: SandboxRefusal, sandbox: str) -> str:
        if sandbox == "read-only":
            return 'set agent.options.sandbox = "workspace-write"'
        if refusal.path and not Path(refusal.path).is_relative_to(self._context.cwd):
            folder = Path(refusal.path).parent
            return f"""add "{folder}" to sandbox_workspace_write.writable_roots in Codex's config.toml"""
        return 'set agent.options.sandbox = "danger-full-access"'

    def _environment(self) -> dict[str, str]:
        return turn_environment(self._context, self._options.env)
