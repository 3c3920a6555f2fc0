"""A plan in a place that agents may not edit is ticked through a copy."""

import pytest

from cw_tui.config.plan_file import path_for_agent
from tests.lab.actor import PLAN, VERIFY, job
from tests.lab.waiting import until

COPY = ".cyber/plan-of-agent.md"


def finish(task):
    return f"touch {task}; sed -i 's/\\[ \\] {task}/[x] {task}/' {COPY}"


def protected_job(box, turns, text=PLAN):
    actor = job(box, turns)
    box.sh("rm PLAN.md")
    box.write(".claude/PLAN.md", text)
    return actor


@pytest.mark.parametrize(
    ("plan", "is_copied"),
    [
        ("PLAN.md", False),
        ("docs/claude/PLAN.md", False),
        (".cyber/goal.md", False),
        (".claude/plans/cart.md", True),
        ("web/.Codex/PLAN.md", True),
        ("../.claude/plans/cart.md", True),
        ("../PLAN.md", True),
        ("link.md", True),
    ],
)
def test_which_plans_are_copied(tmp_path, plan, is_copied):
    cwd = tmp_path.resolve() / ".claude/worktrees/shop"
    cwd.mkdir(parents=True)
    (cwd / "link.md").symlink_to(".claude/PLAN.md")
    assert path_for_agent(cwd / plan, cwd, "agent") == cwd / (COPY if is_copied else plan)


@pytest.mark.programs("claude", "codex")
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_real_agent_ticks_a_plan_in_its_own_folder(box, name):
    copy = str(box.project / COPY)
    edits = [
        {"tool": "Read", "args": {"file_path": copy}},
        {"tool": "Edit", "args": {"file_path": copy, "old_string": "[ ]", "new_string": "[x]", "replace_all": True}},
    ]
    ticks = edits if name == "claude" else [{"run": f"sed -i 's/\\[ \\]/[x]/' {COPY}"}]
    model = box.real_agent(name, [{"run": "touch paint sweep"}, *ticks, {"say": "Both are done."}])
    box.write(f".{name}/PLAN.md", PLAN)
    box.settings(plan=f".{name}/PLAN.md", agent={"adapter": name}, evidence={"verify": [VERIFY]})
    box.cw("run", expect=0)
    assert f"The plan is in {COPY}" in model.prompts[0]
    assert box.read(f".{name}/PLAN.md") == PLAN.replace("[ ]", "[x]")


def test_the_owners_edit_and_the_agents_tick_both_arrive_and_the_file_keeps_its_form(box):
    actor = protected_job(box, [f"hold; {finish('paint')}", f"{finish('sweep')}; {finish('lock')}"])
    run = box.start_cw("run", "--plan", ".claude/PLAN.md")
    actor.until_turn(1)
    edited = "\ufeff" + f"{PLAN}- [ ] lock\n".replace("\n", "\r\n")
    (box.project / ".claude/PLAN.md").write_bytes(edited.encode())
    run.kill()
    actor.release()
    box.cw("run", expect=0)
    assert (box.project / ".claude/PLAN.md").read_bytes() == edited.replace("[ ]", "[x]").encode()


@pytest.mark.parametrize("is_engine_alive", [True, False], ids=["git", "rewind"])
def test_a_tick_goes_with_the_work_that_the_owner_takes_back(box, is_engine_alive):
    actor = job(box, [finish("paint"), f"hold; {finish('sweep')}; sleep 999"], verify="test -f paint")
    box.sh("mkdir .claude && mv PLAN.md .claude && git init -q . && git add -A && git commit -qm Start")
    run = box.start_cw("run", "--plan", ".claude/PLAN.md")
    actor.until_turn(2)
    if not is_engine_alive:
        run.kill()
    actor.release()
    until(lambda: "[x] sweep" in box.read(".claude/PLAN.md" if is_engine_alive else COPY))
    box.cw("stop", expect=0)
    run.wait()
    if is_engine_alive:
        box.sh("git checkout -q . && rm sweep")
    else:
        box.cw("rewind", "1", expect=0)
    box.cw("run", expect=13)


def test_a_task_that_is_taken_out_of_the_copy_is_still_owed(box):
    protected_job(box, [f"{finish('paint')}; touch sweep; sed -i /sweep/d {COPY}"])
    result = box.cw("run", "--plan", ".claude/PLAN.md", expect=15)
    assert "sweep" in result.stdout


@pytest.mark.parametrize("mishap", [f"rm {COPY}", f": >{COPY}", f"ln -sf ../secret.md {COPY}"])
def test_a_copy_that_is_lost_or_swapped_leaves_the_plan_as_it_was(box, mishap):
    protected_job(box, [mishap, f"{finish('paint')}; {finish('sweep')}"])
    box.write("secret.md", "- [ ] the key\n")
    box.cw("run", "--plan", ".claude/PLAN.md", expect=0)
    assert box.read(".claude/PLAN.md") == PLAN.replace("[ ]", "[x]") and box.read("secret.md") == "- [ ] the key\n"
