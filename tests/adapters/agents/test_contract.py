"""The contract suite over the built-in adapters, with the real programs on a model that answers each whip by its id."""

import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from adapters.agents.contract_suite import HOLD, AgentContract, Subject

PLAIN_AGENT = [sys.executable, str(Path(__file__).with_name("plain_agent.py"))]


def plain(box, adapter, **fields):
    return Subject(adapter, box.project, lambda: box.read("heard.txt").splitlines(), **fields)


class TestGenericCli(AgentContract):
    @pytest.fixture
    def subject(self, box):
        return plain(box, "generic-cli", options={"command": [*PLAIN_AGENT, "{text}"]})


@pytest.mark.programs("tmux")
class TestTmux(AgentContract):
    @pytest.fixture
    def subject(self, box):
        terminal = box.tmux(*PLAIN_AGENT)
        terminal.until("agent>")
        options = {"pane": terminal.pane, "socket": str(terminal.socket), "settle": "100ms"}
        return plain(box, "tmux", options=options, launches=False, context=lambda c: replace(c, poll_interval=0.05))


def real(adapter, program, **options):
    name = f"{adapter}-{program}" if adapter == "acp" else adapter
    return pytest.param((adapter, program, options), id=name, marks=pytest.mark.programs(program))


class TestRealAgents(AgentContract):
    @pytest.fixture(
        params=[
            real("claude", "claude"),
            real("codex", "codex"),
            real("opencode", "opencode"),
            real("dsh", "dsh"),
            real("dsh-jsonrpc", "dsh"),
            real("acp", "opencode", preset="opencode"),
            real("acp", "dsh", preset="dsh"),
        ]
    )
    def subject(self, box, request):
        adapter, program, options = request.param
        box.sh("git init -q")
        model = box.real_agent(program, [{"answers": "the whip"}])
        scripted = model.next_step

        def answer_by_id(path, asked):
            step = scripted(path, asked)
            if "answers" not in step:
                return step
            name = re.findall(r"\[cw:(\w+)\]", model.prompts[-1])[-1]
            while (box.project / HOLD).exists():
                time.sleep(0.05)
            return {"say": f"Done with {name}."}

        model.next_step = answer_by_id
        return Subject(adapter, box.project, lambda: model.prompts, options)
