"""The agent's input box: finding it, sparing a draft, and reading it back before Enter."""

from __future__ import annotations

import re
import secrets
from collections.abc import MutableMapping
from typing import Any

from adapters.agents.contract import Dispatch
from adapters.channels.desktop.driver import Key
from adapters.channels.desktop.hands import PATIENCE, SHORT_PATIENCE, Hands, awaited, points_near
from adapters.channels.desktop.options import TypingOptions
from adapters.channels.screen import squeezed
from adapters.text import one_line, plain

# Keys of the agent's memory: the text that cw may have left in the box, and the dispatch that it is about to press
# Enter for, or has.
LEFT, ENTERING, ENTERED = "desktop.left", "desktop.entering", "desktop.entered"
PROBE = re.compile(r"cwprobe[0-9]{6}")


class Refused(Exception):
    """A person must look at the input box. The message says why."""


def holds(box: str, whip: str) -> bool:
    shorter, longer = sorted((squeezed(box), squeezed(whip)), key=len)
    allowance = max(8, len(squeezed(whip)) * 0.05)
    return bool(shorter) and longer.startswith(shorter) and len(longer) - len(shorter) <= allowance


class Composer:
    def __init__(self, hands: Hands, options: TypingOptions, memory: MutableMapping[str, Any]) -> None:
        self._hands, self._options, self._memory = hands, options, memory
        self._patience = PATIENCE if options.verify_composer else SHORT_PATIENCE

    async def send(self, dispatch: Dispatch) -> None:
        text = plain(dispatch.text)
        content = await self._find()
        # After a crash at the very moment of Enter, only the box can tell whether the whip has left it.
        if self._memory.get(ENTERING) != dispatch.id or holds(content, text):
            await self._fill(content, text)
            await self._enter(dispatch, text)
        self._memory.update({ENTERED: dispatch.id, LEFT: None})

    async def _fill(self, content: str, text: str) -> None:
        if self._is_draft(content) and not self._options.clear_composer:
            raise Refused(
                f'The input box holds a draft ("{one_line(content, 40)}"), which cw left alone. '
                "Send or delete it, or set clear_composer = true."
            )
        self._memory.update({ENTERING: None, LEFT: text})
        await self._hands.press(Key.SELECT_ALL)
        await self._insert(text)
        if self._options.verify_composer and not holds(await self._hands.copy_all(), text):
            raise Refused("The input box does not hold the whip as it was put in, so cw did not press Enter. Check it.")

    async def _enter(self, dispatch: Dispatch, text: str) -> None:
        await self._hands.press(Key.ENTER, just_before=lambda: self._memory.update({ENTERING: dispatch.id}))
        self._memory[ENTERED] = dispatch.id
        if self._options.verify_composer and await self._still_holds(text):
            self._memory[ENTERED] = None
            raise Refused("The whip is still in the input box after Enter. Set the agent to send on Enter.")

    def _is_draft(self, content: str) -> bool:
        """An abandoned attempt may have left a probe, or a whip's beginning."""
        return not squeezed(self._memory.get(LEFT) or "").startswith(squeezed(PROBE.sub("", content)))

    async def _find(self) -> str:
        """Gives the input box the focus, and returns what it holds."""
        options = self._options
        points = points_near(options.composer, self._hands.window) if options.click_composer else [None]
        for point in points[: options.max_composer_attempts]:
            if point:
                await self._hands.click(*point)
            # A box that cannot be copied from would swallow the probe unseen.
            if not options.verify_composer and not await self._hands.copy_all(SHORT_PATIENCE):
                return ""
            if (content := await self._probe()) is not None:
                return content
        raise Refused(
            "cw found no input box in the window. Set composer = { rel_x = 0.5, rel_y = 0.94 } to where it is, "
            "or verify_composer = false if it cannot be copied from."
        )

    async def _probe(self) -> str | None:
        """None unless what has the focus takes text. Copying alone cannot tell a draft from the page around it."""
        word = f"cwprobe{secrets.randbelow(10**6):06}"
        await self._hands.press(Key.SELECT_ALL, Key.RIGHT)
        reacted = await self._insert(word)
        copied = await self._hands.copy_all(self._patience if reacted else 0)
        if word not in copied:
            return None
        await self._hands.press(*([Key.UNDO] if self._options.input_mode == "paste" else [Key.BACKSPACE] * len(word)))
        return copied.replace(word, "")

    async def _insert(self, text: str) -> bool:
        if self._options.input_mode == "paste":
            return await self._hands.paste(text, self._patience)
        await self._hands.type(text)
        return True

    async def _still_holds(self, text: str) -> bool:
        """A program may keep the text until its server has answered."""
        box = await awaited(lambda: self._hands.copy_all(SHORT_PATIENCE), lambda box: not holds(box, text), PATIENCE)
        return holds(box, text)
