"""The caches outside the project without which the verify commands fail in Codex's sandbox."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from adapters.agents.support.shell_commands import program_of, runner_of, simple_commands

# A script or a Makefile hides which tools it calls, but these files tell.
_TOOL_BY_FILE = {"uv.lock": "uv", "go.mod": "go"}
_USES_CACHE_OF = {"uvx": "uv", "npx": "npm"}


def caches_for(verify: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[Path]:
    caches = []
    for tool in sorted(_tools(verify, cwd)):
        caches += _caches_of(tool, cwd, env)
    return [cache for cache in dict.fromkeys(caches) if not cache.is_relative_to(cwd)]


def _caches_of(tool: str, cwd: Path, env: Mapping[str, str]) -> list[Path]:
    home = Path(env.get("HOME") or Path.home())
    xdg = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    native = home / "Library" / "Caches" if sys.platform == "darwin" else xdg
    variable_and_default = {
        "uv": ("UV_CACHE_DIR", xdg / "uv"),
        "go": ("GOCACHE", native / "go-build"),
        "npm": ("npm_config_cache", home / ".npm"),
    }
    if tool in variable_and_default:
        variable, default = variable_and_default[tool]
        return [cwd / (env.get(variable) or default)]
    # Most programs name their cache after themselves.
    return [folder / tool for folder in (xdg, native) if os.path.isdir(folder / tool)]


def _tools(verify: Sequence[str], cwd: Path) -> set[str]:
    if not verify:
        return set()
    tools = {tool for file, tool in _TOOL_BY_FILE.items() if (cwd / file).exists()}
    for command in verify:
        for words in simple_commands(command):
            tools.add(program_of(words))
            tools.add(program_of(runner_of(words)[-1:]))
    tools -= {"", ".", ".."}
    tools.discard("npm")  # `npm test` works without its cache, unlike npx
    return {_USES_CACHE_OF.get(tool, tool) for tool in tools}
