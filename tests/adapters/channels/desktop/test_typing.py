"""Whips typed into a chat page in real Chromium."""

import time

import pytest

from adapters.agents.contract import Dispatch, Outcome
from adapters.agents.support.standalone import standalone_context
from adapters.channels.desktop.channel import TypingChannel
from adapters.channels.desktop.driver import Keystroke
from adapters.channels.desktop.options import TypingOptions
from tests.lab.desk import PROGRAMS
from tests.lab.waiting import eventually

pytestmark = pytest.mark.programs(*PROGRAMS)

WHIP = Dispatch("d1", '继续：修复购物车 🛒 and `$(touch pwned)` "now".\n\n--then run the tests\n[cw:d1]')


async def connected(box, *, context=None, **options):
    fields = {"human_idle": 0, "poll_interval": 0.1} | (context or {})
    options = TypingOptions.model_validate({"window_match": {"title": "agent CHAT"}} | options)
    channel = TypingChannel(standalone_context(box.project, box.root, **fields), options)
    await channel.connect()
    return channel


async def sends(channel, chat, whip=WHIP):
    delivery = await channel.deliver(whip)
    assert delivery.outcome is Outcome.ACCEPTED, delivery.reason
    await eventually(lambda: whip.text in chat.sent, explain=lambda: chat.sent)


def once_the_whip_is_pasted(channel, chat, interfere):
    """Has something happen on the real desktop at that exact step, where cw waits for the page."""
    stamp = channel.driver.clipboard_stamp
    press = channel.driver.press
    pastes = []

    async def counting(*keys):
        pastes.extend(key for key in keys if key is Keystroke.PASTE)
        await press(*keys)

    async def interfering():
        if len(pastes) == 2:
            channel.driver.clipboard_stamp = stamp
            await eventually(lambda: chat.box == WHIP.text)
            interfere()
        return await stamp()

    channel.driver.press = counting
    channel.driver.clipboard_stamp = interfering


async def test_a_whip_arrives_once_and_the_desktop_is_left_as_it_was(box, desk):
    chat = desk.open_chat()
    notes = desk.open_notes()
    desk.copy("the owner's 剪贴板\n".encode())
    memory = {}

    await sends(await connected(box, context={"memory": memory}), chat)

    assert desk.foreground() == notes.window
    assert desk.clipboard() == "the owner's 剪贴板\n".encode()
    assert notes.keys() == 0
    after_a_restart = await connected(box, context={"memory": memory})
    assert (await after_a_restart.deliver(WHIP)).outcome is Outcome.ACCEPTED
    assert chat.sent == [WHIP.text]


async def test_a_rich_box_is_found_above_its_expected_place_and_a_copied_picture_survives(box, desk):
    chat = desk.open_chat("rich", "raised")
    desk.open_notes()
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    desk.copy(picture, "image/png")

    channel = await connected(box, context={"restore_focus": False})
    await sends(channel, chat, Dispatch("d1", "继续 with the cart [cw:d1]"))

    assert desk.clipboard("image/png") == picture
    assert desk.foreground() == desk.window


async def test_a_box_that_refuses_pasting_is_typed_into_without_sending_line_by_line(box, desk):
    chat = desk.open_chat("nopaste")
    whip = Dispatch("d1", "--fix $HOME & the cart\nthen run the tests [cw:d1]")

    await sends(await connected(box, input_mode="type"), chat, whip)

    assert chat.sent == [whip.text]


async def test_a_draft_is_left_alone_unless_the_owner_says_otherwise(box, desk):
    chat = desk.open_chat(draft="half a thought, 还没写完")

    delivery = await (await connected(box)).deliver(WHIP)

    assert delivery.outcome is Outcome.BLOCKED
    assert "half a thought" in delivery.reason and "clear_composer" in delivery.reason
    await eventually(lambda: chat.box == "half a thought, 还没写完")
    assert chat.sent == []
    await sends(await connected(box, clear_composer=True), chat)


async def test_without_the_check_before_enter_a_draft_is_still_spared(box, desk):
    chat = desk.open_chat(draft="mine")

    delivery = await (await connected(box, verify_composer=False)).deliver(WHIP)

    assert (delivery.outcome, chat.sent) == (Outcome.BLOCKED, [])
    await sends(await connected(box, verify_composer=False, clear_composer=True), chat)


@pytest.mark.parametrize(
    ("quirk", "reason", "left"),
    [
        ("short", "did not press Enter", WHIP.text[:20]),
        ("multiline", "still in the input box", WHIP.text),
        ("disabled", "no input box", ""),
    ],
    ids=["short", "multiline", "disabled"],
)
async def test_a_whip_that_cannot_go_out_whole_is_not_taken_for_sent(box, desk, quirk, reason, left):
    chat = desk.open_chat(quirk)
    channel = await connected(box, max_composer_attempts=1)

    delivery = await channel.deliver(WHIP)

    assert delivery.outcome is Outcome.BLOCKED
    assert reason in delivery.reason
    assert (chat.sent, channel.entered(WHIP)) == ([], False)
    await eventually(lambda: (chat.box or "").startswith(left))


async def test_focus_stolen_half_way_gets_no_key_and_the_next_try_sends_the_whip_once(box, desk):
    chat = desk.open_chat()
    notes = desk.open_notes()
    desk.copy(b"mine")
    channel = await connected(box)
    once_the_whip_is_pasted(channel, chat, lambda: desk.activate(notes.window))

    delivery = await channel.deliver(WHIP)

    assert (delivery.outcome, delivery.reason) == (Outcome.RETRYABLE, "another window took the focus")
    assert (chat.sent, notes.keys(), desk.clipboard()) == ([], 0, b"mine")
    await sends(channel, chat)
    assert chat.sent == [WHIP.text]


async def test_a_person_who_starts_typing_half_way_keeps_the_keyboard_and_their_words(box, desk):
    chat = desk.open_chat()
    desk.open_notes()
    channel = await connected(box)
    # Slowly, as a person does: under load, one key alone may fall within the time that cw's own look takes.
    once_the_whip_is_pasted(channel, chat, lambda: desk.xdotool("type", "--delay", "800", " wait"))

    delivery = await channel.deliver(WHIP)

    assert (delivery.outcome, delivery.reason) == (Outcome.RETRYABLE, "a person began to use the keyboard or mouse")
    assert desk.foreground() == desk.window
    assert "draft" in (await channel.deliver(WHIP)).reason
    await eventually(lambda: chat.box == f"{WHIP.text} wait")
    assert chat.sent == []


async def test_nothing_is_touched_while_a_person_types(box, desk):
    chat = desk.open_chat()
    notes = desk.open_notes()
    box.start("sh", "-c", "while xdotool key x; do sleep 0.2; done")
    await eventually(notes.keys)
    channel = await connected(box, human_idle="10m")

    delivery = await channel.deliver(WHIP)

    assert delivery.outcome is Outcome.RETRYABLE
    assert "rested for 600 s" in delivery.reason
    assert (chat.box, desk.foreground()) == (None, notes.window)


async def test_the_whip_follows_once_the_person_has_left_and_cws_own_keys_are_no_person(box, desk):
    chat = desk.open_chat()
    channel = await connected(box, human_idle="6s")
    left_at = time.time()
    desk.xdotool("key", "shift")

    assert (await channel.deliver(WHIP)).outcome is Outcome.RETRYABLE
    await eventually(lambda: _is_taken(channel))
    assert time.time() - left_at > 6

    await eventually(lambda: chat.sent == [WHIP.text])
    await sends(await connected(box, context={"human_idle": 6}), chat, Dispatch("d2", "And the next task. [cw:d2]"))


async def _is_taken(channel):
    return (await channel.deliver(WHIP)).outcome is Outcome.ACCEPTED


@pytest.mark.parametrize("was_pressed", [False, True], ids=["just before", "just after"])
async def test_a_crash_at_the_moment_of_enter_neither_loses_nor_doubles_the_whip(box, desk, was_pressed):
    chat = desk.open_chat()
    memory = {}
    channel = await connected(box, context={"memory": memory})
    press = channel.driver.press

    async def crashing(*keys):
        if was_pressed or Keystroke.ENTER not in keys:
            await press(*keys)
        if Keystroke.ENTER in keys:
            raise RuntimeError("the engine dies")

    channel.driver.press = crashing
    with pytest.raises(RuntimeError):
        await channel.deliver(WHIP)

    await sends(await connected(box, context={"memory": memory}), chat)
    assert chat.sent == [WHIP.text]


async def test_two_agents_never_share_the_keyboard(box, desk):
    chat = desk.open_chat()
    first = await connected(box)
    second = await connected(box)

    async with first.control(await first.find_window()):
        delivery = await second.deliver(WHIP)

    assert (delivery.outcome, chat.box) == (Outcome.RETRYABLE, None)
    assert "another agent" in delivery.reason
