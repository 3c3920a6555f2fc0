"""The page of `cw ui`, used in real Chromium."""

import itertools
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from tests.lab import places
from tests.lab.actor import PLAN, job
from tests.lab.waiting import until
from tests.tui.web.browser import Tab, Ui
from tests.tui.web.contrast import READABLE, faintest_word

pytestmark = pytest.mark.programs("chromium")

PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}
RECORD_SOCKETS = """window.sockets = [];
window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };"""
RECORD_KEYS = "addEventListener('keydown', (event) => (window.lastKey = event), true)"
UI_THAT_KEEPS_NOTHING = """
from cw_tui.cli.main import main
from cw_tui.tui.web import panels
panels.KEEP_SECONDS = 0
main()
"""


def start_run(box, first_turn):
    actor = job(box, [first_turn, "finish sweep"])
    box.cw("run", "--detach", expect=0)
    actor.until_turn(1)
    return actor


def paste(tab, text, key):
    tab.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    tab.press(key)


def until_copied(tab, text):
    until(lambda: tab.page.evaluate("navigator.clipboard.readText()") == text)


def open_picker(tab):
    tab.page.click("#project")
    tab.page.locator("#projects a:focus").wait_for()


def pick(tab, name):
    open_picker(tab)
    tab.page.get_by_role("link", name=name).click()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_owner_types_pastes_and_copies_as_on_any_page_with_nothing_from_the_internet(box, tab):
    actor = start_run(box, "hold; finish paint")
    ui = Ui(box)
    page = tab.page
    page.goto(ui.url)
    tab.until("Timeline")
    assert tab.screen().rstrip().count("\n") > 24, "the panel fills the window"

    tab.press("Control+c", "w")
    for word, key in {"one": "Shift+Enter", "two": "Alt+Enter", "three": "Control+Enter", "four": "Control+j"}.items():
        tab.type(word)
        tab.press(key)
    tab.type("keep these words")
    tab.press("Control+Backspace", "Alt+Backspace", "Control+c")
    paste(tab, "pasted\r\nsq\tlines ", "Control+v")
    tab.until("lines")
    paste(tab, "inserted", "Shift+Insert")
    tab.until("inserted")
    tab.press("Control+Shift+ArrowLeft", "ArrowRight", *["Shift+ArrowLeft"] * 3, "Control+c")
    until_copied(tab, "ted")
    tab.press("Enter")
    until(lambda: box.agent()["queued"] == 1)

    column, row = tab.cell_of("Timeline")
    page.keyboard.down("Shift")
    page.mouse.move(*tab.point_at(column, row))
    page.mouse.down()
    page.mouse.move(*tab.point_at(column + len("Timeline"), row))
    page.mouse.up()
    page.keyboard.up("Shift")
    page.mouse.move(*tab.point_at(column, row + 3))
    tab.press("Control+c")
    until_copied(tab, "Timeline")

    tab.press("e")
    tab.until("Open the shop.", "preview")
    tab.type("Note")
    tab.press("Shift+Enter", "Control+c", "Control+s")
    until(lambda: box.read("PLAN.md") == f"Note\n{PLAN}")

    actor.release()
    box.until_state("done")
    assert "one\ntwo\nthree\nfour\nkeep pasted\nsq\tlines inserted" in actor.whips[1]
    until(lambda: "done" in page.title())
    tab.until("new run")
    tab.press("n")
    tab.until("Stall limit")
    until(lambda: tab.click("test -f paint") or "one a line" in tab.screen())  # the fields move while the form fills
    tab.type("first")
    tab.press("Shift+Enter")
    tab.type("second")
    assert tab.cell_of("second")[1] == tab.cell_of("first")[1] + 1
    tab.press("Control+g")
    tab.type("all in wrong")
    tab.press("Control+Backspace", "Shift+Enter", "Control+c")
    paste(tab, "one\nline", "Control+v")
    tab.until("all in one line")

    tab.press("Escape")
    tab.until("not saved")
    tab.press("Escape")
    tab.until_gone("all in one line")
    page.evaluate(RECORD_KEYS)
    tab.run("window.sent = ''; terminal.onData((data) => (sent += data));")
    for letter in "srogjyxp":
        tab.press(f"Control+{letter}")
        assert page.evaluate("lastKey.defaultPrevented"), f"the browser acts on Ctrl+{letter}"
    assert page.evaluate("sent") == "\x13\x12\x0f\x07\n\x19\x18\x10"
    assert tab.faults == []
    assert {urlsplit(url).netloc for url in tab.requests if not url.startswith("data:")} == {ui.address}


def test_an_unsaved_edit_outlives_a_reload_a_lost_link_another_project_and_a_closed_tab(box, tab):
    places.out_of_rounds(box, "<i>other")
    actor = start_run(box, "hold; finish paint")
    ui = Ui(box)
    page = tab.page
    page.add_init_script(RECORD_SOCKETS)
    page.goto(ui.url)
    tab.until("Timeline")
    title = until(lambda: "running" in page.title() and page.title())
    tab.press("e")
    tab.until("Open the shop.", "preview")
    tab.type("typed")
    tab.until("typed")

    page.reload()
    tab.until("typed", "Open the shop.")
    assert page.title() == title
    paste(tab, " reloaded\n", "Control+v")
    tab.until("typed reloaded")

    page.evaluate("sockets.at(-1).close()")
    page.get_by_text("No connection").wait_for()
    assert page.title().startswith("not connected")
    tab.until_open()
    tab.type("reconnected")
    tab.until("reconnected")
    page.evaluate("() => { new WebSocket(sockets.at(-1).url); }")  # back before the old socket is known to be dead
    page.get_by_text("Use it here").click()
    tab.until_open()

    open_picker(tab)
    tab.press("Escape")
    tab.type(" escaped")
    open_picker(tab)
    tab.press("Enter")
    tab.type(" same")
    tab.until("reconnected escaped same")
    assert len(ui.panels()) == 1

    with page.expect_popup() as opened:
        page.evaluate("() => { open(location.href); }")  # with a copy of sessionStorage, like a duplicated tab
    duplicate = Tab(opened.value)
    duplicate.until_open()
    duplicate.until("Timeline")
    assert "typed" not in duplicate.screen()
    duplicate.press("q")
    duplicate.page.get_by_text("The panel is closed").wait_for()
    duplicate.page.close()

    pick(tab, "<i>other · ▲ max-rounds")
    tab.until("<i>other")
    until(lambda: page.title() == "▲ 1 needs you · <i>other · cw", explain=page.title)
    tab.press("q")
    page.get_by_text("Open it again").click()
    tab.until_open()
    tab.until("<i>other")
    pick(tab, f"{box.project.name} · ● running")
    tab.until("reconnected escaped same")
    assert tab.faults == []

    reopened = Tab(page.context.new_page())
    with page.expect_event("close"):
        page.close(run_before_unload=True)
    reopened.page.goto(ui.url)
    reopened.until("reconnected escaped same")
    reopened.press("Shift+Enter", "Control+s")
    until(lambda: box.read("PLAN.md") == f"typed reloaded\nreconnected escaped same\n{PLAN}")

    panels = ui.panels()
    ui.process.terminate()
    ui.process.wait()
    assert len(panels) == 2 and all(map(has_ended, panels))
    assert "Traceback" not in ui.process.output()
    actor.release()
    box.until_state("done")


def test_a_panel_ends_when_its_time_is_up_or_the_server_is_killed(box, tab):
    ui = Ui(box, process=box.start(sys.executable, "-uc", UI_THAT_KEEPS_NOTHING, "ui", "--port", "0", "--no-open"))
    tab.page.goto(ui.url)
    tab.until_open()
    tab.page.goto("about:blank")
    until(lambda: not ui.panels())

    tab.page.goto(ui.url)
    tab.until_open()
    (panel,) = ui.panels()
    ui.process.kill()
    until(lambda: has_ended(panel))
    tab.page.get_by_text("No connection").wait_for()


def test_on_a_phone_a_swipe_scrolls_a_tap_clicks_and_every_theme_can_be_read(box, start_chromium):
    chromium = start_chromium("--force-device-scale-factor=2")  # emulation alone gives a canvas too few pixels
    tab = Tab(chromium.new_page(**PHONE))
    actor = start_run(box, "seq -f 'line %g.' 300; hold; echo '<!-- CW:BLOCKED Which colour? -->'")
    tab.page.goto(Ui(box).url)
    tab.until("Timeline")
    touch = tab.page.context.new_cdp_session(tab.page)

    def swipe(from_row, to_row):
        step = 1 if to_row > from_row else -1
        kinds = itertools.chain(["touchStart"], itertools.repeat("touchMove"))
        for kind, row in zip(kinds, range(from_row, to_row + step, 3 * step), strict=False):
            x, y = tab.point_at(20, row)
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    tab.tap("Output")
    _, row = tab.cell_of("line 280.")
    swipe(row, row + 12)
    until(lambda: tab.cell_of("line 280.")[1] == row + 12, explain=tab.screen)
    swipe(row + 12, row + 6)
    until(lambda: tab.cell_of("line 280.")[1] == row + 6, explain=tab.screen)

    assert "needs you" not in tab.page.title()
    tab.page.evaluate("() => { window.requestAnimationFrame = () => 0; }")  # as in a hidden tab
    actor.release()
    until(lambda: tab.page.title().startswith("▲ 1 needs you"), explain=tab.page.title)

    tab.page.reload()
    tab.until("needs you")
    tab.tap("Timeline")
    tab.until_gone("line 280.")
    for background in ("#000000", "#14171c", "#fbfbf8"):
        word = until(lambda background=background: faintest_word(tab, background))
        assert word.contrast >= READABLE, (background, word)
        tab.press("t")

    tab.tap("q quit")
    tab.page.get_by_text("The panel is closed").wait_for()
