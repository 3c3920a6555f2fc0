"""The editor's hooks, through the installed `cw`. Unverified: see stand_ins.py."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters.agents.cursor.store import default_path
from cw_tui.store import calls
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.adapters.agents.cursor.stand_ins import HookRunner, ended
from tests.lab.fixable_project import FIX, red_project
from tests.lab.waiting import until


def hooked(box, **tables):
    red_project(box, {}, **tables)
    box.cw("hooks", "install", "cursor", expect=0)
    return HookRunner(box)


def test_hooks_alone_take_a_project_from_red_to_done_with_no_engine_and_no_store(box):
    cursor = hooked(box)

    first = cursor.ends_turn()["followup_message"]
    box.write("notes.txt", "progress")
    second = cursor.ends_turn("All done! <!-- CW:DONE -->")["followup_message"]
    box.sh(FIX)

    assert cursor.ends_turn("Fixed.") == {}
    assert "Mend the total" in first and "grep -qx 42 total.txt" in second
    status = ended(box)
    assert (status["stop_reason"], status["budget"]["rounds"]) == ("done", 2)
    until(lambda: box.read("CW-REPORT.md"))
    assert cursor.ends_turn("Anything else?") == {}


def test_cw_run_waits_for_the_hook_that_was_installed(box):
    cursor = hooked(box)
    run = box.start_cw("run", "--headless")
    until(lambda: "to end a turn" in run.output(), explain=run.output)

    assert cursor.ends_turn()["followup_message"]
    box.sh(FIX)

    assert (cursor.ends_turn(), run.wait()) == ({}, 0)


def test_install_keeps_the_entries_of_others_and_uninstall_leaves_only_them(box):
    theirs = {"version": 1, "hooks": {"stop": [{"command": "./chime.sh"}], "afterFileEdit": [{"command": "fmt"}]}}
    box.write(".cursor/hooks.json", json.dumps(theirs))
    red_project(box, {})

    box.cw("hooks", "install", "cursor", "--loop-limit", "40", expect=0)

    chime, stop = json.loads(box.read(".cursor/hooks.json"))["hooks"]["stop"]
    assert (chime, stop["loop_limit"]) == ({"command": "./chime.sh"}, 40)
    assert stop["timeout"] > 900
    box.cw("hooks", "uninstall", "cursor", expect=0)
    assert json.loads(box.read(".cursor/hooks.json")) == theirs


def test_the_first_conversation_of_this_project_to_stop_is_the_only_one_whipped(box):
    cursor = hooked(box)

    assert HookRunner(box, "foreign").ends_turn(workspace_roots=[str(box.home)]) == {}
    assert cursor.ends_turn()["followup_message"]
    assert HookRunner(box, "second").ends_turn() == {}

    assert box.status()["budget"]["rounds"] == 1


@pytest.mark.parametrize("status", ["aborted", "error", None])
def test_only_a_completed_turn_is_followed_up(box, status):
    cursor = hooked(box)
    assert cursor.ends_turn()["followup_message"]

    assert cursor.ends_turn(status=status) == {}

    if status == "aborted":
        box.until_state("interrupted")


def test_the_budget_holds(box):
    cursor = hooked(box, guard={"max_rounds": 1})

    assert cursor.ends_turn()["followup_message"]
    assert cursor.ends_turn() == {}

    assert ended(box)["exit_code"] == 10
    assert cursor.ends_turn() == {}


def test_the_answer_of_the_response_hook_is_what_is_judged(box):
    cursor = hooked(box, guard={"max_blocked_rounds": 1})

    assert cursor.ends_turn("<!-- CW:BLOCKED which currency? -->") == {}

    assert "which currency?" in ended(box)["agents"][0]["verdict"]["reason"]


def test_while_paused_the_agent_may_stop_and_after_a_crash_the_run_continues(box):
    cursor = hooked(box)
    first = cursor.ends_turn()
    box.cw("pause", expect=0)
    box.write("notes.txt", "progress")
    assert cursor.ends_turn() == {}
    box.sh(f"kill -9 {box.status()['engine']['pid']}")
    until(lambda: not box.status()["engine"]["alive"])
    box.cw("resume", expect=0)

    second = cursor.ends_turn()

    assert second["followup_message"] != first["followup_message"]
    assert box.status()["budget"]["rounds"] == 2


def test_a_whip_that_found_no_hook_waiting_is_not_sent_after_the_next_turn_has_finished_the_work(box):
    cursor = hooked(box)
    cursor.ends_turn()
    assert cursor.ends_turn(status="error") == {}
    until(lambda: "cannot wake" in box.agent()["detail"], explain=box.status)

    box.sh(FIX)

    assert cursor.fire("stop", status="completed", generation_id="later") == {}
    assert ended(box)["stop_reason"] == "done"


def test_while_paused_the_hook_starts_no_engine_and_runs_no_check(box):
    cursor = hooked(box, evidence={"verify": [f"touch {box.root}/verified; false"]})
    box.cw("pause", expect=0)

    assert cursor.ends_turn() == {}

    assert not box.status()["engine"]["alive"]
    assert not (box.root / "verified").exists()


def test_a_stop_that_two_hooks_report_gets_one_whip_and_traps_neither(box):
    cursor = hooked(box, evidence={"verify": [f"until test -e {box.root}/go; do sleep 0.1; done; false"]})

    with ThreadPoolExecutor() as pool:
        replies = [pool.submit(cursor.fire, "stop", status="completed") for _ in range(2)]
        with Store(Project(box.project)) as store:
            until(lambda: calls.newest_id(store) == 2)
        (box.root / "go").touch()

        assert sorted(len(reply.result()) for reply in replies) == [0, 1]
    assert box.status()["budget"]["rounds"] == 1


def test_a_damaged_store_and_half_an_emoji_in_the_answer_do_not_stop_the_hook(box):
    cursor = hooked(box)
    box.write(default_path(), b"no database" * 100)

    assert "Mend the total" in cursor.ends_turn("Cut off at \ud83d")["followup_message"]


def test_a_hook_whose_engine_cannot_start_or_dies_lets_the_agent_stop(box):
    cursor = hooked(box, evidence={"verify": [f"touch {box.root}/began; sleep 600"]})
    settings = box.read("cw.toml")
    payload = json.dumps(cursor.payload("stop", status="completed"))
    box.write("cw.toml", "[guard]\nmax_round = 3\n")
    done = box.cw("hook", "cursor-stop", stdin=payload, expect=1)
    assert (json.loads(done.stdout), "max_rounds" in done.stderr) == ({}, True)

    box.write("cw.toml", settings)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(cursor.ends_turn)
        until((box.root / "began").exists)
        box.sh(f"kill -9 {box.status()['engine']['pid']}")
        assert reply.result() == {}


@pytest.mark.parametrize("sent", ["", "{broken", "[]"])
def test_a_malformed_payload_lets_the_agent_stop(box, sent):
    hooked(box)

    done = box.cw("hook", "cursor-stop", stdin=sent, expect=1)

    assert (json.loads(done.stdout), "JSON object" in done.stderr) == ({}, True)


def test_a_hook_of_the_users_on_windows_finds_the_project_behind_two_byte_order_marks(box):
    hooked(box)
    payload = {"conversation_id": "c1", "status": "completed", "workspace_roots": [str(box.project)]}

    done = box.cw("hook", "cursor-stop", stdin=f"\ufeff\ufeff{json.dumps(payload)}\r\n", cwd=box.home, expect=0)

    assert "Mend the total" in json.loads(done.stdout)["followup_message"]


def test_a_hook_installed_with_other_settings_starts_the_run_with_them(box):
    red_project(box, {}, guard={"max_rounds": 7})
    box.sh("mv cw.toml 'at night.toml'")
    for _ in range(2):
        box.cw("hooks", "install", "cursor", "--config", "at night.toml", expect=0)
    assert box.read(".cursor/hooks.json").count("cursor-stop") == 1

    assert "grep -qx 42 total.txt" in HookRunner(box).ends_turn()["followup_message"]
    assert box.status()["budget"]["max_rounds"] == 7
    box.cw("hooks", "uninstall", "cursor", expect=0)
    assert not box.read(".cursor/hooks.json")
