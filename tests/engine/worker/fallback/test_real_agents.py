"""The real Claude Code and Codex stand in for each other."""

import json

import pytest

from tests.adapters.agents.claude_and_codex.driving import (
    after,
    api_error,
    open_agent,
    short_usage_limit,
    use_a_plan,
)
from tests.engine.worker.fallback.helpers import SHORT, changes_of_agent, until_reset
from tests.lab.actor import VERIFY
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("claude", "codex")

PLAN = "# Shop\n\n## Goal\nOpen the shop.\n\n## Acceptance\n- The files paint and sweep exist.\n"
DONE = {"say": "Swept.\n<!-- CW:DONE -->"}
CODEX_PRICES = {"input": 10, "output": 100}
COST_OF_A_REQUEST = {"claude": 0.003, "codex": 0.02}  # under a plan, Claude Code picks a cheaper model
FAILED_LOGIN = api_error(401, "authentication_error", "invalid x-api-key")
OUTAGE = api_error(500, "api_error", "Internal server error") | {"times": 3}


def job(box, own, fallback, **guard):
    box.write("PLAN.md", PLAN)
    box.sh("git init -q .")
    prices = {name: CODEX_PRICES if name == "codex" else {} for name in (own, fallback)}
    agent = {"adapter": own, "fallback": [{"adapter": fallback, "prices": prices[fallback]}]}
    guard = {"backoff": "10ms"} | guard
    box.settings(agent=agent, prices=prices[own], evidence={"verify": [VERIFY]}, guard=guard)


@pytest.mark.parametrize(("own", "fallback", "trouble"), [("claude", "codex", "limit"), ("codex", "claude", "outage")])
def test_the_work_returns_to_the_earlier_conversation_and_both_are_paid_at_their_own_prices(
    box, own, fallback, trouble
):
    refusal = short_usage_limit(own, SHORT) if trouble == "limit" else OUTAGE
    is_over = box.root / "over"
    first = box.real_agent(own, [{"say": "I have read the plan."}, refusal, {"run": "touch sweep"}, DONE])
    second = box.real_agent(fallback, [{"run": "touch paint", "until": str(is_over)}, {"say": "Painted."}])
    use_a_plan(box)
    job(box, own, fallback, max_cost_usd=5)
    run = box.start_cw("run")
    until(lambda: second.requests, explain=run.output)
    assert box.agent()["adapter"] == fallback and box.agent()["fallback"].startswith(own)
    until_reset(box)
    is_over.touch()

    assert run.wait() == 0, run.output()
    assert "Hand-over: you take over" in second.prompts[0] and "Open the shop" in second.prompts[0]
    on_return = first.requests_with("It is yours again")[0]
    assert "I have read the plan." in on_return and "Painted." in on_return
    budget = box.status()["budget"]
    assert budget["cost_usd"] == pytest.approx(3 * COST_OF_A_REQUEST[own] + 2 * COST_OF_A_REQUEST[fallback])
    assert (budget["rounds"], budget["tokens"]) == (3, 5 * 1100)


def test_a_failed_login_at_the_very_start_and_then_one_of_both(box):
    box.real_agent("claude", [FAILED_LOGIN])
    box.real_agent("codex", [{"run": "touch paint"}, {"say": "Painted."}, FAILED_LOGIN])
    job(box, "claude", "codex")

    box.cw("run", expect=15)

    detail = box.agent()["detail"]
    assert "claude has a problem with its login" in detail and "codex has a problem with its login" in detail
    assert (box.project / "paint").exists() and box.status()["budget"]["rounds"] == 1
    assert len(changes_of_agent(box)) == 1


def test_a_cap_that_the_limited_turn_has_reached_holds_for_the_fallback_too(box):
    box.real_agent("claude", [{"run": "git status"}, short_usage_limit("claude", 7200)])
    second = box.real_agent("codex", [DONE])
    use_a_plan(box)
    job(box, "claude", "codex", max_cost_usd=COST_OF_A_REQUEST["claude"])
    box.cw("run", expect=12)
    assert second.requests == []


@pytest.mark.programs("tmux")
def test_the_fallback_makes_way_for_a_claude_that_continues_by_itself_in_the_owners_terminal(box):
    first = box.real_agent("claude", [{"say": "Hello there."}, short_usage_limit("claude", 22), DONE])
    second = box.real_agent("codex", [{"run": f"touch paint; {after('never')}"}])
    use_a_plan(box)
    job(box, "claude", "codex")
    terminal = open_agent(box, "claude", first_prompt="hello", answer="Hello there.")
    run = box.start_cw("run")
    until(lambda: (box.project / "paint").exists(), explain=run.output)
    terminal.until("automatically")

    until(lambda: len(changes_of_agent(box)) == 2, explain=run.output)

    refused = json.loads(first.log.read_text().splitlines()[1])
    assert box.journal("fallback")[1]["at"] / 1000 < refused["step"]["headers"]["anthropic-ratelimit-unified-reset"]
    assert box.processes("-e never") == [] and second.requests
    box.until_state("limited")
    assert box.agent()["adapter"] == "claude" and len(first.requests) == 2
