"""The agent's input box (its composer): finding it, keeping a draft safe, and reading it back before Enter."""

from __future__ import annotations

import re
import secrets
from collections.abc import MutableMapping
from typing import Any

from adapters.agents.contract import Dispatch
from adapters.channels.desktop.driver import Keystroke
from adapters.channels.desktop.options import TypingOptions
from adapters.channels.desktop.window_input import LONG_WAIT, SHORT_WAIT, WindowInput, points_near, poll
from adapters.channels.screen import without_whitespace
from adapters.text import one_line, plain

# Keys of the agent's memory.
INSERTED_TEXT = "desktop.left"
"""The text that cw may have left in the box."""
ENTERING = "desktop.entering"
"""The dispatch that cw is about to press Enter for."""
ENTERED = "desktop.entered"
"""The dispatch that cw has pressed Enter for."""

_PROBE_WORD = re.compile(r"cwprobe[0-9]{6}")


class ComposerBlocked(Exception):
    """A person must look at the input box. The message says why."""


def holds_whip(box_content: str, whip: str) -> bool:
    """The two may differ in whitespace, and a little at the end."""
    shorter, longer = sorted((without_whitespace(box_content), without_whitespace(whip)), key=len)
    if not shorter or not longer.startswith(shorter):
        return False
    allowance = max(8, len(without_whitespace(whip)) * 0.05)
    return len(longer) - len(shorter) <= allowance


class Composer:
    def __init__(self, window_input: WindowInput, options: TypingOptions, memory: MutableMapping[str, Any]) -> None:
        self._input = window_input
        self._options = options
        self._memory = memory
        self._timeout = LONG_WAIT if options.verify_composer else SHORT_WAIT

    async def send(self, dispatch: Dispatch) -> None:
        text = plain(dispatch.text)
        content = await self._focus_box()
        # After a crash at the very moment of Enter, only the box can tell whether the whip has left it.
        was_sent = self._memory.get(ENTERING) == dispatch.id and not holds_whip(content, text)
        if not was_sent:
            await self._fill(content, text)
            await self._submit(dispatch, text)
        self._memory.update({ENTERED: dispatch.id, INSERTED_TEXT: None})

    async def _fill(self, content: str, text: str) -> None:
        if self._is_draft(content) and not self._options.clear_composer:
            raise ComposerBlocked(
                f'The input box holds a draft ("{one_line(content, 40)}"), which cw left alone. '
                "Send or delete it, or set clear_composer = true."
            )
        self._memory.update({ENTERING: None, INSERTED_TEXT: text})
        await self._input.press(Keystroke.SELECT_ALL)
        await self._insert(text)
        if self._options.verify_composer and not holds_whip(await self._input.copy_all(), text):
            raise ComposerBlocked(
                "The input box does not hold the whip as it was put in, so cw did not press Enter. Check it."
            )

    async def _submit(self, dispatch: Dispatch, text: str) -> None:
        await self._input.press(Keystroke.ENTER, just_before=lambda: self._memory.update({ENTERING: dispatch.id}))
        self._memory[ENTERED] = dispatch.id
        if self._options.verify_composer and await self._still_holds(text):
            self._memory[ENTERED] = None
            raise ComposerBlocked("The whip is still in the input box after Enter. Set the agent to send on Enter.")

    def _is_draft(self, content: str) -> bool:
        """What an abandoned attempt has left is not a draft: a probe word, or the beginning of a whip."""
        own_text = without_whitespace(self._memory.get(INSERTED_TEXT) or "")
        found_text = without_whitespace(_PROBE_WORD.sub("", content))
        return not own_text.startswith(found_text)

    async def _focus_box(self) -> str:
        """Returns what the box holds."""
        if self._options.click_composer:
            content = await self._click_until_box_found()
        else:
            content = await self._read_focused_box()
        if content is None:
            raise ComposerBlocked(
                "cw found no input box in the window. Set composer = { rel_x = 0.5, rel_y = 0.94 } to where it is, "
                "or verify_composer = false if it cannot be copied from."
            )
        return content

    async def _click_until_box_found(self) -> str | None:
        points = points_near(self._options.composer, self._input.window)
        for x, y in points[: self._options.max_composer_attempts]:
            await self._input.click(x, y)
            content = await self._read_focused_box()
            if content is not None:
                return content
        return None

    async def _read_focused_box(self) -> str | None:
        """None unless what has the focus takes text.

        Copying alone cannot tell a draft from the page around it, so a probe word is inserted and removed again.
        """
        # A box that cannot be copied from would keep the probe word unseen.
        if not self._options.verify_composer and not await self._input.copy_all(SHORT_WAIT):
            return ""
        word = f"cwprobe{secrets.randbelow(10**6):06}"
        await self._input.press(Keystroke.SELECT_ALL, Keystroke.RIGHT)
        has_reacted = await self._insert(word)
        copied = await self._input.copy_all(self._timeout if has_reacted else 0)
        if word not in copied:
            return None
        await self._remove(word)
        return copied.replace(word, "")

    async def _insert(self, text: str) -> bool:
        """False if the window is known not to have reacted."""
        if self._options.input_mode == "paste":
            return await self._input.paste(text, self._timeout)
        await self._input.type(text)
        return True

    async def _remove(self, inserted: str) -> None:
        if self._options.input_mode == "paste":
            await self._input.press(Keystroke.UNDO)
        else:
            backspaces = [Keystroke.BACKSPACE] * len(inserted)
            await self._input.press(*backspaces)

    async def _still_holds(self, text: str) -> bool:
        """A program may keep the text until its server has answered."""
        content = await poll(
            read=lambda: self._input.copy_all(SHORT_WAIT),
            is_wanted=lambda content: not holds_whip(content, text),
            timeout=LONG_WAIT,
        )
        return holds_whip(content, text)
