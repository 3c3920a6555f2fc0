"""Driving an adapter without the engine, and opening the real agents in tmux."""

from adapters.agents import registry
from adapters.agents.contract import Outcome
from adapters.agents.driver import driven, whip
from adapters.agents.standalone import standalone_context
from tests.lab.waiting import until

BOTH = ["claude", "codex"]
READY = {"claude": "❯\N{NO-BREAK SPACE}", "codex": "Ask Codex"}


def driving(box, name, **fields):
    return driven(registry.load(name), standalone_context(box.project, box.root / "agent", **fields))


async def held(driver):
    """The reason for which a whip is not sent."""
    delivery = await driver.agent.deliver(whip())
    assert delivery.outcome is Outcome.RETRYABLE, delivery
    return delivery.reason


def open_agent(box, name, *arguments, first_prompt=None, answer=None):
    """The agent's own terminal interface, as its owner leaves it."""
    terminal = box.tmux("env", name, *arguments, size=(100, 40))
    if name == "codex" and box.read(".codex/hooks.json") and "trusted_hash" not in codex_config(box).read_text():
        terminal.until("2. Trust all")
        terminal.press("Down")
        terminal.until("› 2.")
        terminal.press("Enter")
    terminal.until(READY[name])
    if first_prompt:
        say(terminal, first_prompt)
    if answer:
        terminal.until(answer)
    if answer and name == "claude":  # it writes in batches, and a scripted turn can be over before the first
        until(lambda: any(answer.encode() in path.read_bytes() for path in box.home.glob(".claude/projects/*/*.jsonl")))
    return terminal


def reopen(box, name, session):
    return open_agent(box, name, "--resume" if name == "claude" else "resume", session)


def say(terminal, line):
    """Pastes, since Codex takes an Enter right after fast typing as a line break."""
    terminal("set-buffer", "--", line, ";", "paste-buffer", "-p", "-t", terminal.pane)
    until(lambda: line in terminal.screen(), explain=terminal.screen)
    terminal.press("Enter")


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
