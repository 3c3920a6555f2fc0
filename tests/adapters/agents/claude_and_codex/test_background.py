"""Background commands and subagents of the real Claude Code and Codex."""

import pytest

from tests.adapters.agents.claude_and_codex.driving import after, driving, open_agent
from tests.adapters.agents.claude_and_codex.job import (
    FIRST,
    HELLO,
    allow_commands,
    channels,
    ends,
    plan_project,
    task,
    until_card_says,
)
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("claude", "codex", "tmux")

SERVER = "python3 -m http.server 0"
WORK, MADE = task("one", "two")
STARTED = {"say": "It runs in the background."}
SUBAGENT = {
    "tool": "Agent",
    "args": {"description": "Make both", "prompt": "You help.", "subagent_type": "general-purpose"},
}


def in_background(command):
    return {"run": command, "args": {"run_in_background": True}}


def notices(box):
    return [event["summary"] for event in box.journal("guard") if "background" in event["summary"]]


def test_a_slow_command_that_claude_moves_to_the_background_is_waited_for(box):
    slow = {"run": f"python3 -c 'import time; time.sleep(13)' && {WORK['run']}", "args": {"timeout": 1000}}
    box.real_agent("claude", [slow, STARTED, MADE])
    allow_commands(box)
    plan_project(box, "claude", guard={"max_rounds": 1})

    box.cw("run", expect=0)

    assert box.agent()["tokens"] == 3300 and not notices(box)


async def test_the_second_result_is_the_answer_and_the_first_ones_refusals_are_kept(box):
    refused = {"run": "python3 other.py"}
    model = box.real_agent("claude", [refused, in_background("python3 job.py"), STARTED, {"say": "It has ended."}])
    box.write("job.py", "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)")
    model.branch("<task-notification>", [{"say": "It has ended."}])
    async with driving(box, "claude", verify=["python3 job.py"]) as cw:
        await cw.send()
        until(lambda: len(model.prompts) == 3)
        box.write("go", "")
        ended = await cw.end_of_turn()

    assert ended.answer == "It has ended." and "other.py" in ended.denied


def test_a_server_is_ended_after_the_wait_and_named(box):
    box.real_agent("claude", [in_background(SERVER), WORK, MADE])
    allow_commands(box)
    plan_project(box, "claude", agent={"options": {"background_wait": "1s"}})

    printed = box.cw("run", expect=0).stdout

    (notice,) = notices(box)
    assert f"`{SERVER}`" in notice and "background_wait" in notice and notice in printed
    until(lambda: not box.processes(), explain=box.command_lines)


def join_claude(box, script, channel, **options):
    model = box.real_agent("claude", [FIRST, *script])
    allow_commands(box)
    terminal = open_agent(box, "claude", **HELLO) if channel == "inbox" else None
    plan_project(box, "claude", agent={"channel": channel, "options": options}, prices={"input": 1, "output": 10})
    return model, terminal


def start(box, terminal):
    if terminal:
        return box.start_cw("run")
    box.cw("hooks", "install", "claude", expect=0)
    engine = box.start_cw("run")
    until_card_says(box, "first call")
    open_agent(box, "claude", first_prompt=HELLO["first_prompt"])
    return engine


@pytest.mark.parametrize("channel", ["hook", "inbox"])
@pytest.mark.parametrize("job", ["command", "subagent"])
def test_a_joined_claude_is_not_whipped_while_its_background_job_runs(box, job, channel):
    go = box.root / "go"
    launch = SUBAGENT if job == "subagent" else in_background(f"{after(go)}; {WORK['run']}")
    model, terminal = join_claude(box, [launch, STARTED, MADE], channel)
    model.branch("You help.", [WORK | {"until": str(go)}, {"say": "I made both."}])
    engine = start(box, terminal)

    until(lambda: any(STARTED["say"] in path.read_text() for path in box.home.glob(".claude/projects/*/*.jsonl")))
    until_card_says(box, "background" if job == "command" else "", state="working")
    go.touch()

    ends(engine, 0)
    assert channels(box) == [channel]
    # Three requests of the conversation's own, and the subagent's two.
    assert box.agent()["tokens"] == (5500 if job == "subagent" else 3300)


def test_a_joined_claudes_server_is_waited_for_once_and_the_hook_still_takes_the_whips(box):
    script = [in_background(SERVER), STARTED, *task("one"), *task("two")]
    _, terminal = join_claude(box, script, "hook", background_wait="1s")

    ends(start(box, terminal), 0)

    (notice,) = notices(box)
    assert SERVER in notice and channels(box) == ["hook"] * 3 and box.processes("http.server")


async def test_a_joined_claudes_answer_after_its_own_job_still_belongs_to_the_mention(box):
    go = box.root / "go"
    box.real_agent("claude", [FIRST, in_background(after(go)), STARTED, {"say": "It has ended."}])
    allow_commands(box)
    open_agent(box, "claude", **HELLO)
    async with driving(box, "claude") as cw:
        mention = await cw.send()
        await cw.until(lambda now: "background" in now.detail)
        go.touch()
        ended = await cw.end_of_turn()

    assert ended.answer == "It has ended." and mention.tag in ended.last_user_message


def test_the_tokens_of_codexs_subagents_count_against_the_cap(box):
    spawn = {"tool": "multi_agent_v1.spawn_agent", "args": {"message": "You help."}}
    helped = box.project / "helped"
    model = box.real_agent("codex", [spawn, {"say": "Not done yet.", "until": str(helped)}, {"say": "Never."}])
    model.branch("You help.", [{"run": "true", "times": 3}, lambda _: helped.touch() or {"say": "", "sleep": 999}])
    plan_project(box, "codex", prices={"input": 1, "output": 10}, guard={"max_cost_usd": 0.008})

    box.cw("run")

    assert (box.agent()["tokens"], box.agent()["cost_usd"]) == (5500, pytest.approx(0.01))
    assert box.agent()["stop_reason"] == "max-cost"
