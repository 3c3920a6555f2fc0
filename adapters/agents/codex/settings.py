"""The sandbox that the owner's own settings give Codex. A resumed thread would keep that of its last turn instead."""

from __future__ import annotations

import asyncio
import contextlib
import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.process.commands import run
from adapters.process.ending import end_family

TIMEOUT = 20.0


async def read_settings(program: str, cwd: Path, env: Mapping[str, str]) -> Json | None:
    """Asks Codex, since it merges its settings from many files. None if it does not answer."""
    result = await ask_server([program, "app-server"], cwd, env, "config/read", {"cwd": str(cwd)})
    return lenient_json.table(result, "config") or None


async def ask_server(argv: Sequence[str], cwd: Path, env: Mapping[str, str], method: str, params: Json) -> Json:
    """Starts `codex app-server` for one request. Empty if it gives no result."""
    with contextlib.suppress(OSError, ValueError):
        server = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            limit=16 << 20,
        )
        try:
            async with asyncio.timeout(TIMEOUT):
                await _request(server, 1, "initialize", {"clientInfo": {"name": "cw", "version": "1"}})
                reply = await _request(server, 2, method, params)
            return lenient_json.table(reply, "result")
        finally:
            await asyncio.to_thread(end_family, server.pid)
            await server.communicate()
    return {}


async def _request(server: asyncio.subprocess.Process, request_id: int, method: str, params: Json) -> Json:
    assert server.stdin and server.stdout
    request = {"id": request_id, "method": method, "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    async for line in server.stdout:
        reply = lenient_json.decoded(line)
        if reply.get("id") == request_id:
            return reply
    return {}


async def owners_sandbox_flag(settings: Json | None, cwd: Path) -> str:
    if settings is None:
        return "--sandbox=read-only"
    profile = lenient_json.text(settings, "default_permissions")
    if profile:
        return f"--config=default_permissions={json.dumps(profile, ensure_ascii=False)}"
    mode = lenient_json.text(settings, "sandbox_mode")
    if not mode:
        mode = "workspace-write" if await _is_trusted(settings, cwd) else "read-only"
    return f"--sandbox={mode}"


def owners_writable_roots_flag(settings: Json | None) -> str:
    """Removes the folders that cw has added for a whip."""
    roots = lenient_json.field(settings, "sandbox_workspace_write", "writable_roots") or []
    return f"--config=sandbox_workspace_write.writable_roots={json.dumps(roots, ensure_ascii=False)}"


async def _is_trusted(settings: Json, cwd: Path) -> bool:
    """Codex keeps its trust for the folder, or for the repository that the folder belongs to."""
    folders = [cwd.resolve()]
    with contextlib.suppress(OSError):
        git = await run(["git", "rev-parse", "--git-common-dir"], cwd=cwd, timeout=TIMEOUT)
        if git.ok:
            folders.append((cwd / git.stdout.strip()).resolve().parent)
    for folder in folders:
        trust_level = lenient_json.text(settings, "projects", str(folder), "trust_level")
        if trust_level:
            return trust_level == "trusted"
    return False
