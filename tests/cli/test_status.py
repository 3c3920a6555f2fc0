import json
import os
import shutil
import signal
import subprocess

import pytest

from tests.lab import places
from tests.lab.actor import PLAN, Actor, crew, job
from tests.lab.sandbox import CW
from tests.lab.waiting import until


def line(box, *flags):
    return box.cw("status", "--line", *flags, expect=0).stdout


def test_before_any_run_it_says_how_to_start_and_leaves_nothing_behind(box):
    assert "no run yet" in box.cw("status", expect=0).stdout
    assert (box.status()["status"], box.status()["agents"]) == ("stopped", [])
    assert line(box) == "cw ○ no run yet\n"
    assert line(box, "--all") == "cw nothing running\n"
    assert box.cw("status", "--all", expect=0).stdout == "No project has had a run.\n"
    assert not any(box.project.iterdir()) and not (box.root / "state").exists()


def test_it_follows_a_run_through_a_pause_and_a_crash_to_done(box):
    actor = job(box, ["finish paint", "hold; finish sweep"])
    box.cw("run", "--detach", expect=0)
    actor.until_turn(2)
    box.until_state("working")

    (below := box.project / "src").mkdir()
    text = box.cw("status", cwd=below, expect=0).stdout
    for fact in ("project  ● running", "rounds 2/24", "(generic-cli via headless)  working", "tasks    1/2"):
        assert fact in text
    assert "verdict  continue" in text and "✖✖ fails: test -f paint" in text and "whip     " in text
    assert line(box) == "cw ● running · tasks 1/2 · round 2/24\n"

    box.cw("pause", expect=0)
    assert "paused after this turn" in box.cw("status").stdout and line(box).startswith("cw ‖ paused")
    box.cw("resume", expect=0)

    os.kill(box.status()["engine"]["pid"], signal.SIGKILL)
    until(lambda: line(box).startswith("cw ▲ engine not running"))
    assert "`cw run` continues from here" in box.cw("status").stdout

    actor.release()
    box.cw("run", expect=0)
    status = box.status()
    assert (status["schema"], status["status"], status["stop_reason"], status["exit_code"]) == (1, "stopped", "done", 0)
    [card] = status["agents"]
    assert card["tasks"] == {"done": 2, "total": 2} and card["verify"][0]["history"] == [False, False, True]
    assert line(box) == "cw ✔ done · tasks 2/2 · round 2/24\n"
    assert "CW-REPORT.md" in box.cw("status").stdout


def test_it_tells_how_long_until_the_window_opens(box):
    hour = int(box.sh("date +%H"))
    job(box, guard={"quiet_hours": {"from": f"{(hour + 3) % 24}:00", "to": f"{(hour + 4) % 24}:00"}})
    box.cw("run", "--detach", expect=0)
    box.until_state("waiting")

    assert f", at {(hour + 3) % 24:02}:00" in box.cw("status").stdout
    assert line(box).startswith("cw ◔ waiting")


def test_an_agent_is_flagged_after_ten_silent_minutes(box):
    places.working(box, "project/shop")
    later = (
        "import sys, time; now = time.time; time.time = lambda: now() + 660; from cw_tui.cli.main import main; main()"
    )

    def status_later(*flags):
        return box.run("python", "-c", later, "status", *flags, cwd=box.project / "shop").stdout

    until(lambda: "working, silent for 1" in status_later(), explain=status_later)
    assert "1 agent silent" in status_later("--line")
    assert "silent" not in box.cw("status", "--cwd", "shop").stdout


def test_who_needs_the_owner_comes_first_and_their_words_stay_text(box):
    stuck = Actor(box, otherwise=r"printf '<!-- CW:BLOCKED \033]2;title\007#(touch made) 缺货 -->'")
    crew(box, {"api": Actor(box, places.HELD), "web": stuck})
    box.cw("run", "--detach", expect=0)
    until(lambda: box.agent("web").get("stop_reason"))

    text = box.cw("status").stdout

    assert text.index("web (generic-cli via headless)  ▲ needs you: blocked") < text.index("api (")
    assert "#(touch made) 缺货" in text and "\x1b" not in text
    assert line(box).startswith("cw ▲ 1 needs you") and "#" not in line(box) + line(box, "--all")
    assert "web" in box.cw("status", env={"LANG": "C", "PYTHONIOENCODING": "ascii"}, expect=0).stdout


@pytest.mark.parametrize("flags", [[], ["--json"], ["--line"], ["--all"]])
def test_a_reader_that_has_left_causes_no_noise(box, flags):
    reading, writing = os.pipe()
    os.close(reading)

    done = subprocess.run([CW, "status", *flags], cwd=box.project, stdout=writing, stderr=subprocess.PIPE)

    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_all_lists_every_project_by_urgency_and_a_damaged_one_holds_nothing_up(box):
    places.finished(box, "old/shop")
    places.working(box, "new/shop")
    places.out_of_rounds(box, "商店")
    shutil.rmtree(places.finished(box, "deleted"))
    damaged = places.finished(box, "damaged")
    [note] = [note for note in box.root.glob("state/projects/*/root") if note.read_text() == str(damaged)]
    note.with_name("store.sqlite").write_bytes(b"not a database" * 100)

    rows = [row.split()[:3] for row in box.cw("status", "--all", expect=0).stdout.splitlines()[1:]]

    assert rows == [
        ["商店", "▲", "max-rounds"],
        ["damaged", "?", "unreadable"],
        ["new/shop", "●", "running"],
        ["old/shop", "✔", "done"],
    ]
    assert line(box, "--all") == "cw ▲ 1 needs you · ? 1 unreadable · ● 1 running · ✔ 1 done\n"
    answer = json.loads(box.cw("status", "--all", "--json").stdout)
    assert (len(answer["projects"]), [error["project"] for error in answer["errors"]]) == (3, [str(damaged)])


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--watch"], "ssh -t"), (["--json", "--line"], "not allowed"), (["--host=-oProxyCommand=x"], "not a host")],
)
def test_what_cannot_work_is_refused_with_the_reason(box, flags, words):
    assert words in box.cw("status", *flags, expect=2).stderr


@pytest.mark.programs("tmux")
def test_watch_opens_the_panel_and_starts_no_engine(box):
    job(box, plan=PLAN, guard={"max_rounds": 0})
    box.cw("run", expect=10)
    terminal = box.tmux("sh")

    terminal.enter(f"{CW} status --watch; echo exit=$?")
    terminal.until("Timeline")
    assert not box.status()["engine"]["alive"]
    terminal.press("q")

    terminal.until("exit=0")


@pytest.mark.programs("tmux")
def test_the_line_shows_in_tmuxs_status_bar(box):
    folder = places.finished(box, "a shop")
    inner = box.tmux("sh", cwd=folder)
    inner("set", "-g", "status-right", "#(cw status --line --cwd #{q:pane_current_path})")
    inner("set", "-g", "status-right-length", "80")
    inner("set", "-g", "status-interval", "1")

    outer = box.tmux("env", "-u", "TMUX", "tmux", "-u", "-S", inner.socket, "attach")

    outer.until("cw ✔ done · tasks 2/2 · round 2/24")


@pytest.mark.programs("tmux")
def test_the_overview_follows_the_projects_and_opens_their_panels(box):
    terminal = box.tmux(CW, "status", "--all", "--watch", size=(100, 24))
    terminal.until("No project has had a run")
    places.finished(box, "first")
    _, actor = places.working(box, "second")
    terminal.until("● 1 running · ✔ 1 done")
    terminal.until(f"{box.root}/first")  # the selection stays where it was

    terminal.press("k")
    terminal.until(f"{box.root}/second")
    terminal.press("Enter")
    terminal.until("Timeline")
    terminal.until("cw · second")
    terminal.press("q")
    terminal.until("PROJECT")
    actor.release()

    terminal.until("✔ 2 done")
    assert terminal("display-message", "-p", "#{window_bell_flag}") == "0\n"
    places.out_of_rounds(box, "third")
    terminal.until("▲ 1 needs you")
    until(lambda: terminal("display-message", "-p", "#{window_bell_flag}") == "1\n")
