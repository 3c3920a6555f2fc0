"""From what cw saw of a live turn to its row. The agent's own words only explain a failure."""

from __future__ import annotations

import time
from dataclasses import dataclass

from adapters.agents.contract import Fault, Observation, State
from adapters.text import one_line
from cw_tui.client.setup.diagnostics import COMMAND_LIMIT, Assessment, Level
from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import as_sentence, join_nonempty, span

FILE = "cw-live.txt"
_WORDS_SHOWN = 300
_LOGINS = {
    "claude": "Start `claude` and type /login",
    "codex": "Run `codex login`",
    "opencode": "Run `opencode auth login`",
    "cursor": "Run `cursor-agent login`",
    "dsh": "Set DEEPSEEK_API_KEY",
    "dsh-jsonrpc": "Set DEEPSEEK_API_KEY",
}


@dataclass(frozen=True)
class SeenRunner:
    command: str
    is_watched: bool
    """Had it started, cw would know."""
    has_started: bool
    result: CheckResult | None
    """None unless it ran to its end."""
    passes_for_cw: bool = False
    """Asked only where it failed for the agent."""


@dataclass(frozen=True)
class SeenTurn:
    """Its texts are masked."""

    adapter: str
    ended: Observation
    """`WORKING` if cw had to end it."""
    time_limit: float
    is_edited: bool
    runner: SeenRunner | None


def assess(turn: SeenTurn) -> Assessment:
    ended = turn.ended
    if ended.state is State.WORKING:
        return _assess_unfinished(turn)
    if ended.state is not State.IDLE:
        cause, remedy = _cause_and_remedy(turn.adapter, ended)
        return Level.FAIL, join_nonempty(" ", cause, quoted("It says", ended.detail or ended.answer), remedy)
    if not turn.is_edited:
        return Level.FAIL, _not_done(f"It did not edit {FILE}.", ended, "Check that its permissions allow edits.")
    if turn.runner is None:
        return Level.WARN, "It edited a file. No verify command starts a program, so none was tried."
    return _assess_runner(turn.runner, ended)


def quoted(label: str, words: str) -> str:
    return as_sentence(f"{label}: {one_line(words, _WORDS_SHOWN)}") if words.strip() else ""


def _assess_unfinished(turn: SeenTurn) -> Assessment:
    limit = span(turn.time_limit)
    is_in_the_tests = turn.runner and turn.runner.has_started and turn.runner.result is None
    if turn.is_edited and is_in_the_tests:
        return Level.WARN, f"It edited a file and started the tests, which ran for over {limit}."
    last_words = quoted("Last", turn.ended.detail)
    remedy = "Start the agent by hand to see what it waits for, such as a login, a dialog or the network."
    return Level.FAIL, join_nonempty(" ", f"Its turn did not end within {limit}.", last_words, remedy)


def _cause_and_remedy(adapter: str, ended: Observation) -> tuple[str, str]:
    match ended.state, ended.fault:
        case State.LIMITED, _:
            until = time.strftime(" until %b %d at %H:%M", time.localtime(ended.until)) if ended.until else ""
            return f"It is at a usage limit{until}.", "A run waits for the reset, unless agent.fallback names another."
        case State.AWAITING_APPROVAL, _:
            return "It waits for an approval.", "Allow that in its own settings, or use --sandbox or --auto-approve."
        case State.AWAITING_INPUT, _:
            return "It asked a question.", "Look for what made it ask in its own instructions and settings."
        case _, Fault.ACCOUNT:
            login = _LOGINS.get(adapter, "Log in")
            return "It is not logged in, or its account is refused.", f"{login}, or check its plan and its options."
        case _, Fault.PASSING:
            return "Its model's service failed or cannot be reached.", "Check the network, and try again."
    return "Its turn failed.", "Start the agent by hand, and fix what it reports."


def _assess_runner(runner: SeenRunner, ended: Observation) -> Assessment:
    command = f"`{one_line(runner.command, COMMAND_LIMIT)}`"
    if runner.result:
        return _assess_result(command, runner.result, ended, passes_for_cw=runner.passes_for_cw)
    if runner.has_started:
        return Level.WARN, f"It edited a file and started {command}, but did not wait for its end."
    if runner.is_watched or ended.denied:
        remedy = "Check that its permissions allow the command, and that its shell finds the program."
        return Level.FAIL, _not_done(f"It edited a file, but cw did not see it run {command}.", ended, remedy)
    return Level.WARN, f"It edited a file. cw cannot watch {command}, so whether that ran is unknown."


def _assess_result(command: str, result: CheckResult, ended: Observation, *, passes_for_cw: bool) -> Assessment:
    if result.passed:
        return Level.OK, f"edited a file and ran {command}, which passed"
    cause = why_it_cannot_run(result)
    if cause:
        remedy = "Install it, or name the runner by its path: the agent's shell may have another PATH than yours."
        return Level.FAIL, f"It edited a file, but {command} cannot run in its environment ({cause}). {remedy}"
    if not passes_for_cw:
        return Level.OK, f"edited a file and ran {command}, which fails for cw too"
    cause = f"It edited a file, but {command} fails for it, and passes for cw."
    last_line = quoted("It printed", result.output.strip().rpartition("\n")[2])
    remedy = ended.denied or "Look at its sandbox, and at what its shell sets."
    return Level.WARN, join_nonempty(" ", cause, last_line, remedy)


def _not_done(what: str, ended: Observation, remedy: str) -> str:
    if ended.denied:
        return f"{what} {ended.denied}"
    return join_nonempty(" ", what, quoted("It answered", ended.answer), remedy)
