"""The sandbox that the owner's own settings give Codex. A resumed thread would keep that of its last turn instead."""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.process.commands import run
from adapters.process.ending import end_family

TIMEOUT = 20.0


async def read_settings(program: str, cwd: Path, env: Mapping[str, str]) -> Json | None:
    """Codex is asked, since it merges the settings from many files. None if it does not answer."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "cw", "version": "1"}}},
        {"id": 2, "method": "config/read", "params": {"cwd": str(cwd)}},
    ]
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    with contextlib.suppress(OSError, ValueError):
        server = await asyncio.create_subprocess_exec(
            program, "app-server", cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=nowhere, limit=16 << 20
        )
        try:
            async with asyncio.timeout(TIMEOUT):
                replies = [await _ask(server, request) for request in requests]
            return lenient_json.table(replies[-1], "result", "config") or None
        finally:
            await asyncio.to_thread(end_family, server.pid)
            await server.communicate()
    return None


async def _ask(server: asyncio.subprocess.Process, request: Json) -> Json:
    assert server.stdin and server.stdout
    server.stdin.write(json.dumps(request).encode() + b"\n")
    async for line in server.stdout:
        if (reply := lenient_json.decoded(line)).get("id") == request["id"]:
            return reply
    return {}


async def owners_sandbox(settings: Json | None, cwd: Path) -> str:
    """The flag that selects it."""
    if settings is None:
        return "--sandbox=read-only"
    if profile := lenient_json.text(settings, "default_permissions"):
        return f"--config=default_permissions={json.dumps(profile, ensure_ascii=False)}"
    by_trust = "workspace-write" if await _is_trusted(settings, cwd) else "read-only"
    return f"--sandbox={lenient_json.text(settings, 'sandbox_mode') or by_trust}"


def owners_writable_roots(settings: Json | None) -> str:
    """The flag that takes back the folders which cw has added for a whip."""
    roots = lenient_json.field(settings, "sandbox_workspace_write", "writable_roots") or []
    return f"--config=sandbox_workspace_write.writable_roots={json.dumps(roots, ensure_ascii=False)}"


async def _is_trusted(settings: Json, cwd: Path) -> bool:
    """Codex keeps its trust for the folder, or for the repository that the folder belongs to."""
    folders = [cwd.resolve()]
    with contextlib.suppress(OSError):
        git = await run(["git", "rev-parse", "--git-common-dir"], cwd=cwd, timeout=TIMEOUT)
        if git.ok:
            folders.append((cwd / git.stdout.strip()).resolve().parent)
    levels = (lenient_json.text(settings, "projects", str(folder), "trust_level") for folder in folders)
    return next(filter(None, levels), "") == "trusted"
