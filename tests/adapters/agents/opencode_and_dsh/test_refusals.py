"""What the model's service refuses for good, and a program that is away for an update: with all four real agents."""

import pytest

from adapters.agents import registry
from adapters.agents.contract import Fault
from adapters.agents.support.failures import fault_of_status
from tests.adapters.agents.claude_and_codex.driving import api_error
from tests.adapters.agents.claude_and_codex.job import allow_commands, ends, plan_project, task, until_card_says
from tests.adapters.agents.opencode_and_dsh.driving import driving
from tests.lab.sandbox import locate

NEEDS = {"claude": ["claude"], "codex": ["codex"], "opencode": ["opencode"], "dsh": ["dsh", "bwrap"]}
ALL = [pytest.param(name, marks=pytest.mark.programs(*programs)) for name, programs in NEEDS.items()]

SPEND_LIMIT = "You have reached your specified API usage limits. You will regain access on 2027-01-01 at 00:00 UTC."
FINAL = [api_error(402, "payment", "Payment required"), api_error(400, "invalid_request_error", SPEND_LIMIT)]
LOST = {
    "413": {"status": 413, "body": "<html>Request Entity Too Large</html>"},
    "400": api_error(400, "invalid_request_error", "messages.1.content.0: Invalid `signature` in `thinking` block"),
}


@pytest.mark.parametrize(
    ("said", "fault"),
    [
        ("billing_hard_limit_reached", Fault.ACCOUNT),
        ("Budget has been exceeded! Current cost: 1.1", Fault.ACCOUNT),
        ("You have reached your workspace API usage limits", Fault.ACCOUNT),
        ("project_spend_limit_exceeded", Fault.ACCOUNT),
        ("Insufficient Balance", Fault.ACCOUNT),
        ("max_tokens must be greater than thinking.budget_tokens", Fault.REJECTED),
        ("image exceeds the size limit", Fault.REJECTED),
    ],
)
def test_a_400_is_final_only_where_it_is_about_money(said, fault):
    assert fault_of_status(400, said) is fault


@pytest.mark.parametrize("name", ALL)
async def test_an_empty_account_and_a_spend_limit_need_a_human(box, name):
    refusals = list(FINAL)
    box.real_agent(name, [lambda _: refusals[0]])
    async with driving(registry.load(name), box) as cw:
        while refusals:
            ended = await cw.turn()
            assert ended.fault is Fault.ACCOUNT and refusals.pop(0)["body"]["error"]["message"] in ended.detail


@pytest.mark.parametrize("status", LOST)
@pytest.mark.parametrize("name", ALL)
def test_a_conversation_that_the_service_no_longer_takes_is_replaced(box, name, status):
    model = box.real_agent(name, [LOST[status]])
    model.branch("earlier conversation", task("one", "two"))
    allow_commands(box)
    plan_project(box, name, guard={"backoff": "10ms"})

    box.cw("run", expect=0)

    assert len([event for event in box.journal("guard") if "fresh conversation" in event["summary"]]) == 1
    assert box.status()["budget"]["rounds"] == 1


@pytest.mark.programs("codex")
def test_one_400_keeps_the_conversation_and_a_400_in_a_fresh_one_too_needs_a_human(box):
    box.real_agent("codex", [LOST["400"], *task("one"), LOST["400"]])
    plan_project(box, "codex", guard={"backoff": "10ms"})

    assert "Invalid `signature`" in box.cw("run", expect=15).stdout

    kinds = [event["kind"] for event in box.journal("whip", "guard")]
    assert kinds == ["whip", "whip", "guard", "guard"]


def update_after_the_first_turn(box, name, *, leaves_launcher):
    program = box.bin / name
    first = task("one")
    second = task("two")

    def begin_update(_):
        program.unlink()
        if leaves_launcher:
            program.write_text(f'#!/bin/sh\nexec {box.root}/new-version "$@"\n')
            program.chmod(0o755)
        return first[1]

    box.real_agent(name, [first[0], begin_update, *second])
    allow_commands(box)
    return box.root / "new-version" if leaves_launcher else program


@pytest.mark.programs("claude", "codex")
@pytest.mark.parametrize(("name", "leaves_launcher"), [("claude", False), ("codex", True)])
def test_a_run_waits_for_a_program_that_is_updating_itself(box, name, leaves_launcher):
    missing = update_after_the_first_turn(box, name, leaves_launcher=leaves_launcher)
    plan_project(box, name)
    engine = box.start_cw("run")

    until_card_says(box, "updating itself")
    missing.symlink_to(locate(name))

    ends(engine, 0)
    assert box.status()["budget"]["rounds"] == 2


@pytest.mark.programs("claude")
@pytest.mark.parametrize("leaves_launcher", [False, True])
def test_a_program_that_stays_away_needs_a_human_and_a_later_engine_waits_for_it_too(box, leaves_launcher):
    missing = update_after_the_first_turn(box, "claude", leaves_launcher=leaves_launcher)
    plan_project(box, "claude", guard={"wait_for_agent_start": "1s"})
    assert "not found" in box.cw("run", expect=15).stdout

    box.write("cw.toml", box.read("cw.toml").replace('"1s"', '"10m"'))
    engine = box.start_cw("run")
    until_card_says(box, "updating itself")
    missing.symlink_to(locate("claude"))

    ends(engine, 0)
