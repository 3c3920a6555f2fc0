import threading
from dataclasses import replace

import pytest

from adapters.agents.contract_suite import HOLD, AgentContract, Subject
from tests.lab.desk import PROGRAMS
from tests.lab.exchange import answer_to
from tests.lab.waiting import until

pytestmark = pytest.mark.programs(*PROGRAMS)


class TestHumanSim(AgentContract):
    @pytest.fixture
    def subject(self, box, desk):
        chat = desk.open_chat()

        def work(whip):
            until(lambda: whip in chat.sent and not (box.project / HOLD).exists())
            chat.log += answer_to(whip)

        chat.agent = lambda whip: threading.Thread(target=work, args=[whip], daemon=True).start() or ""
        return Subject(
            "human-sim",
            box.project,
            lambda: chat.sent,
            options={"window_match": {"title": "Agent chat"}, "stable": 0},
            launches=False,
            context=lambda context: replace(context, human_idle=0, poll_interval=0.1),
        )
