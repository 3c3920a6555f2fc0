"""Whatever a run refuses before its first whip, `cw doctor` reports in the same words."""

import json

import pytest

from tests.lab.actor import Actor, job
from tests.lab.backlog import Night

CAP = {"max_cost_usd": 5}
CODEX = {"adapter": "codex"}
CLAUDE = {"adapter": "claude"}
PRICED = {"prices": {"turn": 1}}
MODEL = {"llm": {"base_url": "http://127.0.0.1:1"}}
COMMIT = "git init -q -b main . && git add -A && git commit -qm Start"


@pytest.fixture(autouse=True)
def agents_that_only_tell_their_version(box):
    for name in ("claude", "codex"):
        (box.bin / name).write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo 1.0 || touch {box.root}/called\n')
        (box.bin / name).chmod(0o755)
    yield
    assert not (box.root / "called").exists()


def assert_doctor_says_so_too(box, run, doctor, words):
    answer = box.cw("doctor", "--json", *doctor)
    checks = json.loads(answer.stdout)["checks"]
    errors = "\n".join(check["detail"] for check in checks if check["level"] == "fail")

    refused = box.cw(*run, timeout=30)

    last_event = refused.stdout.rpartition("error: ")[2]
    refusal = (refused.stderr.rpartition("cw: ")[2] or last_event).strip()
    assert 0 not in (refused.returncode, answer.returncode)
    assert words in refusal
    assert refusal in errors


def settings_of(tables):
    """A table that names an adapter does without the options of the scripted one."""
    if "adapter" in tables.get("agent", {}):
        return tables | {"agent": {"options": {}} | tables["agent"]}
    return tables


@pytest.mark.parametrize(
    ("words", "tables"),
    [
        ("codex reports only tokens", {"agent": CODEX, "guard": CAP}),
        ("codex reports only tokens", {"agent": {"adapter": "auto"}, "guard": CAP}),
        ("codex reports only tokens", {"agent": CODEX, "agents": [{"guard": CAP}]}),
        ("guard.max_tokens cannot be enforced", {"guard": {"max_tokens": 1000}}),
        ("the fallback codex reports only tokens", {"agent": {"fallback": ["codex"]}, "guard": CAP} | PRICED),
        ("The fallback opencode", {"agent": {"fallback": ["opencode"]}}),
        ("the reviewer codex reports only tokens", {"judge": {"reviewer": "codex"}, "guard": CAP} | PRICED),
        ("The reviewer tmux", {"judge": {"reviewer": "tmux"}}),
        ("the model judge's price is unknown", {"judge": MODEL, "guard": CAP} | PRICED),
        ("judge.review needs a model", {"judge": {"review": True, "kind": "llm"}}),
        ("There is no conversation", {"agent": CLAUDE | {"session": "nowhere"}}),
        ("needs a conversation that is open", {"agent": CLAUDE | {"channel": "inbox"}}),
        ("--no-join", {"agent": CLAUDE | {"channel": "hook", "join": False}}),
        ("was not found", {"agent": {"options": {"command": ["no-such-agent"]}}}),
        ("does not exist", {"agent": {"cwd": "nowhere"}}),
        ("Name a file that cw may overwrite", {"journal": {"report_file": "PLAN.md"}}),
        ("sandbox.writable has", {"sandbox": {"checks": True, "writable": ["nowhere"]}}),
        ("CW_NTFY", {"notify": {"replies": "$CW_NTFY"}}),
        ("needs a git repository with a commit", {"agent": {"worktree": True}}),
    ],
)
def test_a_plans_settings(box, words, tables):
    job(box, **settings_of(tables))

    assert_doctor_says_so_too(box, ["run"], [], words)


def test_a_worktree_whose_branch_the_owner_has_checked_out(box):
    job(box, agent={"worktree": True})
    box.sh(f"{COMMIT} && git switch -qc cw/agent")

    assert_doctor_says_so_too(box, ["run"], [], "is checked out in")


def test_a_worktree_that_lacks_the_owners_newer_checks(box):
    job(box, ["finish paint"], agent={"worktree": True}, guard={"max_rounds": 1})
    box.sh(COMMIT)
    box.cw("run", expect=10)
    box.write("test_door.py", "assert False\n")

    assert_doctor_says_so_too(box, ["run", "--max-rounds", "5"], ["--max-rounds", "5"], "lacks your newer checks")


@pytest.mark.programs("bwrap")
def test_a_check_that_passes_only_outside_the_sandbox(box):
    (box.home / ".ssh").mkdir()
    (box.home / ".ssh" / "config").touch()
    job(box, verify="test -f ~/.ssh/config")

    assert_doctor_says_so_too(box, ["run", "--sandbox"], ["--sandbox"], "only outside the sandbox")


@pytest.mark.parametrize(
    ("words", "change"),
    [
        ("which the settings no longer name", "sed -i 's/^\\[agent]/&\\nname = \"other\"/' cw.toml"),
        ("is no longer the plan of the unfinished run", "printf '# New\\n\\n- [ ] cook\\n' >PLAN.md"),
        ("There is no plan", "rm PLAN.md"),
    ],
)
def test_an_unfinished_run_that_the_owner_has_changed(box, words, change):
    job(box, ["finish paint"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.sh(change)

    assert_doctor_says_so_too(box, ["run", "--max-rounds", "5"], ["--max-rounds", "5"], words)


def test_a_spent_budget_is_an_error_until_the_flags_allow_more(box):
    actor = job(box, ["finish paint"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    before = box.status()

    assert "✖ budget" in box.cw("doctor", expect=1).stdout
    box.cw("doctor", "--max-rounds", "2", expect=0)
    box.cw("doctor", "--fresh", expect=0)

    assert box.status() == before
    box.cw("run", expect=10)
    assert len(actor.whips) == 1


@pytest.mark.parametrize(
    ("words", "tables"),
    [
        ("backlog.max_cost_usd cannot be enforced: codex", {"agent": CODEX, "backlog": CAP}),
        ("the model judge's price is unknown", {"judge": MODEL, "backlog": CAP} | PRICED),
        ("The reviewer opencode", {"judge": {"reviewer": "opencode"}}),
        ("cannot begin a conversation for each task", {"agent": {"adapter": "mcp-mailbox"}}),
        ("differ in `evidence`", {"agents": [{}, {"evidence": {"verify": ["true"]}}]}),
        ("Fix backlog.format", {"backlog": {"format": "no-such-formatter"}}),
    ],
)
def test_a_backlogs_settings(box, words, tables):
    Night(box, ["Paint"], **settings_of(tables))

    assert_doctor_says_so_too(box, ["work", "TODO.md"], ["TODO.md"], words)


def test_a_backlog_without_its_task_file(box):
    Night(box, ["Paint"])

    assert_doctor_says_so_too(box, ["work", "NONE.md"], ["NONE.md"], "There is no task file")


def test_a_backlogs_branch_that_is_behind_and_checked_out_elsewhere(box):
    Night(box, ["Paint", "Ask"], {"2": 'blocked "Which colour?"'}).work(expect=15)
    box.sh(f"git worktree add -q {box.root}/beside cw/todo; git commit -q --allow-empty -m Newer")

    assert_doctor_says_so_too(box, ["run"], [], "lacks your newer commits")


def test_a_goal_that_was_only_saved(box):
    box.settings(guard=CAP)
    box.cw("paint the shop", "--cmd", Actor(box).folder / "main", "--agent", "generic-cli", "--plan-only", expect=0)
    config = ["--config", ".cyber/auto.config.json"]

    assert_doctor_says_so_too(box, ["run", *config], config, "is not executable")
