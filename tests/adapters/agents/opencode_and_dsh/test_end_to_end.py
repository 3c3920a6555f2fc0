"""From red to a verified done through the installed `cw`, with the real programs on the scripted model."""

import json
import shutil

import pytest

from tests.adapters.agents.opencode_and_dsh.owners import (
    ASK_BEFORE_RM,
    BAD_KEY,
    LEAVE_SANDBOX,
    OPENCODE_QUESTION,
    DshWeb,
    OpencodeServer,
    open_opencode,
    usage_limit,
)
from tests.lab.actor import PLAN, VERIFY
from tests.lab.ports import free_port
from tests.lab.waiting import until

NEEDS = {"opencode": pytest.mark.programs("opencode"), "dsh": pytest.mark.programs("dsh", "bwrap")}
# What opencode's scripted model costs, so that a request is 0.002 whoever does the sum.
PRICES = {"input": 1, "output": 10}


def finish(task):
    return [{"run": f"touch {task}; sed -i 's/\\[ \\] {task}/[x] {task}/' PLAN.md"}, {"say": f"Did {task}. Go on?"}]


def shop(box, adapter, options=None, **tables):
    box.write("PLAN.md", PLAN)
    box.settings(agent={"adapter": adapter, "options": options or {}}, evidence={"verify": [VERIFY]}, **tables)


def conversations(box):
    return json.loads(box.cw("sessions", "--json", expect=0).stdout)


def removal(program):
    return {"run": "rm kept.txt", "args": LEAVE_SANDBOX if program == "dsh" else {}}


def case(program, *values):
    return pytest.param(program, *values, marks=NEEDS[program], id="-".join([*values[:1], program]))


# Each program retries a shorter wait like any overload.
@pytest.mark.parametrize(
    ("program", "adapter", "limit"),
    [
        case("opencode", "opencode", 8),
        case("dsh", "dsh", 11),
        case("dsh", "dsh-jsonrpc", None),
        case("opencode", "acp", None),
        case("dsh", "acp", None),
    ],
)
def test_a_plan_is_finished_in_one_conversation_at_the_right_cost(box, program, adapter, limit):
    model = box.real_agent(program, [*finish("paint"), *([usage_limit(limit)] if limit else []), *finish("sweep")])
    options = {"preset": program} if adapter == "acp" else {}
    shop(box, adapter, options, guard={"max_cost_usd": 1}, **({"prices": PRICES} if program == "dsh" else {}))

    said = box.cw("run", "--headless", expect=0).stdout

    status = box.status()
    assert (status["budget"]["rounds"], status["budget"]["cost_usd"]) == (2, pytest.approx(0.008))
    assert status["agents"][0]["verify"][0]["history"][-3:] == [False, False, True]
    assert [(listed["adapter"], listed["state"]) for listed in conversations(box)] == [(program, "idle")]
    assert "Open the shop." in model.prompts[0]
    until(lambda: not box.processes(), explain=box.command_lines)
    if limit:
        refused, next_try = [json.loads(line)["at"] for line in model.log.read_text().splitlines()][2:4]
        assert "limited" in said and next_try - refused >= limit


@pytest.mark.parametrize("program", [case("opencode"), case("dsh")])
def test_an_open_conversation_is_poked_then_given_a_goal_then_a_plan(box, program):
    box.env |= {"OPENCODE_PERMISSION": ASK_BEFORE_RM, "DSH_PERMISSION_MODE": "workspace-write"}
    kept = box.write("kept.txt", "")
    script = [
        *({"run": "touch began; until [ -e go ]; do sleep 0.1; done"}, {"say": "Shall I go on?"}),
        *(removal(program), {"say": "I left the file.\nCW:DONE"}),
        *({"run": "touch sign"}, {"say": "The sign is up.\n<!-- CW:DONE -->"}),
        *finish("paint"),
        removal(program),
    ]
    model = box.real_agent(program, script)
    owner = (OpencodeServer if program == "opencode" else DshWeb)(box)
    if program == "dsh":
        box.env["CW_DSH_TOKEN_URL"] = owner.token_url
    owner.begin("Begin")
    until((box.project / "began").exists)

    poke = box.start_cw("poke", "--headless")
    box.until_state("working")
    assert (box.agent()["session"], box.status()["budget"]["rounds"]) == (owner.session, 0)
    box.write("go", "")
    assert poke.wait(200) == 0, poke.output()
    assert "[cw:" not in model.prompts[1] and "[cw:" in model.prompts[2]
    assert "Declined" in poke.output() and kept.exists()
    assert box.agent()["channel"] == {"opencode": "server", "dsh": "http"}[program]

    box.cw("Put up a sign", "--verify", "test -f sign", "--headless", expect=0)
    assert "The sign is up." in owner.transcript() and "Put up a sign" in owner.transcript()

    shop(box, "auto", guard={"wait_for_human": "1s"}, prices=PRICES)
    assert "approval" in box.cw("run", "--headless", expect=15).stdout
    assert "Did paint." in owner.transcript() and kept.exists()
    assert box.status()["budget"]["cost_usd"] == pytest.approx(0.006 if program == "dsh" else 0.004)
    [listed] = conversations(box)
    assert (listed["id"], listed["state"], owner.process.poll()) == (owner.session, "awaiting-approval", None)


@pytest.mark.programs("opencode", "tmux")
def test_a_half_typed_line_in_opencode_survives_a_poke_that_answers_its_question(box):
    model = box.real_agent("opencode", [{"say": "Mine."}, OPENCODE_QUESTION, {"say": "I chose A.\nCW:DONE"}])
    terminal = open_opencode(box, "--port", free_port())
    terminal.type("half a thought")
    terminal.until("half a thought")

    box.cw("poke", "--headless", expect=0)

    terminal.until("I chose A.")
    terminal.until("half a thought")
    assert box.agent()["channel"] == "server" and "half a thought" not in "".join(model.prompts)


@NEEDS["dsh"]
def test_a_lost_conversation_is_replaced_once_and_a_failed_login_needs_a_human(box):
    model = box.real_agent("dsh", [*finish("paint"), BAD_KEY])
    shop(box, "dsh")
    box.cw("run", "--headless", "--max-rounds", "1", expect=10)
    shutil.rmtree(box.home / ".dsh" / "sessions")

    assert "AUTH" in box.cw("run", "--headless", expect=15).stdout

    assert len(model.prompts) == 3 and "Open the shop." in model.prompts[-1]
    assert any("hand-over" in event["summary"] for event in box.journal("guard"))
    assert box.status()["budget"]["cost_usd"] is None


@NEEDS["dsh"]
def test_acp_resumes_after_the_engine_is_killed_and_cancels_a_turn_at_its_time_limit(box):
    slow = {"run": "touch began; sleep 600"}
    model = box.real_agent("dsh", [slow, *finish("paint"), slow])
    shop(box, "acp", {"preset": "dsh"}, guard={"backoff": "100ms"})
    engine = box.start_cw("run", "--headless")
    until((box.project / "began").exists, explain=engine.output)
    engine.kill()
    engine.wait()

    assert "cut off" in box.cw("run", "--headless", "--max-rounds", "1", expect=10).stdout
    assert len(model.prompts) == 3 and [listed["turns"] for listed in conversations(box)] == [2]

    shop(box, "acp", {"preset": "dsh"}, guard={"wait_for_agent_idle": "2s"})
    assert "time limit" in box.cw("run", "--headless", "--max-rounds", "2", expect=10).stdout
    until(lambda: not box.processes(), explain=box.command_lines)


@NEEDS["dsh"]
def test_acp_refuses_permissions_until_auto_approve_is_on(box):
    kept = box.write("kept.txt", "")
    refused = [removal("dsh"), {"say": "I may not."}]
    box.real_agent("dsh", [*refused, *refused, removal("dsh"), finish("paint")[0], *finish("sweep")])
    shop(box, "acp", {"preset": "dsh"})

    assert "guard.auto_approve" in box.cw("run", "--headless", expect=15).stdout
    assert kept.exists()
    box.cw("run", "--headless", "--auto-approve", expect=0)
    assert not kept.exists() and len(conversations(box)) == 1
