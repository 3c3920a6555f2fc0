"""Finding the conversation, and the last answer, in a window's text."""

from __future__ import annotations

import re

from adapters.agents.contract import Dispatch

LANDMARK_LENGTH = 30


def is_transcript(text: str, whip: Dispatch | None) -> bool:
    """As opposed to what else a copy may catch: an address bar, a label or a short draft."""
    text = text.strip()
    if len(text) < 40:
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    long_prose = len(text) >= 200 and not re.fullmatch(r"\w+://\S*", text)
    return len(lines) >= 3 or long_prose or (whip is not None and end_of(whip, text) is not None)


def end_of(whip: Dispatch, text: str) -> int | None:
    """Where the whip ends in the text. Only letters and digits are compared: Markdown and OCR change the rest."""
    places = [index for index, character in enumerate(text) if character.isalnum()]
    letters = "".join(text[index] for index in places)
    # The first one, since the answer may quote it.
    if (start := letters.find(tag := _letters(whip.tag))) < 0:
        return None
    end = start + len(tag)
    rest = whip.text.partition(whip.tag)[2]
    if landmark := _letters(rest)[-LANDMARK_LENGTH:]:
        # The same words may come earlier in the whip, or in the answer: take the match nearest to its place.
        expected = end + len(_letters(rest))
        ends = [end + found.end() for found in re.finditer(re.escape(landmark), letters[end:])]
        end = min(ends, key=lambda candidate: abs(candidate - expected), default=end)
    place = places[end - 1] + 1
    for sign in re.split(r"[^\W_]", whip.text)[-1].rstrip():
        place += text.startswith(sign, place)
    return place


def last_answer(text: str, whip: Dispatch | None, pattern: re.Pattern[str] | None, tail: int) -> str:
    if whip and (end := end_of(whip, text)) is not None:
        return text[end:].strip()
    if pattern and (matches := list(pattern.finditer(text))):
        return (matches[-1][1 if pattern.groups else 0] or "").strip()
    # An earlier whip names the markers, which must not pass for the agent's.
    return re.split(r"\[cw: ?\w+\]", text[-tail:])[-1].strip()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
