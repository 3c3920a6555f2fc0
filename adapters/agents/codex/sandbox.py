"""The sandbox of a headless turn: the flags that select it, and the setting that would allow what it refused."""

from __future__ import annotations

import asyncio
import contextlib
from pathlib import Path

from adapters.agents.codex.caches import caches_for
from adapters.agents.codex.home import CodexHome
from adapters.agents.codex.login import renew_if_due
from adapters.agents.codex.options import CodexOptions
from adapters.agents.codex.rollout import Rollout, SandboxRefusal, owner_left_it_read_only
from adapters.agents.codex.settings import ask_server, owners_sandbox_flag, owners_writable_roots_flag, read_settings
from adapters.agents.contract import AgentState, Context
from adapters.agents.turns import confined_argv, settle, turn_environment

# Codex saves a turn's rights in the thread, and `danger-full-access` would still hold when the thread is resumed
# outside cw's sandbox. Of a profile it saves the name, which means nothing there.
_OPEN_PROFILE = (
    '--config=default_permissions="cw-sandbox"',
    '--config=permissions.cw-sandbox={filesystem={":root"="write"},network={enabled=true}}',
    # Its record of which threads it has made memories of starts empty, so it would pay for that in every turn.
    "--config=features.memories=false",
)


class CodexSandbox:
    def __init__(self, context: Context, options: CodexOptions) -> None:
        self._context = context
        self._options = options

    @property
    def yields_to_cw(self) -> bool:
        """Whether a whip runs in cw's sandbox alone."""
        is_narrowed_by_owner = (
            "sandbox" in self._options.model_fields_set and self._options.sandbox != "danger-full-access"
        )
        return self._context.skips_approvals and not is_narrowed_by_owner

    def writable_caches(self) -> list[Path]:
        if self._options.sandbox != "workspace-write" or self._context.sandbox:
            return []
        return caches_for(self._context.verify, self._context.cwd, self._environment())

    def whip_flags(self) -> list[str]:
        if self.yields_to_cw:
            return list(_OPEN_PROFILE)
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

    async def prepare_home(self, program: str, home: CodexHome) -> None:
        """What Codex cannot do for itself in cw's sandbox."""
        if not home.was_used_by(program):
            await read_settings(program, home.folder.parent, self._environment())  # it creates its databases
        await renew_if_due(program, home.login, self._environment())

    async def restore_own_sandbox(self, program: str, thread: str, state: AgentState) -> bool:
        """Replaces the profile in the thread, with which Codex would refuse to resume it. It calls no model."""
        context = self._context
        folder = context.state_dir / "restoring"
        argv = await confined_argv(context, [program, "app-server"], self._options.env, state, folder)
        params = {"threadId": thread, "sandbox": "workspace-write", "excludeTurns": True}
        try:
            return bool(await ask_server(argv, context.cwd, self._environment(), "thread/resume", params))
        finally:
            await settle(folder)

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
