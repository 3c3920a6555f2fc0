"""What needs no screen: the text of a window, bad settings, and the commands built for macOS and Windows."""

import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.agents.contract import Dispatch
from adapters.channels.desktop.composer import holds_whip
from adapters.channels.desktop.driver import Attention, DesktopError, DesktopWindow, Keystroke
from adapters.channels.desktop.macos import MacOs
from adapters.channels.desktop.options import Point
from adapters.channels.desktop.transcript import is_transcript, last_answer
from adapters.channels.desktop.window_input import points_near
from adapters.channels.desktop.windows import Windows
from tests.lab.fixable_project import red_project

WHIP = Dispatch("a1", "[cw:a1] Run **the tests**. When all pass, write `<!-- CW:DONE -->`.")
WINDOW = DesktopWindow("7", "聊天", "agent", 100, 50, 800, 600)
AWKWARD = '"; do shell script "touch x" --\n$(calc) `n \'@ {ENTER} %PATH% 继续 🛒'


@pytest.mark.parametrize(
    "shown",
    [
        WHIP.text,
        "[cw:a1] Run the tests. When all\npass, write <!-- CW:DONE -->.",
        "[cw: a1] Run the tests. When all pass write CW DONE",
    ],
    ids=["as sent", "as Markdown", "by OCR"],
)
def test_the_answer_is_what_follows_the_whip_however_that_is_shown(shown):
    answer = "You said [cw:a1] and: when all pass, write CW:DONE. They do not."

    assert last_answer(f"An old answer.\n{shown}\n{answer}", WHIP, None, 4000) == answer


@given(st.text(), st.text(), st.text())
def test_any_answer_after_any_whip_is_found(before, after, answer):
    whip = Dispatch("f00d42", f"{before} [cw:f00d42] {after}")

    assert last_answer(f"Earlier.\n{whip.text}\n{answer}", whip, None, 10) == answer.strip()


def test_without_the_whip_the_pattern_and_then_the_tail_give_the_answer():
    text = "Bot: one\nMe: why\nBot: two\nfooter"

    assert last_answer(text, WHIP, re.compile(r"Bot: (.*)"), 4000) == "two"
    assert last_answer(text, WHIP, re.compile(r"Robot: .*"), 6) == "footer"
    assert last_answer("If stuck, write <!-- CW:BLOCKED why -->\n[cw:b2]\nOn it.", None, None, 4000) == "On it."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\nb\nc", False),
        ("one line that is longer than forty characters, and no more", False),
        ("https://example.org/" + "x" * 300, False),
        ("word " * 50, True),
        ("the first line\nthe second line\nthe third line", True),
        (WHIP.text, True),
    ],
)
def test_a_transcript_is_told_from_whatever_else_was_copied(text, expected):
    assert is_transcript(text, WHIP) is expected


def test_the_box_may_differ_from_the_whip_only_in_whitespace_and_a_little_at_its_end():
    whip = "Fix the cart,\nthen run all of the tests again."

    assert holds_whip("Fix the\xa0cart,\r\n\r\nthen run all of the tests again.\u200b", whip)
    assert holds_whip(whip[:-6], whip)
    assert not any(holds_whip(box, whip) for box in ("", whip[:20], f"x{whip}", whip * 2, whip.replace("cart", "card")))


def test_no_click_lands_outside_the_window():
    assert points_near(Point(x=5, y=5), WINDOW) == []
    corner = points_near(Point(rel_x=1, rel_y=1), WINDOW)
    assert corner[0] == (899, 649)
    assert all(x < 900 and y < 650 for x, y in corner)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"window_match": {"title": "chat"}}, 1, "DISPLAY is not set"),
        ({}, 1, "cw windows"),
        ({"window_match": {"titel": "chat"}}, 2, 'Did you mean "title"'),
        ({"composer": {"rel_y": 94}}, 2, "composer.rel_y"),
        ({"composer": {"x": 10}}, 2, "both x and y"),
        ({"answer_regex": "("}, 2, "answer_regex"),
        ({"reader_adapter": "human-sim"}, 2, "not an adapter that can read"),
    ],
)
def test_a_run_that_cannot_work_says_why(box, options, code, message):
    red_project(box, {"adapter": "human-sim", "options": options})

    assert message in box.cw("run", "--headless", expect=code).stderr


def test_cw_windows_without_a_display_says_so(box):
    assert "DISPLAY is not set" in box.cw("windows", expect=1).stderr


@pytest.fixture(params=[(MacOs, "osascript"), (Windows, "powershell.exe")], ids=["macos", "windows"])
def system(request, box):
    """A driver, with a recorder in place of its system's interpreter. That prints the file `reply`."""
    kind, program = request.param
    recorder = f"""#!{sys.executable}
import json, sys
call = [sys.argv[1:], sys.stdin.buffer.read().decode("ascii")]
print(json.dumps(call), file=open({str(box.project / "calls")!r}, "a"))
sys.stdout.buffer.write(open({str(box.project / "reply")!r}, "rb").read())
"""
    box.write(box.bin / program, recorder, executable=True)
    box.write("reply", '{"result": null}')
    return kind()


def calls(box):
    return [(argv, json.loads(stdin)) for argv, stdin in map(json.loads, box.read("calls").splitlines())]


async def test_text_reaches_the_script_as_data_and_the_script_knows_every_action(box, system):
    await system.write_clipboard(AWKWARD)
    await system.type(AWKWARD)
    await system.check()
    await system.focus("7")
    await system.click(3, -4)
    await system.press(*Keystroke)
    await system.restore_clipboard(await system.save_clipboard())
    await system.capture(WINDOW, Path("it's $HOME.png"))
    await system.clipboard_stamp()
    assert (await system.read_clipboard(), await system.accessible_text(WINDOW)) == ("", "")

    made = calls(box)
    assert [request["text"] for _, request in made[:2]] == [AWKWARD, AWKWARD]
    assert {tuple(argv) for argv, _ in made} == {tuple(system.command()[1:])}
    script = Path(system.command()[-1]).read_text(encoding="ascii")
    assert all(re.search(rf"^ +'?{request['action']}\b", script, re.MULTILINE) for _, request in made)


async def test_paste_is_command_v_on_a_mac_and_control_v_on_windows(box, system):
    await system.press(Keystroke.PASTE, Keystroke.ENTER)

    expected = {
        "macos": [{"letter": "v", "using": ["command down"]}, {"code": 36, "using": []}],
        "windows": [[0x11, 0x56], [0x0D]],
    }
    assert calls(box)[0][1] == {"action": "press", "keys": expected[system.name]}


async def test_the_scripts_replies_are_understood_and_a_refusal_has_a_remedy(box, system):
    box.write("reply", "\ufeff" + json.dumps({"result": [vars(WINDOW)]}, ensure_ascii=False) + "\r\n")
    assert await system.windows() == [WINDOW]
    box.write("reply", '{"result": {"foreground": "7", "last_input": null}}')
    assert await system.attention() == Attention("7", None)

    box.write("reply", "not allowed")
    with pytest.raises(DesktopError, match=rf"not allowed.*{system.remedy}"):
        await system.check()
