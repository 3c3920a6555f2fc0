import pytest

from adapters.agents.contract_suite import AgentContract, Subject
from adapters.agents.mcp_mailbox import CHECK, REPORT
from tests.lab.exchange import Exchange


class TestMailbox(AgentContract):
    @pytest.fixture
    def subject(self, box):
        calls = Exchange()

        async def agent():
            while True:
                calls.tell(REPORT, None, {"summary": await calls.take_turn(box.project, CHECK, None, {})})

        return Subject("mcp-mailbox", box.project, lambda: calls.heard, launches=False, context=calls.serving(agent))
