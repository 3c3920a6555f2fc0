"""Driving an adapter without the engine, and opening the real agents in tmux."""

import math
import re
import time
from pathlib import Path

from adapters.agents import registry
from adapters.agents.claude.home import ClaudeHome
from adapters.agents.claude.processes import FLUSH_SECONDS
from adapters.agents.codex.home import CodexHome
from adapters.agents.contract import Outcome, State
from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import driven, whip
from tests.lab.waiting import eventually, until

BOTH = ["claude", "codex"]
READY = {"claude": "❯\N{NO-BREAK SPACE}", "codex": "Ask Codex"}
HOMES = {"claude": ClaudeHome, "codex": CodexHome}
# A spinner in the title, or the hint on the screen.
BUSY = re.compile("^[\u2800-\u28ff]|esc to interrupt")
SECONDS_BETWEEN_PRESSES = 2


def driving(box, name, **fields):
    return driven(registry.load(name), standalone_context(box.project, box.root / "agent", **fields))


async def held(driver, words=""):
    """Offers whips until one is held for a reason with these words. None may get through meanwhile."""
    reasons = []

    async def is_held_for_that():
        delivery = await driver.agent.deliver(whip())
        assert delivery.outcome is Outcome.RETRYABLE, delivery
        reasons.append(delivery.reason)
        return words in delivery.reason

    await eventually(is_held_for_that, explain=lambda: f"{words!r} is not in {reasons[-1]!r}")


def _choose_the_second(terminal):
    """Codex drops a key that comes just as its dialog opens."""
    terminal.press("Down")
    try:
        until(lambda: "› 2." in terminal.screen(), limit=5)
    except AssertionError:
        terminal.press("Down")
        terminal.until("› 2.")


def open_agent(box, name, *arguments, first_prompt=None, answer=None):
    """The agent's own terminal interface, as its owner leaves it."""
    terminal = box.tmux("env", name, *arguments, size=(100, 40))
    if name == "codex" and box.read(".codex/hooks.json") and "trusted_hash" not in codex_config(box).read_text():
        terminal.until("2. Trust all")
        _choose_the_second(terminal)
        terminal.press("Enter")
    terminal.until(READY[name])
    if answer:
        converse(terminal, name, first_prompt, answer)
    elif first_prompt:
        say(terminal, first_prompt)
    return terminal


def reopen(box, name, session):
    return open_agent(box, name, "--resume" if name == "claude" else "resume", session)


def converse(terminal, name, first_prompt, answer):
    """A turn of the owner's, to its real end: the screen, the transcript and the registry each show that in turn."""
    home = HOMES[name](terminal.env)
    prompted_at = time.time()
    before = _answer_counts(home, answer)

    def is_over():
        counts = _answer_counts(home, answer)
        for session in home.sessions():
            has_answered = counts.get(session.id, 0) > before.get(session.id, 0)
            is_idle = session.open and session.state is State.IDLE
            if has_answered and is_idle and (name != "claude" or _is_registry_current(home, session, prompted_at)):
                return True
        return False

    say(terminal, first_prompt)
    terminal.until(answer)
    until(is_over, explain=lambda: f"{home.sessions()}\n{terminal.screen()}")
    until_at_rest(terminal)


def _answer_counts(home, answer):
    """How often each conversation's transcript has that text."""
    paths = [Path(session.path) for session in home.sessions() if session.path]
    return {path.stem[-36:]: path.read_text(errors="replace").count(answer) for path in paths}


def _is_registry_current(home, session, prompted_at):
    """An idle entry may be the one from before the turn. A very short turn never shows there at all."""
    entries = [process for process in home.processes() if process.session == session.id]
    is_rewritten = any(entry.changed_at > prompted_at and entry.status == "idle" for entry in entries)
    return is_rewritten or time.time() - Path(session.path).stat().st_mtime > FLUSH_SECONDS


def until_at_rest(terminal):
    until(lambda: not BUSY.search(terminal.title() + terminal.screen()), explain=terminal.screen)


def say(terminal, line):
    """Pastes, since Codex takes an Enter right after fast typing as a line break."""
    until_at_rest(terminal)
    terminal("set-buffer", "--", line, ";", "paste-buffer", "-p", "-t", terminal.pane)
    terminal.until(line)
    terminal.press("Enter")


def choose(terminal, option):
    """Claude Code ignores a key that comes just as its dialog opens, so this presses again while the dialog stays."""
    terminal.until(option)
    next_press = 0

    def is_answered():
        nonlocal next_press
        if option not in terminal.screen():
            return True
        if time.monotonic() > next_press:
            terminal.press("Enter")
            next_press = time.monotonic() + SECONDS_BETWEEN_PRESSES
        return False

    until(is_answered, explain=terminal.screen)


def interrupt(terminal):
    terminal.until("esc to interrupt")
    terminal.press("Escape")
    until_at_rest(terminal)


def half_type(terminal, text="half a thought"):
    terminal.type(text)
    terminal.until(text)


def after(path):
    """A shell command that lasts until the test creates that file."""
    return f"until [ -e {path} ]; do sleep 0.1; done"


def usage_limit(name, resets_at):
    if name == "claude":
        limit = {"status": "rejected", "reset": resets_at, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in limit.items()}
        return api_error(429, "rate_limit_error", "Limit reached") | {"headers": headers}
    limit = {"reset-at": resets_at, "used-percent": 100, "window-minutes": 300}
    body = {"error": {"type": "usage_limit_reached", "message": "Limit reached", "resets_at": resets_at}}
    return {"status": 429, "body": body, "headers": {f"x-codex-primary-{key}": value for key, value in limit.items()}}


def short_usage_limit(name, seconds):
    """Counted from the request, however long the agent takes to start."""
    return lambda now: usage_limit(name, math.ceil(now + seconds))


def api_error(status, kind, message):
    return {"status": status, "body": {"type": "error", "error": {"type": kind, "code": kind, "message": message}}}


def use_a_plan(box):
    """Claude Code knows usage limits only when it is logged in to a plan."""
    del box.env["ANTHROPIC_API_KEY"]
    box.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"


def use_the_daemon(box):
    config = codex_config(box)
    config.write_text(config.read_text().replace("daemon_auto_start = false\n", ""))


def codex_config(box):
    return box.home / ".codex" / "config.toml"
