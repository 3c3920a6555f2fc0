"""The human-sim adapter and `cw windows`, on a real desktop."""

import json

import pytest

from adapters.agents.contract import Dispatch, Outcome, State, Unavailable
from adapters.agents.human_sim import HumanSim
from adapters.agents.support.standalone import standalone_context
from adapters.channels.desktop.composer import ENTERED
from adapters.channels.desktop.drivers import desktop_availability
from adapters.channels.desktop.x11 import X11
from adapters.ocr.engines import recognise
from adapters.ocr.settings import OcrSettings
from tests.lab.desk import PROGRAMS
from tests.lab.fixable_project import FIX, red_project
from tests.lab.waiting import eventually, until

pytestmark = pytest.mark.programs(*PROGRAMS, "import")

WHIP = Dispatch("d1", "Please go on with the cart. [cw:d1]")
CHAT = {"window_match": {"process": "chrom", "title": "Agent chat"}}


async def connected(box, *, context=None, **options):
    fields = {"human_idle": 0, "ocr": {"provider": "none"}, "options": CHAT | {"stable": "1ms"} | options}
    agent = HumanSim(standalone_context(box.project, box.root, **fields | (context or {})))
    await agent.connect()
    return agent


async def once(agent, state, answer=""):
    """The page shows the server's text a moment late, and may stand still until then."""
    looks = []

    async def reached():
        looks.append(await agent.observe(WHIP))
        return looks[-1].state is state and answer in looks[-1].answer

    await eventually(reached, limit=200, explain=lambda: looks[-1])
    return looks[-1]


def test_a_chat_window_takes_a_project_from_red_to_done(box, desk):
    chat = desk.open_chat()
    notes = desk.open_notes()
    desk.copy(b"the owner's")
    work = iter(["true", FIX])
    chat.agent = lambda message: box.sh(next(work)) or "好的。Shall I go on?"
    options = CHAT | {"stable": "1s"}
    red_project(box, {"adapter": "human-sim", "options": options}, guard={"require_human_idle": "1s"})

    box.cw("run", "--headless", expect=0)

    assert len(chat.sent) == 2
    assert all("[cw:" in whip for whip in chat.sent)
    assert (desk.foreground(), notes.keys(), desk.clipboard()) == (notes.window, 0, b"the owner's")


def test_a_whip_that_has_waited_too_long_for_a_person_to_leave_is_skipped_and_the_work_is_judged_anew(box, desk):
    chat = desk.open_chat()
    notes = desk.open_notes()
    check = f"touch {box.root}/began; until test -e {box.root}/go; do sleep 0.1; done; grep -qx 42 total.txt"
    options = CHAT | {"stable": 0, "human_idle": "5s", "wait_for_human_idle": "1s"}
    tables = {"evidence": {"verify": [check]}, "guard": {"poll_interval": "200ms"}}
    red_project(box, {"adapter": "human-sim", "options": options}, **tables)
    run = box.start_cw("run", "--headless")
    until((box.root / "began").exists, explain=run.output)
    person = box.start("sh", "-c", "while xdotool key x; do sleep 0.2; done")
    until(notes.keys)

    (box.root / "go").touch()
    until(lambda: box.journal("verdict"), explain=run.output)
    until(lambda: "skipped" in run.output(), explain=run.output)
    box.sh(FIX)
    person.terminate()

    assert run.wait() == 0
    assert (chat.sent, chat.box, box.status()["budget"]["rounds"]) == ([], None, 0)


async def test_a_long_draft_is_not_taken_for_the_conversation(box, desk):
    chat = desk.open_chat(draft="A draft of three lines,\nwhich is long enough\nto pass for a transcript.")
    memory = {}
    chat.log += f"\n{WHIP.text}\nFixed."
    memory[ENTERED] = WHIP.id
    desk.xdotool("mousemove", "--window", desk.window, "400", "590", "click", "1")

    look = await once(await connected(box, context={"memory": memory}), State.IDLE, "Fixed.")

    assert look.answer.startswith("Fixed.")


async def test_the_agent_works_while_its_text_grows_and_the_answer_is_what_follows_the_whip(box, desk):
    chat = desk.open_chat()
    chat.agent = lambda message: "Looking."
    agent = await connected(box)
    assert not (await once(agent, State.IDLE)).seen
    assert (await agent.deliver(WHIP)).outcome is Outcome.ACCEPTED
    await eventually(lambda: chat.sent)

    assert (await agent.observe(WHIP)).state is State.WORKING
    chat.log += "\n购物车修好了。\n<!-- CW:DONE -->"
    ended = await once(agent, State.IDLE, "CW:DONE")
    assert ended.seen and ended.answer == "Looking.\n购物车修好了。\n<!-- CW:DONE -->"

    desk.browser.terminate()
    assert "No window has" in (await once(agent, State.GONE)).detail


async def test_a_read_does_not_take_the_focus_from_a_person(box, desk):
    desk.open_chat()
    notes = desk.open_notes()
    agent = await connected(box, context={"human_idle": 600})

    look = await agent.observe(None)

    assert (look.state, look.look_again) == (State.UNKNOWN, 5)
    assert "keyboard and mouse" in look.detail
    assert desk.foreground() == notes.window


async def test_a_page_that_cannot_be_copied_is_read_by_ocr(box, desk):
    chat = desk.open_chat("uncopyable")
    memory = {}
    chat.agent = lambda message: "The total is right now.\n购物车已经修好了"
    blind = await connected(box, context={"memory": memory}, max_reader_attempts=1)
    assert (await blind.deliver(WHIP)).outcome is Outcome.ACCEPTED
    assert "set up OCR" in (await once(blind, State.UNKNOWN)).detail

    agent = await connected(box, context={"memory": memory, "ocr": {}}, max_reader_attempts=1)

    assert (await once(agent, State.IDLE, "total")).answer == "The total is right now.\n购物车已经修好了"


async def test_a_picture_is_taken_without_the_focus_and_its_lines_have_boxes(box, desk):
    desk.open_chat()
    notes = desk.open_notes()
    window = next(window for window in await X11().windows() if window.id == desk.window)

    await X11().capture(window, box.root / "chat.png")
    page = await recognise(box.root / "chat.png", OcrSettings(provider="rapidocr"))

    first, second = (next(line for line in page.lines if word in line.text) for word in ("Welcome", "Ask me"))
    assert first.text == "Welcome to the agent chat."
    assert 0 <= first.box[0] < 30 and first.box[1] < second.box[1]
    assert desk.foreground() == notes.window


async def test_only_one_plain_window_that_fits_is_ever_chosen(box, desk):
    desk.xdotool("set_window", "--class", "org.kde.konsole", desk.open_notes("Agent in a shell").window)
    desk.open_notes("Plans for Monday")
    second = desk.open_notes("Plans for Friday")

    for match, fault in [
        ({}, "Name the agent's window"),
        ({"title": "nothing like it"}, "No window has"),
        ({"title": "agent"}, "is a terminal"),
        ({"title": "plans"}, '2 windows have title "plans"'),
    ]:
        with pytest.raises(Unavailable, match=fault):
            await connected(box, window_match=match)

    agent = await connected(box, window_match={"title": "friday"})
    desk.xdotool("set_window", "--name", "Online banking", second.window)
    delivery = await agent.deliver(WHIP)
    assert (delivery.outcome, second.keys()) == (Outcome.RETRYABLE, 0)
    assert "Online banking" in delivery.reason
    await agent.close()


def test_cw_windows_lists_what_can_be_matched(box, desk):
    notes = desk.open_notes()
    desk.xdotool("set_window", "--name", "notes \x1b[31m[bold]", notes.window)
    until(lambda: "bold" in desk.xdotool("getwindowname", notes.window))

    shown = box.cw("windows", expect=0).stdout
    listed = json.loads(box.cw("windows", "--json", expect=0).stdout)

    assert "notes" in shown and "[bold]" in shown and "\x1b" not in shown
    assert "200x200 at 100" in shown and "have been idle for" in shown
    assert [(window["id"], window["focused"]) for window in listed["windows"]] == [(notes.window, True)]
    assert listed["idle_seconds"] >= 0


async def test_a_broken_idle_tool_counts_as_a_person_and_a_missing_one_is_named(box, desk):
    notes = desk.open_notes()
    (box.bin / "xprintidle").unlink()
    box.write(box.bin / "xprintidle", "#!/bin/sh\nexit 1\n", executable=True)
    agent = await connected(box, context={"human_idle": 1}, window_match={"title": "notes"})

    delivery = await agent.deliver(WHIP)

    assert (delivery.outcome, notes.keys()) == (Outcome.RETRYABLE, 0)
    assert "cannot be read" in delivery.reason
    assert "cannot be read" in (await desktop_availability()).detail
    await agent.close()
    (box.bin / "xprintidle").unlink()
    assert "apt install xprintidle" in box.cw("windows", env={"PATH": str(box.bin)}, expect=1).stderr
