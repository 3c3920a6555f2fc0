"""What cannot work is refused with its cause, before anything is spent."""

import pytest

from tests.lab.backlog import BRANCH, Night

REBASING = "git checkout -qb x; echo 1 >f; git add f; git commit -qm 1; git checkout -q main; echo 2 >f; git add f; git commit -qm 2; ! git rebase x"  # noqa: E501


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ("rm -rf .git", "git init"),
        ("rm -rf .git; git init -q", "no commit yet"),
        ("git checkout -q --detach", "detached"),
        (REBASING, "rebase is in progress"),
        (f"git branch {BRANCH}", "is not cw's"),
        ("git branch cw", "--branch"),
        ("printf '[backlog]\\nformat = \"no-such-formatter\"\\n' >>cw.toml", "backlog.format"),
        ("echo >>check.sh", "--from-head"),
        ("mkdir tests; echo >tests/test_new.py", "--from-head"),
        ("git rm -q check.sh; git commit -qm gone", "cannot run in a workspace"),
        ("sed -i 's/^verify = .*//' cw.toml", "needs a verify command"),
        ("printf '[backlog]\\nsetup = \"echo No network; exit 3\"\\n' >>cw.toml", "No network"),
        ('sed -i \'s/"sh", /"no-such-agent", /\' cw.toml', "no-such-agent"),
        ("rm TODO.md", "TODO.md"),
    ],
)
def test_a_start_that_cannot_work_is_refused(box, mishap, cause):
    night = Night(box, ["Paint", "Sweep"])
    box.sh(mishap)
    assert cause in night.work("-j", "2", expect=1).stderr
    assert night.actor.whips("1") == [] and box.status().get("run") is None


def test_missing_dependencies_are_refused_but_a_module_that_a_task_is_to_write_is_not(box):
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    files = {"test_it.py": "import shiny\n\n\ndef test_it():\n    assert shiny.OK\n", "requirements.txt": "shiny>=2\n"}
    night = Night(box, ["Write"], {"1": "echo 'OK = 1' >shiny.py; done_"}, files=files, verify="python -m pytest -q")
    assert "shiny is not installed" in night.work(expect=1).stderr

    box.sh("git rm -q requirements.txt; git commit -qm ours")
    night.work()


def test_from_head_starts_without_an_uncommitted_check(box):
    night = Night(box, ["Paint"])
    box.write("check.sh", "exit 1\n")
    night.work("--from-head")
    assert box.read("check.sh") == "exit 1\n"


def test_a_cycle_and_a_list_past_the_limit_are_usage_errors(box):
    night = Night(box, ["A (after 2)", "B (after 1)"])
    assert "cycle" in night.work(expect=2).stderr
    night.write_list([f"Task {number}" for number in range(5001)])
    assert "5,000" in night.work(expect=2).stderr


def test_no_settings_are_needed_and_a_bare_run_continues_with_the_same_flags(box):
    night = Night(box, ["Ask", "Paint"], {"1": ["blocked Why?", "touch x; done_"]})
    box.sh("git rm -q cw.toml; git commit -qm none")
    night.work("--cmd", night.actor.cmd, "--verify", "sh check.sh", "--branch", "night", "-j", "2", expect=15)
    box.cw("answer", "1", "Because.", expect=0)
    box.cw("run", expect=0)
    assert night.landed("night") == ["2", "1"] and len(box.status()["agents"]) == 2


def test_a_set_up_that_a_task_breaks_goes_back_to_its_agent(box):
    turns = {"1": ["echo broken >uv.lock; done_", "echo fine >uv.lock; done_"]}
    backlog = {"setup": "! grep broken uv.lock"}
    night = Night(box, ["Upgrade"], turns, files={"uv.lock": "old\n"}, backlog=backlog)
    night.work()
    assert "grep broken uv.lock" in night.actor.whips("1")[1]
