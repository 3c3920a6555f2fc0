"""`cw hook NAME`: an agent reports that it has stopped, and is told whether to go on."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from adapters.errors import Problem
from adapters.hooks import AGENTS, Hook, find_hook, hook_set
from cw_tui.cli.common import project_of, settings_of
from cw_tui.cli.starting import request_of
from cw_tui.client import calls
from cw_tui.client.running_engine import with_running_engine
from cw_tui.engine.run.request import Request
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run

PAYLOAD_LIMIT = 16 << 20
# An id becomes part of a file name.
_SESSION_ID = re.compile(r"\w[\w.:-]{0,127}", re.ASCII)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="", help="which hook, such as claude-stop; `cw hooks` installs them")
    parser.add_argument("--print-payload", action="store_true", help="also copy what the agent sent to stderr")


def main(args: argparse.Namespace) -> int:
    hook, whip = find_hook(args.name), None
    try:
        if hook is None:
            names = ", ".join(hook.name for agent in AGENTS for hook in hook_set(agent).hooks)
            raise Problem(f'There is no hook "{args.name}". Choose from: {names}.')
        whip = _answer(hook, _payload(args), args)
    except Problem as problem:
        # To Claude Code and Codex, exit code 2 means "go on, with stderr as the prompt".
        problem.exit_code = 1
        raise
    finally:
        print(json.dumps(hook.reply(whip) if hook else {}))
    return 0


def _payload(args: argparse.Namespace) -> dict[str, Any]:
    sent = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(PAYLOAD_LIMIT + 1)
    if len(sent) > PAYLOAD_LIMIT:
        raise Problem(f"The hook's input is over {PAYLOAD_LIMIT >> 20} MB, so it was not read.")
    try:
        payload = json.loads(sent.decode(errors="replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise Problem("A hook expects one JSON object on stdin. It is the agent that calls it; see `cw hooks --help`.")
    if args.print_payload:
        print(json.dumps(payload, indent=2), file=sys.stderr)
    return payload


def _answer(hook: Hook, payload: dict[str, Any], args: argparse.Namespace) -> str | None:
    if os.environ.get("CW_DISPATCH") or not hook.concerns(payload):
        return None  # the engine follows a turn that it launched by itself
    roots = [os.path.realpath(folder) for folder in hook.folders(payload) if os.path.isdir(folder)]
    if roots and not args.cwd and not any(Path.cwd().is_relative_to(root) for root in roots):
        args.cwd = roots[0]
    project, session = with_running_engine(project_of(args)), payload.get(hook.session_key)
    session = session if isinstance(session, str) and _SESSION_ID.fullmatch(session) else None
    has_run = _has_run(project)
    first_run = None if has_run else _first_run(hook, args)
    if not (has_run or first_run):
        return None
    if hook.waits(payload):
        return calls.ask(project, hook.name, session, payload, first_run=first_run)
    calls.tell(project, hook.name, session, payload)
    return None


def _has_run(project: Project) -> bool:
    if not project.store_path.exists():
        return False
    with Store(project) as store:
        return latest_run(store) is not None


def _first_run(hook: Hook, args: argparse.Namespace) -> Request | None:
    """None unless the project has a plan for the agent that is calling."""
    adapter, loaded, root = hook.name.partition("-")[0], settings_of(args), project_of(args).root
    meant = [agent for agent in loaded.agents if agent.adapter in (adapter, "auto")]
    if not any((root / agent.cwd / agent.plan).is_file() or (root / agent.plan).is_file() for agent in meant):
        return None
    return replace(request_of(args), overrides={} if loaded.several else {"agent": {"adapter": adapter}})
