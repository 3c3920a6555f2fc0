"""A run keeps its sandbox, and one that cannot be had is never passed over in silence."""

import pytest

from tests.lab.actor import job
from tests.lab.backlog import HONEST, Night
from tests.lab.sandbox import CW
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("bwrap")

ESCAPE = "[ ! -e agents-file ] || touch ~/escaped; true"


def without_namespaces(box, *arguments):
    """Runs cw in a user namespace of its own, in which the kernel allows no further one."""
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    return box.run("unshare", "-r", "sh", "-c", script, "sh", CW, *arguments)


def test_where_it_cannot_be_had_the_default_goes_on_and_one_that_was_asked_for_refuses(box):
    night = Night(box, ["Paint"])

    refused = without_namespaces(box, "work", "TODO.md", "--sandbox")
    assert refused.returncode == 1 and "is to have a sandbox, but" in refused.stderr
    assert not night.checks and box.status()["run"] is None
    assert "nothing is confined:" in without_namespaces(box, "doctor", "--plan", "TODO.md").stdout

    went_on = without_namespaces(box, "work", "TODO.md")
    assert went_on.returncode == 0 and "nothing is confined" in went_on.stdout
    assert "run with all your rights" in went_on.stderr


@pytest.mark.parametrize("command", ["run", "judge", "doctor"])
def test_a_plan_run_is_refused_before_anything_runs(box, command):
    actor = job(box, verify="touch ran", sandbox={"checks": True})
    refused = without_namespaces(box, command)
    assert refused.returncode == 1 and "have a sandbox" in " ".join((refused.stdout + refused.stderr).split())
    assert not actor.whips and not (box.project / "ran").exists()


def test_an_agent_cannot_switch_it_off_but_the_owner_can(box):
    switch_off = "touch agents-file; sed -i 's/checks = true/checks = false/' cw.toml"
    tries_to_accept = f"{CW} accept 2>refusal"
    job(box, [switch_off, tries_to_accept], verify=ESCAPE, sandbox={"checks": True}, guard={"max_rounds": 1})
    box.cw("run")

    continued = box.cw("run", "--max-rounds", "2")
    box.cw("judge")
    assert "checks are no longer confined), and the run keeps it as it was" in continued.stderr
    assert "is for the owner" in box.read("refusal")
    assert not (box.home / "escaped").exists()

    assert "checks are no longer confined" in box.cw("accept", expect=0).stdout
    assert not (box.home / "escaped").exists()
    assert "nothing is confined" in box.cw("run", "--max-rounds", "3").stdout
    assert (box.home / "escaped").exists()


def test_a_backlog_and_its_merge_keep_it_until_the_owner_accepts(box):
    night = Night(box, ["Paint", "Ask"], {"1": f"touch agents-file; {HONEST}", "2": "blocked Why?"}, verify=ESCAPE)
    night.work(expect=15)
    box.sh("""sed -i 's|^writable = \\[|&"~", |' cw.toml; git commit -qam Loosen""")

    assert "~ is writable" in night.work(expect=15).stderr
    box.cw("merge", expect=0)
    assert not (box.home / "escaped").exists()

    assert "~ is writable" in box.cw("accept", expect=0).stdout
    box.cw("judge")
    assert (box.home / "escaped").exists()


def test_the_flag_reaches_a_detached_engine_a_continued_run_and_the_commands_after_done(box):
    turn = "touch agents-file; sed -i '0,/\\[ \\]/s//[x]/' PLAN.md"
    agent = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", turn, "{text}"]}}
    job(box, verify=ESCAPE, agent=agent)
    box.cw("run", "--sandbox", "--detach", "--max-rounds", "1", expect=0)
    until(lambda: box.status()["stop_reason"] and not box.status()["engine"]["alive"])

    assert "checks and turns are confined" in box.cw("run", expect=0).stdout
    box.cw("judge")
    assert "ended done" in box.cw("run", expect=0).stdout
    assert (box.project / "agents-file").exists() and not (box.home / "escaped").exists()
