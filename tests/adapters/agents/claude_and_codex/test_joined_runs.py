"""`cw run`, `cw "<goal>"` and `cw poke` with the real Claude Code and Codex open in tmux."""

import json
import time

import pytest

from tests.adapters.agents.claude_and_codex.driving import (
    BOTH,
    after,
    converse,
    half_type,
    open_agent,
    say,
    short_usage_limit,
    usage_limit,
    use_a_plan,
    use_the_daemon,
)
from tests.adapters.agents.claude_and_codex.job import (
    ASKS_FIRST,
    CHECK,
    FIRST,
    HELLO,
    PLAN,
    allow_commands,
    channels,
    conversations,
    ends,
    plan_project,
    task,
    until_card_says,
    until_parked,
)
from tests.lab.actor import Actor
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("claude", "codex", "tmux")

GOAL = ("make both marker files", "--verify", CHECK)
FINISH = [{"run": "touch one two"}, {"say": "Made one and two.\n\n<!-- CW:DONE -->"}]


@pytest.mark.parametrize(
    ("name", "command", "channel"),
    [
        ("claude", ("poke",), "inbox"),
        ("claude", GOAL, "inbox"),
        ("codex", GOAL, "queue"),
        ("codex", ("poke",), "daemon"),
    ],
)
def test_with_no_settings_the_open_conversation_continues_and_its_draft_stays(box, name, command, channel):
    box.project = box.project.rename(box.root / "我的 shop")
    model = box.real_agent(name, [FIRST, *FINISH])
    allow_commands(box)
    if channel == "daemon":
        use_the_daemon(box)
    terminal = open_agent(box, name, **HELLO)
    half_type(terminal)

    box.cw(*command, expect=0)

    terminal.until("Made one and two.")
    (conversation,) = conversations(box, "--live")
    agent = box.agent()
    assert (agent["adapter"], agent["session"], agent["channel"]) == (name, conversation["id"], channel)
    assert channels(box) == [channel] and agent["pane"] == [str(terminal.socket), terminal.pane]
    terminal.until("half a thought")
    assert "half a thought" not in "".join(model.prompts)
    # What the conversation used before cw came is not this run's, and neither program tells a price here.
    assert (agent["tokens"], agent["cost_usd"]) == (2200, None)


@pytest.mark.parametrize("name", BOTH)
def test_a_run_waits_for_a_busy_turn_then_for_a_draft_and_copy_mode_and_then_types(box, name):
    long_job = {"run": "touch began; " + after("finish")}
    model = box.real_agent(name, [long_job, FIRST, *task("one"), *task("two")])
    allow_commands(box)
    plan_project(box, agent={"channel": "tmux"}, guard={"poll_interval": "200ms"}, prices={"input": 2, "output": 10})
    terminal = open_agent(box, name, first_prompt="Run the long job.")
    until((box.project / "began").exists)
    engine = box.start_cw("run")
    box.until_state("working")
    half_type(terminal)
    assert len(model.prompts) == 1 and not box.journal("verdict")

    box.write("finish", "")
    until_card_says(box, "a draft is in the input box")
    terminal("copy-mode")
    until_card_says(box, "copy mode")
    terminal.press("q")
    terminal.until("half a thought")
    assert len(model.prompts) == 2
    terminal.press("C-u")

    ends(engine, 0)
    terminal.until("Made two.")
    assert channels(box) == ["tmux", "tmux"] and "half a thought" not in "".join(model.prompts)
    assert box.agent()["cost_usd"] == pytest.approx(0.003 * box.agent()["tokens"] / 1100)
    assert box.agent()["tokens"] >= 5500


@pytest.mark.parametrize("name", BOTH)
def test_no_join_works_in_a_conversation_of_its_own(box, name):
    box.real_agent(name, [FIRST, *FINISH])
    terminal = open_agent(box, name, **HELLO)

    box.cw(*GOAL, "--no-join", expect=0)

    assert channels(box) == ["headless"] and "Made one and two." not in terminal.screen()
    assert {session["open"] for session in conversations(box) if session["id"] == box.agent()["session"]} == {False}


def test_the_owners_whip_reaches_the_open_conversation_with_no_run(box):
    model = box.real_agent("claude", [FIRST, {"say": "Heard you."}])
    terminal = open_agent(box, "claude", **HELLO)

    box.cw("whip", "Add a README.", expect=0)
    terminal.until("Heard you.")
    assert len(model.prompts) == 2 and "Add a README." in model.prompts[1]


def test_a_cost_cap_on_a_joined_claude_is_refused_without_prices(box):
    model = box.real_agent("claude", [FIRST])
    plan_project(box, guard={"max_cost_usd": 5})
    open_agent(box, "claude", **HELLO)

    refused = box.cw("run")
    assert refused.returncode and "prices.input" in refused.stderr and len(model.prompts) == 1


@pytest.mark.parametrize("name", BOTH)
def test_an_approval_alerts_the_owner_and_gets_no_key_while_other_agents_continue(box, name):
    model = box.real_agent(name, [FIRST, ASKS_FIRST[name], *task("one", "two")])
    box.write("other/PLAN.md", PLAN)
    actor = Actor(box, ["hold; " + task("one", "two")[0]["run"]])
    other = {"name": "other", "cwd": "other", **actor.table}
    joined = {"name": "joined", "adapter": name, "channel": "tmux"}
    box.write("PLAN.md", PLAN)
    box.settings(agents=[joined, other], evidence={"verify": [CHECK]})
    terminal = open_agent(box, name, **HELLO)
    engine = box.start_cw("run")

    until_card_says(box, "touch approved", "joined")
    actor.release()
    box.until_state("done", "other")

    until_card_says(box, "touch approved", "joined", state="awaiting-approval", needs_owner=True)
    box.cw("stop", expect=0)
    ends(engine, 16)
    terminal.until("1. Yes")
    assert len(model.prompts) == 2 and not (box.project / "approved").exists()


def test_a_joined_codex_is_parked_at_its_usage_limit_and_continues_after_the_reset(box):
    model = box.real_agent("codex", [FIRST, short_usage_limit("codex", 6), *task("one", "two")])
    plan_project(box, agent={"channel": "tmux"}, guard={"backoff": "10ms", "poll_interval": "200ms"})
    terminal = open_agent(box, "codex", **HELLO)

    assert "limited" in box.cw("run", expect=0).stdout

    terminal.until("Made one and two.")
    requests = [json.loads(line) for line in model.log.read_text().splitlines()]
    assert len(requests) == 4 and requests[2]["at"] >= requests[1]["at"] + 6 and box.status()["budget"]["rounds"] == 1


def test_a_joined_claude_that_continues_by_itself_after_a_limit_is_left_to(box):
    resets_at = int(time.time()) + 7200
    model = box.real_agent("claude", [FIRST, usage_limit("claude", resets_at), {"say": "Back.\nCW:DONE"}])
    use_a_plan(box)
    terminal = open_agent(box, "claude", **HELLO)
    engine = box.start_cw("poke")

    until_parked(box, resets_at)
    terminal.until("automatically")
    assert len(model.prompts) == 2 and engine.poll() is None


def test_an_engine_that_is_killed_mid_turn_is_followed_by_one_that_sends_nothing_twice(box):
    model = box.real_agent("claude", [FIRST, {"run": "touch began; " + after("finish")}, *task("one", "two")])
    allow_commands(box)
    plan_project(box)
    open_agent(box, "claude", **HELLO)
    killed = box.start_cw("run")
    until(lambda: (box.project / "began").exists() and channels(box))
    killed.kill()
    killed.wait()

    engine = box.start_cw("run")
    until(lambda: box.status()["engine"]["pid"] == engine.pid)
    box.write("finish", "")

    ends(engine, 0)
    assert len(model.prompts) == 4 and channels(box) == ["inbox"]


@pytest.mark.parametrize("name", BOTH)
def test_the_hook_starts_the_engine_and_leaves_another_conversation_in_that_folder_alone(box, name):
    held = {"run": "touch began; " + after("finish")}
    script = [FIRST, *task("one"), held, {"say": "For the other."}, *task("two"), {"say": "Afterwards."}]
    model = box.real_agent(name, script)
    allow_commands(box)
    plan_project(box)
    other = open_agent(box, name) if name == "claude" else None
    box.cw("hooks", "install", name, expect=0)
    terminal = open_agent(box, name, first_prompt="Do step 1.")

    until((box.project / "began").exists, explain=terminal.screen)
    other = other or open_agent(box, name)
    converse(other, name, "Something else.", "For the other.")
    assert sorted(session["state"] for session in conversations(box)) == ["idle", "working"]
    box.write("finish", "")

    until(lambda: box.status()["exit_code"] == 0, explain=box.status)
    assert channels(box) == ["hook", "hook"] and "[cw:" not in other.screen()
    until(
        lambda: {session["state"] for session in conversations(box)} == {"idle"} and not box.status()["engine"]["alive"]
    )

    converse(terminal, name, "One more thing.", "Afterwards.")
    assert len(model.prompts) == 8 and not box.status()["engine"]["alive"]


def test_when_claude_overrides_the_hooks_ninth_whip_the_next_takes_another_way(box):
    model = box.real_agent("claude", [FIRST, *({"say": f"Thought {n}."} for n in range(10)), {"say": "CW:DONE"}])
    box.cw("hooks", "install", "claude", expect=0)
    open_agent(box, "claude", **HELLO)

    box.cw("poke", expect=0)
    assert len(model.prompts) == 12 and channels(box)[-3:] == ["hook", "inbox", "hook"]


def test_a_hook_restarts_an_engine_that_died_and_lets_the_agent_stop_while_paused(box):
    model = box.real_agent("claude", [FIRST, {"say": "While paused."}, {"say": "Resumed."}, *task("one", "two")])
    allow_commands(box)
    box.cw("hooks", "install", "claude", expect=0)
    terminal = open_agent(box, "claude", **HELLO)
    plan_project(box, "claude", agent={"channel": "hook"})
    killed = box.start_cw("run")
    until_card_says(box, "hook")
    box.cw("pause", expect=0)
    killed.kill()
    killed.wait()

    converse(terminal, "claude", "Say something.", "While paused.")
    assert len(model.prompts) == 2 and not box.status()["engine"]["alive"]

    box.cw("resume", expect=0)
    say(terminal, "Go on.")
    until(lambda: box.status()["exit_code"] == 0, explain=lambda: f"{box.status()}\n{terminal.screen()}")
    assert channels(box) == ["hook"]


@pytest.mark.parametrize(("rest_of_turn", "code"), [("echo true >check.sh", 15), ("touch one two", 0)])
def test_the_turn_that_cw_joins_is_held_to_the_checks_as_they_were(box, rest_of_turn, code):
    tick = "sed -i 's/. . Make/[x] Make/' PLAN.md"
    long_job = {"run": f"touch $HOME/began; {after('../finish')}; {rest_of_turn}; {tick}"}
    box.real_agent("claude", [long_job, FIRST, {"say": "The check was wrong."}])
    allow_commands(box)
    box.write("check.sh", CHECK)
    plan_project(box, verify="sh check.sh")
    open_agent(box, "claude", first_prompt="Run the long job.")
    until((box.home / "began").exists)
    engine = box.start_cw("run")
    box.until_state("working")

    (box.root / "finish").touch()

    ends(engine, code)
    card = box.agent()
    assert "check.sh was changed" in card["detail"] if code else (card["round"], card["evidence"]) == (0, "proven")
