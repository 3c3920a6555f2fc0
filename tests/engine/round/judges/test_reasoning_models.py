"""Models that think first, and services that refuse a parameter or a model."""

import json

import pytest

from cw_tui.config.settings import LlmJudgeSettings
from cw_tui.engine.round.judges.model import ModelJudge
from tests.lab.judge_service import says, verdict

BLOCKED = json.dumps({"status": "blocked", "reason": "No paint."})
DRAFT = 'The form is {status}. Perhaps {"status": "done"}? No.'


def refusal(message, status=400):
    return status, {}, json.dumps({"error": {"message": message}})


async def ask(box, service, **settings):
    judge = ModelJudge(LlmJudgeSettings(**service.table, **settings), box.project, lambda cost, tokens: None)
    return await judge.ask("brief", "{}")


async def test_refused_parameters_are_renamed_or_left_out(box, judge_service):
    service = judge_service(
        refusal("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        refusal("'temperature' does not support 0 with this model."),
        verdict("done"),
    )
    assert (await ask(box, service, max_tokens=900)).status == "done"
    last = service.requests[-1]
    assert (last["model"], last["max_completion_tokens"]) == ("first", 900)
    assert "max_tokens" not in last and "temperature" not in last


async def test_a_service_that_refuses_everything_is_not_asked_for_ever(box, judge_service):
    service = judge_service(refusal("max_tokens, max_completion_tokens and temperature are wrong"))
    assert (await ask(box, service)).status == "needs-human" and len(service.requests) == 3


@pytest.mark.parametrize(
    "content",
    [
        f"<think>{DRAFT}</think>\n{BLOCKED}",
        f"{DRAFT}\n</think>\n```json\n{BLOCKED}\n```",
        f"\n<thinking>{DRAFT}</thinking>{BLOCKED}",
        [{"type": "thinking", "thinking": DRAFT}, {"type": "text", "text": BLOCKED}],
        BLOCKED.replace("No paint.", "It prints </think>."),
    ],
)
async def test_thoughts_are_no_verdict(box, judge_service, content):
    assert (await ask(box, judge_service(says(content)))).status == "blocked"


@pytest.mark.parametrize(("settings", "limits"), [({}, [2000, 32_000]), ({"max_tokens": 500}, [500, 500])])
async def test_thoughts_that_are_cut_off_get_more_room_unless_the_owner_set_it(box, judge_service, settings, limits):
    service = judge_service(says('<think>So {"status": "done"}, unless', finish="length"), says(BLOCKED))
    assert (await ask(box, service, **settings)).status == "blocked"
    assert [request["max_tokens"] for request in service.requests] == limits


@pytest.mark.parametrize(
    "reply",
    [
        refusal("Model Not Exist"),
        refusal("no such model", 404),
        refusal("denied", 403),
        (429, {"Retry-After": 9999}, ""),
    ],
)
async def test_the_fallback_is_tried_where_the_first_model_is_refused(box, judge_service, reply):
    service = judge_service(reply, verdict("done"))
    assert (await ask(box, service, fallback_model="second")).status == "done"
    assert [request["model"] for request in service.requests] == ["first", "second"]
