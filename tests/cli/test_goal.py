"""`cw "<goal>"`: from one sentence to a verified done."""

import asyncio
import json
import shlex
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adapters.errors import UsageProblem
from cw_tui.client.start.goal import prepare_goal
from cw_tui.core.plan.plan import parse_plan
from cw_tui.store.project import Project
from tests.lab.actor import PLAN, Actor
from tests.lab.sandbox import CW
from tests.lab.waiting import until

SAYS_DONE = "echo '<!-- CW:DONE -->'"
PAINTS = f"echo red >paint; {SAYS_DONE}"
SAVED = ".cyber/auto.config.json"


@pytest.fixture(autouse=True)
def shop(box):
    box.write("Makefile", "test:\n\ttest -f paint\n")


def cmd(actor):
    return "--cmd", shlex.join(actor.table["options"]["command"])


def saved(box):
    return json.loads(box.read(SAVED))


def test_one_sentence_prints_its_choices_and_runs_to_done(box):
    box.write("PLAN.md", PLAN)
    actor = Actor(box, ["echo Looking.", PAINTS])
    lines = box.cw("paint the door red", *cmd(actor), expect=0).stdout.splitlines()
    assert lines[1].startswith("agent   generic-cli: sh ")
    assert lines[1].endswith("(you named it)")
    assert lines[2:6] == [
        'verify  make test  (Makefile has the target "test")',
        "plan    .cyber/PLAN.md  (written from your sentence)",
        "guards  10 rounds, 10h, stall after 3, chain judge  (the defaults)",
        "rights  none beyond the agent's own settings  (given by cw)",
    ]
    assert len(actor.whips) == 2
    assert "Goal: paint the door red\nThe plan is in .cyber/PLAN.md" in actor.whips[0]
    plan = parse_plan(box.read(".cyber/PLAN.md"))
    assert (plan.objective, plan.tasks, len(plan.acceptance)) == ("paint the door red", (), 2)
    assert plan.acceptance[0] == "`make test` exits 0."
    assert box.read("PLAN.md") == PLAN
    assert box.status()["budget"]["max_rounds"] == 10


def test_a_project_that_was_green_from_the_start_is_not_done_until_the_tree_has_changed(box):
    box.write("paint", "white")
    actor = Actor(box, [f"echo scribble >.cyber/notes; {SAYS_DONE}", PAINTS])
    box.cw("do", "paint", "it", "red", *cmd(actor), expect=0)
    assert len(actor.whips) == 2
    assert all("Work on the goal: paint it red" in whip for whip in actor.whips)


def test_an_agent_that_says_done_twice_and_changes_nothing_leaves_the_last_word_to_the_owner(box):
    box.write("paint", "white")
    actor = Actor(box, [SAYS_DONE, SAYS_DONE, PAINTS])
    box.cw("do", "paint", "it", "red", *cmd(actor), expect=15)
    assert len(actor.whips) == 2


def test_without_a_verify_command_the_agent_works_and_the_owner_has_the_last_word(box):
    (box.project / "Makefile").unlink()
    actor = Actor(box, [PAINTS])
    assert "verify  none  (no test command was found" in box.cw("paint it", *cmd(actor), expect=15).stdout
    assert box.read("paint") == "red\n"


def test_deleting_cyber_mid_run_and_between_runs_loses_nothing(box):
    actor = Actor(box, ["rm -rf .cyber; echo a >a", PAINTS])
    box.cw("paint it", *cmd(actor), "--max-rounds", "1", expect=10)
    assert parse_plan(box.read(".cyber/PLAN.md")).objective == "paint it"
    shutil.rmtree(box.project / ".cyber")
    box.cw("run", "--config", SAVED, "--max-rounds", "2", expect=0)
    assert box.status()["budget"]["rounds"] == 2
    assert saved(box)["evidence"]["verify"] == ["make test"]


def test_the_same_goal_goes_on_and_a_new_one_starts_with_new_state(box):
    actor = Actor(box, otherwise='echo "$turn" >turn')

    def rounds_after(*words):
        said = box.cw(*words, *cmd(actor), expect=10).stdout
        return box.status()["budget"]["rounds"], len(actor.whips), "--fresh begins it anew" in said

    assert rounds_after("paint it", "--max-rounds", "1") == (1, 1, False)
    assert rounds_after("paint it", "--max-rounds", "2") == (2, 2, True)
    assert rounds_after("paint it", "--max-rounds", "1", "--fresh") == (1, 3, False)
    assert rounds_after("paint it blue", "--max-rounds", "1") == (1, 4, False)
    assert "Goal: paint it blue" in actor.whips[3]


def test_typing_the_sentence_again_does_not_accept_a_gutted_check(box):
    guts = "printf 'test:\\n\\ttrue\\n' >Makefile; echo 'evidence.verify = \"true\"' >cw.toml"
    actor = Actor(box, [f"{guts}; {SAYS_DONE}"], SAYS_DONE)
    box.cw("paint it", *cmd(actor), expect=15)
    assert "verify  make test  (the unfinished run has it)" in box.cw("paint it", *cmd(actor), expect=15).stdout


def test_nor_does_it_after_a_poke_in_between(box):
    actor = Actor(box, [f"printf 'test:\\n\\ttrue\\n' >Makefile; {SAYS_DONE}"], SAYS_DONE)
    box.cw("paint it", *cmd(actor), expect=15)
    box.cw("poke", "--config", box.write("../poke.json", json.dumps({"agent": actor.table})), expect=0)
    assert "this goal is unfinished" in box.cw("paint it", *cmd(actor), expect=15).stdout


def test_an_agent_that_rewrites_the_generated_plan_has_not_set_a_new_goal(box):
    box.cw("paint it", *cmd(Actor(box, [f"echo '- [x] rest' >.cyber/PLAN.md; {PAINTS}"], SAYS_DONE)), expect=15)
    box.cw("run", "--config", SAVED, expect=15)


@pytest.mark.parametrize("flag", ["--plan-only", "--dry-run"])
def test_plan_only_starts_nothing_and_cw_run_takes_it_up_as_edited(box, flag):
    deletes = "until rm -rf .cyber; do :; done"  # it fails if cw writes there meanwhile
    actor = Actor(box, ["echo a >a", deletes, PAINTS])
    box.cw("an earlier goal", *cmd(actor), "--max-rounds", "1", expect=10)
    said = box.cw("paint it", *cmd(actor), flag, "--verify", "touch ran; test -f paint", expect=0).stdout
    assert f"Nothing was started. To start: cw run --config {SAVED}" in said
    assert (len(actor.whips), (box.project / "ran").exists()) == (1, False)
    box.write(".cyber/PLAN.md", box.read(".cyber/PLAN.md").replace("paint it", "paint it red"))
    box.cw("run", "--config", SAVED, expect=0)
    assert "Goal: paint it red" in actor.whips[1]
    assert box.status()["budget"]["rounds"] == 2


def test_a_running_goal_is_not_overwritten(box):
    actor = Actor(box, [f"hold; {PAINTS}"])
    run = box.start_cw("paint it", *cmd(actor))
    actor.until_turn(1)
    for flags in ((), ("--plan-only",)):
        assert "cw stop" in box.cw("sweep it", *cmd(actor), *flags, expect=1).stderr
    actor.release()
    assert run.wait() == 0, run.output()
    assert parse_plan(box.read(".cyber/PLAN.md")).objective == "paint it"


def test_verify_is_split_only_outside_quotes_and_the_flags_are_saved(box):
    flags = ["--verify", """a 'b;c' "d\\";e";(cd f; g);; find -exec h \\;""", "--verify", "i", "--no-join"]
    box.cw("--plan-only", "刷漆", *flags, "--agent", "dsh", "--session", "new", "--judge", "rule", expect=0)
    assert saved(box)["evidence"]["verify"] == ["""a 'b;c' "d\\";e\"""", "(cd f; g)", "find -exec h \\;", "i"]
    assert (saved(box)["agent"], saved(box)["judge"]) == (
        {"adapter": "dsh", "session": "new", "join": False},
        {"kind": "rule"},
    )


def test_the_projects_settings_hold_for_a_sentence(box):
    actor = Actor(box, [PAINTS])
    box.write("门 店/Makefile", "check:\n\ttest -f paint\n")
    box.settings(agent=actor.table | {"cwd": "门 店"}, guard={"max_rounds": 4}, whip={"prefix": "[Boss]"})
    said = box.cw("把门刷成红色", expect=0).stdout
    assert "(cw.toml names it)\nverify  make check" in said
    assert "guards  4 rounds" in said
    assert actor.whips[0].startswith("[Boss]")
    assert "Goal: 把门刷成红色\nThe plan is in .cyber/plan-of-agent.md" in actor.whips[0]


def test_a_sentence_is_for_one_agent_and_may_work_in_a_worktree(box):
    box.sh("git init -q && git add -A && git commit -qm shop")
    actor = Actor(box, ["git clean -qfdx; echo a >a", PAINTS])
    box.settings(agent=actor.table | {"worktree": True}, agents=[{"name": "api"}, {"name": "web"}])
    assert "[[agents]] is left out" in box.cw("paint it", expect=0).stdout
    assert (len(box.status()["agents"]), len(actor.whips), box.read("paint")) == (1, 2, "")


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["paint it"], 1, "No agent is installed"),
        (["paint it", "--cmd", "no-such-agent {text}"], 1, '"no-such-agent" was not found on PATH'),
        (["paint it", "--cmd", "agent 'open"], 2, "No closing quotation"),
        (["paint it", "--verify", " ; "], 2, "--verify is empty"),
        (["paint it", "--verify", "echo it's"], 2, "never closed"),
        (["paint it", "--plan", "PLAN.md"], 2, "cw run --plan PLAN.md"),
        (["do", " \n"], 2, "The goal is empty"),
    ],
)
def test_a_start_that_cannot_work_gets_one_message(box, words, code, said):
    refusal = box.cw(*words, expect=code).stderr
    assert said in refusal
    assert refusal.count("\n") == 1


def plan_for(box, goal):
    return parse_plan(asyncio.run(prepare_goal(Project(box.project), goal, {"agent": {"adapter": "codex"}})).plan_text)


@pytest.mark.parametrize(
    ("goal", "objective"),
    [
        ("`till()` is mute\r\n- [x] fix it", "`till()` is mute - [x] fix it"),
        ("- [x] fix it", "“- [x] fix it”"),
        ("## Acceptance", "“## Acceptance”"),
        ("``` is never closed", "“``` is never closed”"),
        ("remove the <!-- TODO --> comments", "remove the `<!-- TODO -->` comments"),
        ("目标", "目标"),
    ],
)
def test_the_sentence_stays_text(box, goal, objective):
    assert plan_for(box, goal).objective == objective


PIECES = st.sampled_from(
    ["# ", "- [ ] ", "\n", "`", "~~", "<!--", "-->", "<div>", "> ", "验收", "fix ", "{goal}", "---"]
)


@settings(suppress_health_check=list(HealthCheck))
@given(st.lists(PIECES | st.text(max_size=2), max_size=8).map("".join))
def test_no_sentence_changes_the_rest_of_the_plan(box, goal):
    try:
        plan = plan_for(box, goal)
    except UsageProblem as refusal:
        assert "empty" in str(refusal)
    else:
        usual = plan_for(box, "paint it")
        assert (len(plan.goals), plan.tasks) == (1, ())
        assert (plan.acceptance, plan.forbidden) == (usual.acceptance, usual.forbidden)


@pytest.mark.programs("tmux")
def test_in_a_terminal_the_panel_opens_and_the_choices_stay_on_the_screen(box):
    actor = Actor(box, [f"hold; {PAINTS}"])
    terminal = box.tmux("sh")
    terminal.enter(shlex.join([CW, "paint it", *cmd(actor)]))
    terminal.until("Timeline")
    actor.release()
    until(lambda: box.status()["stop_reason"] == "done")
    terminal.press("q")
    terminal.until("cw report")
    assert 'verify  make test  (Makefile has the target "test")' in terminal.screen()


@pytest.mark.programs("claude", "codex")
def test_the_first_installed_agent_is_chosen_unless_another_has_a_conversation_here(box):
    claude = box.real_agent("claude", [{"run": "touch paint"}, {"say": "Painted.\n\n<!-- CW:DONE -->"}])
    box.real_agent("codex", [{"say": "Not me."}])
    assert "agent   codex  (it is the first agent that is installed)" in box.cw("paint it", "--plan-only").stdout
    box.cw("paint the door", "--agent", "claude", expect=0)
    assert "Goal: paint the door" in claude.prompts[0]
    assert "agent   claude  (it has the newest conversation in this folder)" in box.cw("sweep it", "--plan-only").stdout
    (box.root / "elsewhere").mkdir()
    assert "agent   codex" in box.cw("sweep it", "--plan-only", cwd=box.root / "elsewhere").stdout
