"""The Unix socket on which an open Claude Code takes messages from other conversations."""

from __future__ import annotations

import asyncio
import contextlib
import json
import sys

import psutil

from adapters.agents.claude.home import ClaudeHome
from adapters.agents.claude.processes import ClaudeProcess
from adapters.agents.contract import Delivery, Dispatch, Outcome

TIMEOUT = 5.0


def is_open(process: ClaudeProcess, home: ClaudeHome, permission_mode: str) -> bool:
    """Where permissions are bypassed, a message opens a dialog unless the owner's settings accept it.

    `permission_mode` is the one in the transcript, if that has one yet.
    """
    if not process.inbox or process.headless or sys.platform == "win32":
        return False
    inbound = home.setting(process.cwd, "crossSessionInbound")
    if inbound is not None:
        return inbound == "accept"
    if permission_mode:
        return permission_mode != "bypassPermissions"
    return not _was_started_with_bypass(process, home)


def _was_started_with_bypass(process: ClaudeProcess, home: ClaudeHome) -> bool:
    settings_and_flags = str(home.setting(process.cwd, "permissions"))
    with contextlib.suppress(psutil.Error):
        settings_and_flags += " ".join(psutil.Process(process.pid).cmdline())
    return "bypassPermissions" in settings_and_flags or "--dangerously-skip-permissions" in settings_and_flags


async def post(process: ClaudeProcess, dispatch: Dispatch) -> Delivery:
    message = {"type": "user", "session_id": process.session, "message": {"role": "user", "content": dispatch.text}}
    try:
        async with asyncio.timeout(TIMEOUT):
            _, writer = await asyncio.open_unix_connection(process.inbox)
    except OSError as error:
        return Delivery(Outcome.RETRYABLE, f"Claude Code's inbox does not answer ({error.strerror or 'timed out'})")
    writer.write(json.dumps(message).encode() + b"\n")
    writer.close()
    # An error here proves nothing. The transcript will show whether the message arrived.
    with contextlib.suppress(OSError):
        async with asyncio.timeout(TIMEOUT):
            await writer.wait_closed()
    return Delivery(Outcome.ACCEPTED)
