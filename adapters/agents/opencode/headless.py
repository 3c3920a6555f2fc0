"""`opencode run`: how it is started, and what it prints."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from adapters.agents.base.joinable import died
from adapters.agents.contract import Fault, Observation, State, Unavailable
from adapters.agents.opencode.messages import describe, failure, retrying
from adapters.agents.opencode.options import OpencodeOptions
from adapters.agents.support.lenient_json import Json, decoded, table, text
from adapters.agents.support.transcript import lines_for_people
from adapters.agents.turns import Launch, Turn
from adapters.tail import backwards

PLUGIN = Path(__file__).with_name("retries.js")
# Before it loads any plugin opencode waits for an npm install, which takes over a minute to give up when offline.
_IMPATIENT_NPM = {"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "15000"}


def choices(options: OpencodeOptions, prompt: Json) -> Json:
    """Agent and model for the next prompt. Left out, they would fall back to the defaults, ending a plan mode."""
    provider, _, model = (options.model or "").partition("/")
    if not options.model:
        provider, model = text(prompt, "model", "providerID"), text(prompt, "model", "modelID")
    chosen = {
        "agent": options.agent or text(prompt, "agent"),
        "model": {"providerID": provider, "modelID": model} if model else None,
        "variant": None if options.model else text(prompt, "model", "variant") or text(prompt, "variant"),
    }
    return {name: value for name, value in chosen.items() if value}


def launch(
    program: str, options: OpencodeOptions, env: dict[str, str], session: str | None, cwd: Path, whip: str, prompt: Json
) -> Launch:
    argv = [program, "run", "--format", "json", "--dir", str(cwd)]
    if session:
        argv.append(f"--session={session}")
    if options.auto:
        argv.append("--auto")
    for name, value in choices(options, prompt).items():
        argv.append(f"--{name}={'/'.join(value.values()) if name == 'model' else value}")
    # On stdin, because an argument would reach the model wrapped in quotes.
    return Launch(argv, whip, env | (with_plugin(env) if options.report_limits else {}), cwd)


def waiting(turn: Turn, now: float) -> Observation | None:
    """Set while the last thing that the turn printed is a wait to retry."""
    for _, event in backwards(turn.output, limit=1 << 16):
        return retrying(table(event, "status"), now) if event.get("type") == "retry" else None
    return None


def failed_start(turn: Turn, recorded: Observation, database: Path, *, lost: bool) -> Observation:
    """For a turn whose prompt never reached the store."""
    if lost:
        return Observation(State.ERROR, fault=Fault.SESSION_LOST, detail=recorded.detail)
    if turn.exit_code == 0 and not turn.ended_by:
        raise Unavailable(f"opencode's turn is not in {database}. Set agent.options.db_path to `opencode db path`.")
    errors = [table(event, "error") for event in turn.events() if event.get("type") == "error"]
    ended = failure(errors[-1], turn.active_at) if errors else died(Observation(State.ERROR), cause(turn))
    return replace(ended, usage=recorded.usage)


def cause(turn: Turn) -> str:
    errors = [event for event in turn.events() if event.get("type") == "error"]
    return turn.how_it_ended(_message(errors[-1]) if errors else "")


def readable(output: str) -> str:
    return lines_for_people(output, _lines)


def _lines(event: Json) -> Iterator[str]:
    match text(event, "type"):
        case "text":
            yield text(event, "part", "text")
        case "tool_use":
            state = table(event, "part", "state")
            yield f"> {describe(table(event, 'part'))}"
            yield (text(state, "error") or text(state, "output")).rstrip()
        case "error":
            yield f"error: {_message(event)}"
        case "retry":
            yield f"waiting to retry: {text(event, 'status', 'message')}"


def _message(event: Json) -> str:
    return text(event, "error", "data", "message") or text(event, "error", "name")


def with_plugin(own: dict[str, str]) -> dict[str, str]:
    """The variables that make opencode load `PLUGIN`."""
    env = {**os.environ, **own}
    given = env.get("OPENCODE_CONFIG_CONTENT", "")
    config = decoded(given)
    plugins = config.get("plugin", [])
    if (given.strip() and not config) or not isinstance(plugins, list):
        return {}  # the owner's settings, which may have comments, are never dropped for the plugin's sake
    npm = {name: value for name, value in _IMPATIENT_NPM.items() if name not in env and name.upper() not in env}
    config["plugin"] = [*plugins, PLUGIN.as_uri()]
    return npm | {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "CW_START_ONLY": json.dumps(list(npm))}
