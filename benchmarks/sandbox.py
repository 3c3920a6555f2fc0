"""What the sandbox adds to a turn: from handing over the whip until the turn is over and settled.

The program exits at once, so all that differs is cw's. It gets the mounts that a real agent's well-used home needs.
Turns with and without the sandbox alternate, and the medians are compared.
"""

import asyncio
import os
import statistics
import time
from unittest import mock

from adapters.agents.contract import AgentState
from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import whip
from adapters.agents.turns import Launch, Turns
from benchmarks.table import Row
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.engine.assignment.new_agent import new_agent
from cw_tui.engine.sandbox.area import Area
from tests.lab.sandbox import Sandbox

TURNS = 100
FILES = 1000
MOST_MILLISECONDS = 30
# The spare wrapper starts meanwhile, as it does during a real turn.
PAUSE_SECONDS = 0.1
COMMIT = "date +%N >work; git add work; git commit -qm Work"
USED_HOME = """mkdir -p .ssh .aws .config/gh .npm .cache/pip .cache/uv
cd .claude; mkdir -p agents commands skills; touch CLAUDE.md .credentials.json
cd ../.codex; mkdir -p rules prompts; touch AGENTS.md auth.json"""


def measure() -> list[Row]:
    with Sandbox() as box:
        for name in ("claude", "codex"):
            box.real_agent(name, [{"say": "Hello."}])
        for number in range(FILES):
            box.write(f"src/{number % 30}/{number}.py", f"number = {number}\n")
        box.sh("git init -q; git add -A; git commit -qm Start; claude -p Hello; codex exec Hello")
        box.sh(USED_HOME, cwd=box.home)
        with mock.patch.dict(os.environ, box.env, clear=True):
            return [
                _row(box, "A turn of Claude Code", "claude", "true"),
                _row(box, "A turn of Codex", "codex", "true"),
                _row(box, f"A turn that commits, among {FILES} files", "claude", COMMIT),
            ]


def _row(box: Sandbox, what: str, adapter: str, script: str) -> Row:
    without, confined = asyncio.run(_medians(box, adapter, script))
    added = confined - without
    measured = f"{added:.0f} ms ({without:.0f} ms without, {confined:.0f} ms with)"
    return Row(f"{what}: added by the sandbox", measured, f"{MOST_MILLISECONDS} ms", added < MOST_MILLISECONDS)


async def _medians(box: Sandbox, adapter: str, script: str) -> list[float]:
    woken = asyncio.Event()
    context = standalone_context(box.project, box.root / "state" / "agent", wake=woken.set)
    agents = [
        new_agent(adapter, context, SandboxSettings(turns=turns), Area(box.project), project=box.project)
        for turns in (False, True)
    ]
    times = {agent: [] for agent in agents}
    for _ in range(TURNS):
        for agent in agents:
            await asyncio.sleep(PAUSE_SECONDS)
            began = time.perf_counter()
            await _take_turn(Turns(agent.context), script, agent.own_state(), woken)
            times[agent].append(1000 * (time.perf_counter() - began))
    return [statistics.median(each) for each in times.values()]


async def _take_turn(turns: Turns, script: str, state: AgentState, woken: asyncio.Event) -> None:
    dispatch = whip()
    await turns.start(dispatch, Launch(["/bin/sh", "-ec", script], state=state))
    while (turn := await turns.launched(dispatch)).running:
        await woken.wait()
        woken.clear()
    assert turn.exit_code == 0, turn.stderr
