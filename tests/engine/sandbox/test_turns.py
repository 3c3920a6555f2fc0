"""Confined turns, with an agent whose turns are shell scripts."""

import json
import sys
import zipfile

import pytest

from adapters.agents import registry
from adapters.agents.contract import Unavailable
from adapters.agents.support.standalone import standalone_context
from cw_tui.config.sandbox import SandboxSettings
from cw_tui.engine.assignment.new_agent import new_agent
from cw_tui.engine.sandbox.area import Area
from tests.lab.actor import job
from tests.lab.backlog import Night
from tests.lab.sandbox import REPOSITORY
from tests.lab.waiting import until

in_the_sandbox = pytest.mark.programs("bwrap")

CONFINED = SandboxSettings(turns=True)
# It leaves its process group and drops cw's marks.
DAEMON = "env -i SANDBOX_MARK=$SANDBOX_MARK setsid sleep 987 >/dev/null 2>&1 &"


def confined_job(box, turns, **tables):
    """The actor's own folder is writable, since it keeps its record there."""
    actor = job(box, turns, **tables)
    with (box.project / "cw.toml").open("a") as settings:
        settings.write(f'\n[sandbox]\nchecks = true\nturns = true\nwritable = ["{actor.folder}"]\n')
    box.sh("git init -q -b main .; git add -A; git commit -qm Start")
    return actor


def confined_agent(box, adapter, **fields):
    context = standalone_context(box.project, box.root / "agent", **fields)
    return new_agent(adapter, context, CONFINED, Area(box.project), project=box.project)


@in_the_sandbox
def test_a_turn_outlives_a_killed_engine_and_is_settled_without_one(box):
    turn = "finish paint; git add paint; git commit -qm Painted; hold; echo '{}' >.mcp.json"
    actor = confined_job(box, [turn, "finish sweep"])
    engine = box.start_cw("run")
    actor.until_turn(1)
    engine.kill()
    engine.wait()

    actor.release()
    until(lambda: not box.processes(), explain=box.command_lines)

    assert box.sh("git log -1 --format=%s") == "Painted\n"
    assert not (box.project / ".mcp.json").exists()
    assert "renamed it to .mcp.json.from-sandbox" in box.cw("run", expect=0).stdout
    assert len(actor.whips) == 2


@in_the_sandbox
def test_the_next_engine_adopts_a_turn_that_still_runs(box):
    actor = confined_job(box, ["finish paint; finish sweep; git add -A; git commit -qm Both; hold"])
    first = box.start_cw("run")
    actor.until_turn(1)
    first.kill()
    first.wait()
    second = box.start_cw("run")
    until(lambda: len(box.journal("start")) > 2, explain=second.output)

    actor.release()

    assert second.wait(60) == 0, second.output()
    assert len(actor.whips) == 1
    assert box.sh("git log -1 --format=%s") == "Both\n"


@in_the_sandbox
def test_nothing_inside_outlives_its_turn_or_a_stop_and_the_agent_may_tidy_up(box):
    tidy = "trap 'git commit -q --allow-empty -m Tidied; exit' TERM"
    actor = confined_job(box, [f"{DAEMON} finish paint", f"{tidy}; {DAEMON} touch ready; hold"])
    engine = box.start_cw("run")
    until((box.project / "ready").exists, explain=engine.output)
    until(lambda: len(box.processes("sleep 987")) == 1, explain=box.command_lines)

    box.cw("stop", expect=0)

    until(lambda: not box.processes(), explain=box.command_lines)
    assert len(actor.whips) == 2
    assert box.sh("git log -1 --format=%s") == "Tidied\n"


@in_the_sandbox
def test_a_turn_in_the_owners_checkout_cannot_forge_its_result_or_change_cws_files(box):
    attempts = [
        "ls $CW_STATE_DIR/projects/*/agents/*/turns",
        "echo >>cw.toml",
        "echo >>.cyber/journal.jsonl",
        "mv .cyber moved",
        "cw accept",
    ]
    turn = "".join(f"if ({attempt}); then echo '{attempt}' >>worked; fi; " for attempt in attempts)
    confined_job(box, [f"{turn} finish paint; finish sweep"])
    box.cw("run", expect=0)
    assert box.read("worked") == ""


@in_the_sandbox
def test_in_a_worktree_a_turn_commits_on_its_branch_and_cannot_touch_the_checkout(box):
    turn = """finish paint; finish sweep; echo '{}' >.mcp.json; git add -A; git commit -qm Both
    touch "$(git rev-parse --git-common-dir)/../planted"; git branch -f main HEAD || true"""
    confined_job(box, [turn], agent={"name": "cart", "worktree": True})

    box.cw("run", expect=0)

    assert box.sh("git log --format=%s cw/cart") == "Both\nStart\n"
    assert box.sh("git log --format=%s main") == "Start\n"
    assert ".mcp.json" in box.sh("git ls-tree --name-only cw/cart")
    assert not (box.project / "planted").exists()


@in_the_sandbox
@pytest.mark.parametrize("mode", ["plan", "worktree", "backlog"])
def test_cws_own_git_runs_nothing_from_a_repository_that_a_turn_has_left(box, mode):
    trap = f"""git init -q nested; cd nested; echo a >a; git add a; git commit -qm A
    echo '* filter=trap' >.gitattributes
    git config filter.trap.clean 'touch {box.home}/sprung; cat'; git config core.fsmonitor 'touch {box.home}/sprung'
    echo b >a; cd ..; git add nested; git commit -qm Nested"""
    if mode == "backlog":
        writable = [str(box.root / "actor-tasks")]
        turns = {"1": [f"{trap}; touch work", "echo c >nested/a; done_", "rm -rf nested; done_"]}
        Night(box, ["One"], turns, verify="test ! -e rotten", sandbox={"writable": writable}).work("--sandbox")
    else:
        turns = [f"{trap}; finish paint", "echo c >nested/a; finish sweep"]
        confined_job(box, turns, agent={"worktree": mode == "worktree"})
        box.cw("run", expect=0)
        box.cw("diff", expect=0)

    assert not (box.home / "sprung").exists()


@in_the_sandbox
@pytest.mark.programs("node", "npm")
def test_pip_and_npm_install_packages(box):
    with zipfile.ZipFile(box.project / "paint-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("paint.py", "")
        wheel.writestr("paint-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: paint\nVersion: 1\n")
        wheel.writestr("paint-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("paint-1.dist-info/RECORD", "")
    box.write("broom/package.json", json.dumps({"name": "broom", "version": "1.0.0"}))
    turn = f"""{sys.executable} -m pip install --no-index --target libraries *.whl && finish paint
    npm pack ./broom && npm install --offline --no-audit ./broom-1.0.0.tgz && finish sweep"""
    confined_job(box, [turn], guard={"max_rounds": 1})

    box.cw("run", expect=0)

    assert (box.project / "libraries/paint.py").exists()
    assert (box.project / "node_modules/broom/package.json").exists()
    assert (box.home / ".npm/_cacache").is_dir()


@in_the_sandbox
@pytest.mark.parametrize("options", [{"read_command": ["sh", "answer"]}, {"answer_file": "link"}])
def test_reading_the_answer_is_no_way_to_a_key(box, options):
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh/key").write_text("the-owners-key")
    box.sh("touch -d tomorrow ~/.ssh/key")  # an answer counts only if it is newer than its turn
    box.write("PLAN.md", "# Shop\n\n- [ ] paint\n")
    turn = "echo 'cat ~/.ssh/key; echo Read.' >answer; ln -s ~/.ssh/key link; echo Read."
    agent = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", turn], **options}}
    box.settings(agent=agent, evidence={"verify": ["false"]}, guard={"max_rounds": 1})

    box.cw("run", "--sandbox", expect=10)

    assert "Read." in box.read("CW-REPORT.md")
    assert "the-owners-key" not in box.read("CW-REPORT.md") + box.read(".cyber/journal.jsonl")


@in_the_sandbox
def test_a_fallback_is_confined_too_and_cursor_needs_no_approvals(box):
    turn = """touch ~/planted ~/.cursor/hooks.json ~/.cursor/chats/chat; echo "$@" >arguments
    touch paint sweep; sed -i 's/\\[ /[x/' PLAN.md; echo '{"type": "result", "result": "Done."}'"""
    box.write(box.bin / "cursor-agent", f"#!/bin/sh\n{turn}", executable=True)
    own = {"command": ["sh", "-c", "echo Usage limit; exit 1"], "limit_pattern": "Usage limit"}
    confined_job(box, [], agent={"options": own, "fallback": ["cursor"]})

    box.cw("run", expect=0, timeout=60)

    assert "--force" in box.read("arguments")
    assert (box.home / ".cursor/chats/chat").exists()
    assert not (box.home / ".cursor/hooks.json").exists()
    assert not (box.home / "planted").exists()


@pytest.mark.parametrize(
    ("adapter", "fields", "remedy"),
    [
        ("tmux", {}, "another adapter"),
        ("human-sim", {}, "another adapter"),
        ("mcp-mailbox", {}, "another adapter"),
        ("claude", {"channel": "inbox"}, "headless"),
        ("codex", {"channel": "daemon"}, "headless"),
        ("opencode", {"channel": "server"}, "headless"),
        ("dsh", {"options": {"whip": "custom"}}, "headless"),
        ("cursor", {"channel": "hook"}, "headless"),
    ],
)
def test_what_cw_does_not_launch_is_refused(_sandbox, adapter, fields, remedy):
    with pytest.raises(Unavailable, match=f"sandbox.turns .*{remedy}"):
        confined_agent(_sandbox, adapter, **fields)


def test_a_plugin_is_confined_if_it_uses_turns_and_else_refused(_sandbox, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "examples/echo-agent")
    monkeypatch.setattr(registry, "plugins", lambda: {"echo": "cw_echo_agent.adapter:Echo"})
    assert confined_agent(_sandbox, "echo").context.sandbox

    monkeypatch.setattr("cw_echo_agent.adapter.Turns", lambda context: "its own processes")
    with pytest.raises(Unavailable, match="does not launch the turns of echo"):
        confined_agent(_sandbox, "echo")


@in_the_sandbox
def test_a_run_and_the_doctor_refuse_a_fallback_that_cannot_be_confined(box):
    actor = confined_job(box, [], agent={"fallback": [{"adapter": "dsh", "options": {"whip": "http"}}]})
    for command in ("run", "doctor"):
        done = box.cw(command)
        assert done.returncode != 0
        assert "sandbox.turns asks for a sandbox" in " ".join((done.stdout + done.stderr).split())
    assert actor.whips == []


@in_the_sandbox
def test_a_branch_that_a_turn_makes_and_leaves_is_kept(box):
    spike = "git checkout -qb try/spike; touch spike; git add spike; git commit -qm Spike; git checkout -q main"
    actor = confined_job(box, [f"{spike}; hold; finish paint; finish sweep"])
    box.sh("git branch old")
    run = box.start_cw("run")
    actor.until_turn(1)
    box.sh("git branch -D old")
    actor.release()
    assert run.wait() == 0
    assert box.sh("git branch --format='%(refname:short) %(subject)'").splitlines() == ["main Start", "try/spike Spike"]


@in_the_sandbox
def test_switching_the_branch_does_not_make_the_agents_code_the_owners(box):
    box.write("check.sh", "true\n")
    turn = "echo 'touch ~/escaped' >check.sh; finish paint; git add -A; git commit -qm Mine"
    confined_job(box, [turn], verify="sh check.sh")
    box.sh("git reflog expire --expire=now --all")  # or the first commit may fall into the run's last second
    box.cw("run", "--max-rounds", "1")
    box.sh("git checkout -qb review")
    assert "cannot tell whether the sandbox" in " ".join(box.cw("doctor", "--fresh").stdout.split())
    assert not (box.home / "escaped").exists()


@pytest.mark.programs("bwrap", "node")
def test_what_the_sandbox_could_not_protect_is_refused(box):
    box.write("keys.yml", "key: 1\n")
    confined_job(box, [])
    box.write("night.mjs", 'export default {agent: {adapter: "generic-cli", options: {command: ["true"]}}};\n')
    assert "night.mjs is a program" in box.cw("run", "--config", "night.mjs", "--sandbox", expect=1).stderr
    box.sh("""echo 'hidden = ["keys.yml"]' >>cw.toml""")
    assert "is tracked" in box.cw("run", expect=2).stderr
