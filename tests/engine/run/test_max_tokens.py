"""A subscription has no cost to cap, so its tokens are limited."""

import pytest

from cw_tui.client.steer.control import set_limits
from cw_tui.store.project import Project
from tests.lab.actor import PLAN, VERIFY, job
from tests.lab.scripted_model import TOKENS_IN, TOKENS_OUT
from tests.lab.waiting import until

REQUEST = TOKENS_IN + TOKENS_OUT


@pytest.mark.programs("claude", "codex")
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_tokens_run_out_with_no_prices_set_and_the_run_goes_on_with_more(box, name):
    model = box.real_agent(name, [{"say": "Thinking."}])
    box.write("PLAN.md", PLAN)
    guard = {"max_tokens": REQUEST + 1, "max_stall_rounds": 9}
    box.settings(agent={"adapter": name}, evidence={"verify": [VERIFY]}, guard=guard)
    box.cw("run", expect=12)
    assert len(model.prompts) == 2 and "tokens 2.2k/1.1k" in box.cw("status").stdout
    assert "2,200 of 1,101 tokens" in box.read("CW-REPORT.md")
    box.cw("run", expect=12)
    assert len(model.prompts) == 2

    set_limits(Project(box.project), max_tokens=3 * REQUEST)
    until(lambda: box.status()["budget"]["tokens"] == 3 * REQUEST and box.status()["stop_reason"] == "max-tokens")
    assert len(model.prompts) == 3


def test_an_agent_that_reports_no_tokens_is_refused_before_the_first_whip(box):
    actor = job(box, guard={"max_tokens": 1000})
    assert "guard.max_tokens cannot be enforced" in box.cw("run", expect=1).stderr
    assert actor.whips == []
