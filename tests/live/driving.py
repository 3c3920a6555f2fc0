"""Driving an adapter the way the engine does, and opening the real agents in tmux."""

import asyncio
import contextlib
import itertools
import time

from adapters.agents import registry
from adapters.agents.contract import Dispatch, Outcome, State
from adapters.agents.standalone import standalone_context
from adapters.watch import FileWatcher
from tests.lab.waiting import LIMIT, until

BOTH = ["claude", "codex"]
READY = {"claude": "❯\N{NO-BREAK SPACE}", "codex": "Ask Codex"}
_numbers = itertools.count(1)


def whip(text="Go on."):
    name = f"w{next(_numbers)}"
    return Dispatch(name, f"{text} [cw:{name}]")


class Driver:
    """Looks again only when the adapter wakes it or asks it to, so a missing event fails the test."""

    def __init__(self, box, name, watcher, **fields):
        self.woken = asyncio.Event()
        context = standalone_context(box.project, box.root / "agent", wake=self.woken.set, watcher=watcher, **fields)
        self.agent = registry.load(name)(context)

    async def until(self, reached, dispatch=None):
        deadline = time.monotonic() + LIMIT
        while True:
            self.woken.clear()
            if reached(now := await self.agent.observe(dispatch)):
                return now
            left = deadline - time.monotonic()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.woken.wait(), min(left, now.look_again or left))
            assert time.monotonic() < deadline, f"it stayed at {now}"

    async def state(self, state, dispatch=None):
        return await self.until(lambda now: now.state is state, dispatch)

    async def end_of(self, dispatch):
        return await self.until(lambda now: now.seen and now.state is not State.WORKING, dispatch)

    async def send(self, text="Go on."):
        delivery = await self.agent.deliver(dispatch := whip(text))
        assert delivery.outcome is Outcome.ACCEPTED, delivery
        return dispatch

    async def turn(self, text="Go on."):
        return await self.end_of(await self.send(text))

    async def held(self):
        """The reason for which a whip is not sent."""
        delivery = await self.agent.deliver(whip())
        assert delivery.outcome is Outcome.RETRYABLE, delivery
        return delivery.reason


@contextlib.asynccontextmanager
async def driving(box, name, **fields):
    async with FileWatcher() as watcher:
        driver = Driver(box, name, watcher, **fields)
        try:
            await driver.agent.connect()
            yield driver
        finally:
            await driver.agent.close()


def open_agent(box, name, *arguments, first_prompt=None, answer=None):
    """The agent's own terminal interface, as its owner leaves it."""
    terminal = box.tmux("env", name, *arguments, size=(100, 40))
    terminal.until(READY[name])
    if first_prompt:
        say(terminal, first_prompt)
    if answer:
        terminal.until(answer)
    return terminal


def reopen(box, name, session):
    return open_agent(box, name, "--resume" if name == "claude" else "resume", session)


def say(terminal, line):
    """Pastes, since Codex takes an Enter right after fast typing as a line break."""
    terminal("set-buffer", "--", line, ";", "paste-buffer", "-p", "-t", terminal.pane)
    until(lambda: line in terminal.screen(), explain=terminal.screen)
    terminal.press("Enter")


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
