"""`cw hook NAME`: an agent reports that it has stopped, and is told whether to continue."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from adapters.errors import Problem
from adapters.hooks import AGENTS, find_hook, hook_set
from cw_tui.client.for_agents.hook import answer_hook

PAYLOAD_LIMIT_MB = 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="", help="which hook, such as claude-stop; `cw hooks` installs them")
    parser.add_argument("--print-payload", action="store_true", help="also copy what the agent sent to stderr")


def main(args: argparse.Namespace) -> int:
    """Prints one JSON object whatever happens, since the agent waits for it."""
    hook = find_hook(args.name)
    if hook is None:
        print("{}")
        raise Problem(f'There is no hook "{args.name}". Choose from: {", ".join(_hook_names())}.')
    whip = None
    try:
        payload = _read_payload()
        if args.print_payload:
            print(json.dumps(payload, indent=2), file=sys.stderr)
        whip = answer_hook(hook, payload, args.cwd, args.config)
    except Problem as problem:
        # To Claude Code and Codex, exit code 2 means "continue, with stderr as the prompt".
        problem.exit_code = 1
        raise
    finally:
        print(json.dumps(hook.reply(whip)))
    return 0


def _hook_names() -> list[str]:
    return [hook.name for agent in AGENTS for hook in hook_set(agent).hooks]


def _read_payload() -> dict[str, Any]:
    limit = PAYLOAD_LIMIT_MB << 20
    data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise Problem(f"The hook's input is over {PAYLOAD_LIMIT_MB} MB, so it was not read.")
    try:
        payload = json.loads(data.decode(errors="replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise Problem("A hook expects one JSON object on stdin. It is the agent that calls it; see `cw hooks --help`.")
    return payload
