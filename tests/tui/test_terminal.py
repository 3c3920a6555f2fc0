"""The installed panel in real tmux, and over real SSH."""

import re
import sys
from pathlib import Path

import pytest

from tests.lab.actor import PLAN, VERIFY, Actor, crew, job
from tests.lab.sandbox import CW
from tests.lab.sshd import Sshd
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("tmux")

TESTS = Path(__file__).parents[1]
NOISE = f"exec {sys.executable} {TESTS / 'tui/noise.py'}"


def recording(box, terminal):
    """Returns a function that gives all that the pane's program has written since."""
    file = box.root / "recording"
    file.write_bytes(b"")
    terminal("pipe-pane", "-t", terminal.pane, f"cat >>{file}")
    return lambda: file.read_bytes().decode(errors="replace")


def fact(terminal, name):
    return terminal("display-message", "-p", "-t", terminal.pane, f"#{{{name}}}").strip()


@pytest.mark.programs("ssh", "sshd")
def test_a_dropped_ssh_connection_stops_nothing_and_the_owner_attaches_again(box):
    actor, server = job(box, ["hold; finish paint", "hold", "finish sweep"]), Sshd(box, "lab")
    laptop = box.tmux("sh", "-i")
    laptop.enter("ssh -t lab cw run; echo dropped $?")
    laptop.until("● working")
    engine = box.status()["engine"]["pid"]
    laptop.type("wUse blue paint\r")  # in one burst, as a slow link delivers it
    laptop.until("1 queued")

    server.drop_connections()
    laptop.until("dropped 255")
    until(lambda: [CW, "run"] not in [argv[-2:] for argv in box.command_lines()])
    actor.release(1)
    actor.until_turn(2)
    assert "Use blue paint" in actor.whips[1]

    laptop = box.tmux("sh", "-i")
    laptop.enter("ssh -t lab cw run; echo exit $?")
    laptop.until("delivered  Use blue paint")
    laptop.press("p")
    laptop.until("‖ pausing")
    actor.release(2)
    box.until_state("paused")
    assert box.status()["engine"]["pid"] == engine
    laptop.press("r")
    laptop.until("project · ✔ done")
    laptop.press("q")
    laptop.until("exit 0")
    assert len(actor.whips) == 3


def test_a_pasted_log_is_text_and_presses_no_key(box):
    actor = job(box, ["hold", "hold"])
    terminal = box.tmux(CW, "run")
    terminal.until("● working")
    terminal("set-buffer", "Mend this:\n\x1b[31mFAILED\x1b[0m\ttest_税\n\x1b]2;title\x07and quickly\n")
    terminal("paste-buffer", "-p")  # with no box open
    terminal.press("f")
    terminal("paste-buffer", "-p")
    terminal.until("Mend this: FAILED test_税 and quickly")
    terminal.press("C-c", "w")
    terminal("paste-buffer", "-p")
    terminal.until("│ and quickly")
    assert box.agent()["queued"] == 0
    terminal.press("Enter")
    terminal.until("1 queued")
    actor.release(1)
    actor.until_turn(2)
    assert "Mend this:\nFAILED\ttest_税\nand quickly" in actor.whips[1]


def test_ten_agents_stream_escape_codes_into_a_small_tmux(box):
    crew(box, {f"agent-{number}": Actor(box, [NOISE]) for number in range(10)})
    terminal = box.tmux(CW, "run")
    until(lambda: [agent["state"] for agent in box.status()["agents"]] == ["working"] * 10)
    terminal.until("10/24")
    terminal.press("5")

    def steps():
        return [int(step) for step in re.findall(r"\[bold red\]step (\d+)\[/\] 编译完成 🚀", terminal.screen())]

    # News of the output comes after that of the cards, so once the output has moved, the layout is at rest.
    earliest = until(steps)[-1]
    first = until(lambda: (shown := steps()) and shown[-1] > earliest and shown)[-1]
    written = recording(box, terminal)
    until(lambda: (shown := steps()) and shown[-1] > first + 15 and "编译完成" in written())

    stream = written()
    assert "state" not in stream and "detach" not in stream, "the list's titles or the footer were drawn again"
    ours = r"\x1b\[(\d+;\d+H|[\d;]*m|\?2026[hl])|\x1b\[[\d;?]*$|\x1b$"
    assert not re.search(r"[\x1b\x07\x9b]", re.sub(ours, "", stream)) and "35;45" not in stream
    assert "cw" in fact(terminal, "pane_title") and fact(terminal, "alternate_on") == "1"
    assert terminal("list-buffers") == ""
    terminal.press("j")
    terminal.until("▶ agent-1")


def test_title_and_bell_say_when_someone_needs_the_owner(box):
    actor = job(box, otherwise="hold; echo '<!-- CW:BLOCKED no key -->'", turns=[], notify={"beep": False})
    terminal = box.tmux(CW, "run")
    terminal.until("● working")
    until(lambda: fact(terminal, "pane_title") == "● running · project · cw")
    written = recording(box, terminal)
    actor.release()
    until(lambda: fact(terminal, "pane_title") == "▲ 1 needs you · project · cw")
    until(lambda: "1 needs you · project" in written())
    assert re.sub(r"\x1b\]2;.*?\x07", "", written()).count("\x07") == 1


@pytest.mark.parametrize(
    ("setting", "allowed"),
    [("NO_COLOR=1", r"[0127]|39|49"), ("TERM=xterm", r"[0127]|[349]\d|10\d")],
    ids=["none", "16"],
)
def test_it_keeps_to_the_colours_that_the_terminal_has(box, setting, allowed):
    job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    terminal = box.tmux("sh", "-i")
    written = recording(box, terminal)
    terminal.enter(f"{setting} cw status --watch")
    terminal.until("▲ needs you")
    for key, shown in (("n", "Start from"), ("C-o", "Plan: PLAN.md")):
        terminal.press(key)
        terminal.until(shown)
    until(lambda: "Plan: PLAN.md" in written())
    codes = {code for style in re.findall(r"\x1b\[([\d;]+)m", written()) for code in style.split(";")}
    assert "1" in codes and not {
        code for code in codes - {"4"} if code in ("38", "48") or not re.fullmatch(allowed, code)
    }


def test_the_list_of_projects_marks_the_selected_one_and_keeps_the_reason_on_a_phone(box):
    for name in ("blog", "shop"):
        box.project = box.root / name
        job(box, guard={"max_rounds": 0})
        box.cw("run", expect=10)
    terminal = box.tmux(CW, "status", "--all", "--watch", size=(60, 16))
    terminal.until("▶ shop")
    terminal.press("j")
    until(lambda: re.search("▶ blog .*agent: The limit", terminal.screen()), explain=terminal.screen)
    terminal.until(str(box.root / "blog"))


def test_o_goes_to_the_agents_pane(box):
    terminal = box.tmux(sys.executable, TESTS / "adapters/agents/repl.py")
    terminal.until("agent>")
    box.write("PLAN.md", PLAN)
    options = {"pane": terminal.pane, "socket": str(terminal.socket), "settle": "100ms"}
    box.settings(agent={"adapter": "tmux", "options": options}, evidence={"verify": [VERIFY]}, guard={"cooldown": "1h"})
    agent, terminal.pane = (
        terminal.pane,
        terminal("new-window", "-c", box.project, "-P", "-F", "#{pane_id}", CW, "run").strip(),
    )
    terminal.until("o pane")
    terminal.press("o")
    until(lambda: terminal("display-message", "-p", "#{pane_id}").strip() == agent)

    elsewhere = box.tmux(CW, "status", "--watch")
    elsewhere.until("o pane")
    elsewhere.press("o")
    until(lambda: terminal("list-clients"))
    elsewhere.until("agent>")
    terminal("detach-client", "-s", agent)
    elsewhere.until("Back from the agent's pane.")
