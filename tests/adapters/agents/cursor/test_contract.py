"""Unverified: see stand_ins.py."""

import pytest

from adapters.agents.contract_suite import HOLD, AgentContract, Subject
from adapters.agents.cursor.hooks import RESPONSE, STOP
from tests.adapters.agents.cursor.stand_ins import HookRunner, program
from tests.lab.exchange import Exchange

CLI = f"""
import re, time
if "--version" in argv:
    sys.exit(print("2026.09.18"))
while os.path.exists({HOLD!r}):
    time.sleep(0.05)
answer = f"Done with {{re.findall('cw:([0-9a-f]+)', argv[-1])[-1]}}."
print(json.dumps({{"type": "result", "is_error": False, "result": answer, "session_id": "chat-7"}}))
"""


class TestHooks(AgentContract):
    @pytest.fixture
    def subject(self, box):
        box.cw("hooks", "install", "cursor", expect=0)
        calls = Exchange()
        stop = HookRunner(box).payload("stop", status="completed")

        async def agent():
            while True:
                calls.tell(RESPONSE.name, "c1", {"text": await calls.take_turn(box.project, STOP.name, "c1", stop)})

        return Subject("cursor", box.project, lambda: calls.heard, launches=False, context=calls.serving(agent))


class TestCommandLine(AgentContract):
    @pytest.fixture
    def subject(self, box):
        calls = program(box, "cursor-agent", CLI)
        return Subject("cursor", box.project, lambda: [argv[-1] for argv, _ in calls() if "-p" in argv])
