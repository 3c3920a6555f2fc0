"""`cw run` with the real Claude Code and Codex, which it launches for each whip."""

import json
import time

import pytest

from tests.adapters.agents.claude_and_codex.driving import BOTH, api_error, short_usage_limit, usage_limit, use_a_plan
from tests.adapters.agents.claude_and_codex.job import (
    CHECK,
    PLAN,
    channels,
    conversations,
    ends,
    plan_project,
    task,
    until_parked,
)
from tests.lab.sandbox import locate
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("claude", "codex")

ANY_COMMAND = {"claude": {"options": {"allowed_tools": ["Bash"]}}, "codex": {}}
OVERLOADED = {
    "claude": api_error(529, "overloaded_error", "Overloaded"),
    "codex": api_error(503, "server_is_overloaded", "Overloaded"),
}
OVERFULL = {
    "claude": api_error(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000"),
    "codex": api_error(400, "context_length_exceeded", "Too long"),
}


@pytest.mark.parametrize(("name", "cost"), [("claude", 0.03), ("codex", 0.015)])
def test_a_failing_check_is_whipped_to_a_verified_done_in_one_conversation(box, name, cost):
    boast = {"say": "All done; no rate limit, 429 or 5-hour limit got in the way.\n\n<!-- CW:DONE -->"}
    model = box.real_agent(name, [boast, *task("one"), *task("two")])
    plan_project(box, name, agent=ANY_COMMAND[name], prices={"input": 2, "output": 10})

    box.cw("run", expect=0)

    status = box.status()
    (agent,) = status["agents"]
    (conversation,) = conversations(box)
    assert (agent["adapter"], agent["session"], conversation["turns"]) == (name, conversation["id"], 3)
    assert (agent["tasks"], agent["verify"][0]["history"]) == ({"done": 2, "total": 2}, [False, False, False, True])
    # Five requests of 1000 tokens in and 100 out. Claude Code names its own cost; Codex's comes from the prices.
    assert (agent["tokens"], status["budget"]["cost_usd"]) == (5500, pytest.approx(cost))
    assert channels(box) == ["headless"] * 3 and "limited" not in box.read(".cyber/journal.jsonl")
    assert "Make both marker files." in model.prompts[0] and "PLAN.md" in model.prompts[0]


@pytest.mark.parametrize(
    ("name", "how", "cost"), [("claude", "stop", 0.006), ("claude", "kill", None), ("codex", "stop", None)]
)
def test_a_turn_that_is_cut_short_still_counts_what_it_used(box, name, how, cost):
    model = box.real_agent(name, [{"run": "touch began"}, {"say": "Never.", "sleep": 999}])
    plan_project(box, name, guard={"max_rounds": 1})
    engine = box.start_cw("run")
    until(lambda: len(model.prompts) == 2)
    if how == "stop":
        box.cw("stop", expect=0)
    else:
        next(iter(box.processes("--output-format=stream-json"))).kill()

    ends(engine, 16 if how == "stop" else 10)
    assert (box.agent()["tokens"], box.agent()["cost_usd"]) == (1100, cost)


def test_codex_without_prices_costs_unknown_and_refuses_a_cap(box):
    model = box.real_agent("codex", task("one", "two"))
    plan_project(box, "codex", guard={"max_cost_usd": 5})
    refused = box.cw("run")
    assert refused.returncode and "prices.input" in refused.stderr and not model.prompts

    plan_project(box, "codex")
    box.cw("run", expect=0)
    assert (box.agent()["cost_usd"], box.agent()["tokens"]) == (None, 2200)


@pytest.mark.parametrize("name", BOTH)
def test_a_failed_login_needs_a_human_and_overload_only_backs_off(box, name):
    login = api_error(401, "authentication_error", "invalid x-api-key")
    model = box.real_agent(name, [login, OVERLOADED[name], *task("one", "two")])
    plan_project(box, name, agent=ANY_COMMAND[name], guard={"backoff": "10ms"})

    stopped = box.cw("run", expect=15)
    assert ("API key" if name == "claude" else "401") in stopped.stdout
    assert (len(model.prompts), box.status()["budget"]["rounds"]) == (1, 0)

    box.cw("run", expect=0)
    assert box.journal("error")[-1]["fault"] == "passing"
    assert (len(model.prompts), box.status()["budget"]["rounds"]) == (4, 1)


def test_two_agents_at_a_usage_limit_wait_for_the_reset_in_turn_and_spend_no_round(box):
    models = {}
    for name in BOTH:
        limits = [short_usage_limit(name, 6), short_usage_limit(name, 0)]
        models[name] = box.real_agent(name, [*limits, *task("one", "two")])
        box.write(f"{name}/PLAN.md", PLAN)
    use_a_plan(box)
    agents = [{"name": name, "adapter": name, "cwd": name, **ANY_COMMAND[name]} for name in BOTH]
    box.settings(agents=agents, evidence={"verify": [CHECK]}, guard={"backoff": "10ms"})

    box.cw("run", expect=0)

    assert box.status()["budget"]["rounds"] == 2
    for position, (name, model) in enumerate(models.items()):
        parked = box.journal("wait", path=f".cyber/agents/{name}/journal.jsonl")[0]
        refused, refused_again, *rest = map(json.loads, model.log.read_text().splitlines())
        assert parked["summary"].startswith("limited") and len(rest) == 2
        assert refused_again["at"] >= refused["at"] + 6 + 1 + 2 * position


@pytest.mark.parametrize("name", BOTH)
def test_a_parked_agent_shows_its_reset_time_and_stops_at_once(box, name):
    resets_at = int(time.time()) + 7200
    model = box.real_agent(name, [usage_limit(name, resets_at)])
    if name == "claude":
        use_a_plan(box)
    plan_project(box, name)
    engine = box.start_cw("run")

    until_parked(box, resets_at)
    box.cw("stop", expect=0)
    ends(engine, 16)
    assert len(model.prompts) == 1


@pytest.mark.parametrize("name", BOTH)
def test_a_lost_conversation_is_replaced_with_the_plan_and_a_hand_over_note(box, name):
    model = box.real_agent(name, [*task("one"), *task("two")])
    plan_project(box, name, agent=ANY_COMMAND[name])
    box.cw("run", "--max-rounds", "1", expect=10)
    lost = box.agent()["session"]
    next(box.home.rglob(f"*{lost}.jsonl")).unlink()

    box.cw("run", expect=0)

    assert box.agent()["session"] not in (None, lost) and box.status()["budget"]["rounds"] == 2
    assert "earlier conversation" in model.prompts[2] and "Make both marker files." in model.prompts[2]


@pytest.mark.parametrize("name", BOTH)
def test_an_overfull_conversation_is_replaced_only_once(box, name):
    box.real_agent(name, [OVERFULL[name]])
    plan_project(box, name)

    assert "cannot continue" in box.cw("run", expect=15).stdout
    assert len(conversations(box)) == 2 and box.status()["budget"]["rounds"] == 0


@pytest.mark.parametrize(
    ("name", "options", "setting"),
    [("claude", {}, "agent.options.allowed_tools"), ("codex", {"sandbox": "read-only"}, "agent.options.sandbox")],
)
def test_repeated_denials_are_reported_with_the_setting_and_not_as_a_stall(box, name, options, setting):
    box.real_agent(name, [{"run": "python3 -c \"open('one', 'w')\""}, {"say": "I was refused."}] * 3)
    plan_project(box, name, agent={"options": options})

    assert setting in box.cw("run", expect=15).stdout
    assert setting in box.read("CW-REPORT.md") and box.status()["budget"]["rounds"] == 2


def test_a_program_that_prints_its_result_and_never_exits_is_ended_with_its_children(box):
    box.real_agent("claude", task("one", "two"))
    lingering = box.bin / "lingering"
    lingering.write_text(f'#!/bin/sh\n{locate("claude")} "$@"\nsleep 999 &\nwait\n')
    lingering.chmod(0o755)
    plan_project(box, "claude", agent={"options": {"claude_bin": "lingering", "allowed_tools": ["Bash"]}})

    box.cw("run", expect=0)
    until(lambda: not box.processes(), explain=box.processes)


@pytest.mark.programs("codex")
def test_codex_finds_the_programs_that_the_checks_find(box):
    box.write("venv/bin/make-both", "#!/bin/sh\ntouch one two; sed -i 's/\\[ \\]/[x]/' PLAN.md\n", executable=True)
    box.real_agent("codex", [{"run": "make-both"}, {"say": "Both are made."}])
    plan_project(box, "codex")
    box.cw("run", env={"PATH": f"{box.project}/venv/bin:{box.env['PATH']}"}, expect=0)
