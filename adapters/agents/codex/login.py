"""Having Codex renew its login before a confined turn. Inside, it could not tell other turns of the new one."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from adapters.agents.codex.settings import ask_server
from adapters.agents.support import lenient_json

# Codex itself renews it after eight days.
RENEWED_AFTER = timedelta(days=7)

_renewing = asyncio.Lock()


async def renew_if_due(program: str, login: Path, env: Mapping[str, str]) -> None:
    """One worker at a time, since a token that renews a login works only once."""
    async with _renewing:
        if _is_due(login):
            await ask_server([program, "app-server"], login.parent.parent, env, "account/read", {"refreshToken": True})


def _is_due(login: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, TypeError):
        renewed_at = lenient_json.text(lenient_json.decoded(login.read_bytes()), "last_refresh")
        return datetime.now(UTC) - datetime.fromisoformat(renewed_at) > RENEWED_AFTER
    return False
