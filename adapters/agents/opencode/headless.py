"""`opencode run`: how it is started, and what it prints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from adapters.agents.base.joinable import died
from adapters.agents.contract import Fault, Observation, State, Unavailable
from adapters.agents.opencode.errors import state_after_error, state_while_busy
from adapters.agents.opencode.messages import describe_tool
from adapters.agents.opencode.options import OpencodeOptions
from adapters.agents.opencode.retry_plugin import plugin_env
from adapters.agents.support.lenient_json import Json, table, text
from adapters.agents.support.transcript import readable_events
from adapters.agents.turns import Launch, Turn
from adapters.tail import backwards

_LAST_EVENT_BYTES = 64 << 10


def prompt_settings(options: OpencodeOptions, last_prompt: Json) -> Json:
    """The agent and model for the next prompt. Without them opencode uses its defaults, which ends a plan mode."""
    if options.model:
        provider, _, model = options.model.partition("/")
        variant = ""
    else:
        provider = text(last_prompt, "model", "providerID")
        model = text(last_prompt, "model", "modelID")
        variant = text(last_prompt, "model", "variant") or text(last_prompt, "variant")
    agent = options.agent or text(last_prompt, "agent")

    settings: Json = {}
    if agent:
        settings["agent"] = agent
    if model:
        settings["model"] = {"providerID": provider, "modelID": model}
    if variant:
        settings["variant"] = variant
    return settings


def launch(
    program: str,
    options: OpencodeOptions,
    env: dict[str, str],
    session: str | None,
    cwd: Path,
    whip: str,
    last_prompt: Json,
) -> Launch:
    argv = [program, "run", "--format", "json", "--dir", str(cwd)]
    if session:
        argv.append(f"--session={session}")
    if options.auto:
        argv.append("--auto")
    for name, value in prompt_settings(options, last_prompt).items():
        if name == "model":
            value = f"{value['providerID']}/{value['modelID']}"
        argv.append(f"--{name}={value}")
    if options.report_limits:
        env = env | plugin_env(env)
    # On stdin, because an argument would reach the model wrapped in quotes.
    return Launch(argv, stdin=whip, env=env, cwd=cwd)


def retry_wait(turn: Turn, now: float) -> Observation | None:
    """None unless the last thing that the turn printed is a wait to retry."""
    _, last_event = next(backwards(turn.output, limit=_LAST_EVENT_BYTES), (0, Json()))
    if last_event.get("type") != "retry":
        return None
    return state_while_busy(table(last_event, "status"), now)


def failed_start(turn: Turn, recorded: Observation, database: Path) -> Observation:
    """For a turn whose prompt never reached the database."""
    if recorded.state is State.GONE:
        return Observation(State.ERROR, fault=Fault.SESSION_LOST, detail=recorded.detail)
    if turn.exit_code == 0 and not turn.ended_by:
        raise Unavailable(f"opencode's turn is not in {database}. Set agent.options.db_path to `opencode db path`.")
    event = _last_error_event(turn)
    if event:
        ended = state_after_error(table(event, "error"), turn.active_at)
    else:
        ended = died(Observation(State.ERROR), exit_cause(turn))
    return replace(ended, usage=recorded.usage)


def exit_cause(turn: Turn) -> str:
    return turn.how_it_ended(_error_message(_last_error_event(turn)))


def readable(output: str) -> str:
    return readable_events(output, _event_lines)


def _event_lines(event: Json) -> Iterator[str]:
    match text(event, "type"):
        case "text":
            yield text(event, "part", "text")
        case "tool_use":
            tool = table(event, "part")
            result = text(tool, "state", "error") or text(tool, "state", "output")
            yield f"> {describe_tool(tool)}"
            yield result.rstrip()
        case "error":
            yield f"error: {_error_message(event)}"
        case "retry":
            yield f"waiting to retry: {text(event, 'status', 'message')}"


def _last_error_event(turn: Turn) -> Json:
    errors = [event for event in turn.events() if event.get("type") == "error"]
    return errors[-1] if errors else {}


def _error_message(event: Json) -> str:
    return text(event, "error", "data", "message") or text(event, "error", "name")
