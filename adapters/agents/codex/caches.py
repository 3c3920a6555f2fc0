"""The caches outside the project without which the verify commands fail in Codex's sandbox."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from adapters.agents.support.runners import program_of, runner_of, simple_commands

# A script or a Makefile hides which tools it calls, but these files tell.
_TOOL_BY_FILE = {"uv.lock": "uv", "go.mod": "go"}
_SAME_AS = {"uvx": "uv", "npx": "npm"}


def caches_for(verify: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[Path]:
    home = Path(env.get("HOME") or Path.home())
    xdg = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    native = home / "Library" / "Caches" if sys.platform == "darwin" else xdg
    known = {
        "uv": env.get("UV_CACHE_DIR") or xdg / "uv",
        "go": env.get("GOCACHE") or native / "go-build",
        "npm": env.get("npm_config_cache") or home / ".npm",
    }
    caches = []
    for tool in sorted(_tools(verify, cwd)):
        if tool in known:
            caches.append(cwd / known[tool])
        else:  # most programs name their cache after themselves
            caches += [folder / tool for folder in (xdg, native) if os.path.isdir(folder / tool)]
    return [cache for cache in dict.fromkeys(caches) if not cache.is_relative_to(cwd)]


def _tools(verify: Sequence[str], cwd: Path) -> set[str]:
    tools = {tool for file, tool in _TOOL_BY_FILE.items() if verify and (cwd / file).exists()}
    for command in verify:
        for words in simple_commands(command):
            tools |= {program_of(words), program_of(runner_of(words)[-1:])}
    # `npm test` works without its cache.
    return {_SAME_AS.get(tool, tool) for tool in tools - {"", ".", "..", "npm"}}
