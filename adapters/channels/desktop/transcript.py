"""Finding the conversation, and the last answer, in a window's text."""

from __future__ import annotations

import re

from adapters.agents.contract import Dispatch

_SHORTEST_TRANSCRIPT = 40
_SHORTEST_PROSE = 200
# The end of a whip is recognised by this many of its last letters.
_ENDING_LENGTH = 30
_ANY_TAG = re.compile(r"\[cw: ?\w+\]")


def is_transcript(text: str, whip: Dispatch | None) -> bool:
    """As opposed to what else a copy may catch: an address bar, a label or a short draft."""
    text = text.strip()
    if len(text) < _SHORTEST_TRANSCRIPT:
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    is_address = re.fullmatch(r"\w+://\S*", text) is not None
    is_long_prose = len(text) >= _SHORTEST_PROSE and not is_address
    if len(lines) >= 3 or is_long_prose:
        return True
    return whip is not None and find_whip_end(whip, text) is not None


def find_whip_end(whip: Dispatch, text: str) -> int | None:
    """Where the whip ends in the text. Only letters and digits are compared: Markdown and OCR change the rest."""
    letter_positions = [index for index, character in enumerate(text) if character.isalnum()]
    letter_count = _count_letters_to_whip_end(whip, _letters(text))
    if letter_count is None:
        return None
    end = letter_positions[letter_count - 1] + 1
    closing_punctuation = re.split(r"[^\W_]", whip.text)[-1].rstrip()
    for character in closing_punctuation:
        if text.startswith(character, end):
            end += 1
    return end


def last_answer(text: str, whip: Dispatch | None, pattern: re.Pattern[str] | None, tail: int) -> str:
    whip_end = find_whip_end(whip, text) if whip else None
    if whip_end is not None:
        return text[whip_end:].strip()
    if pattern:
        matches = list(pattern.finditer(text))
        if matches:
            group = 1 if pattern.groups else 0
            return (matches[-1][group] or "").strip()
    # An earlier whip names the markers, which must not pass for the agent's.
    return _ANY_TAG.split(text[-tail:])[-1].strip()


def _count_letters_to_whip_end(whip: Dispatch, letters: str) -> int | None:
    tag = _letters(whip.tag)
    # The first occurrence, since the answer may quote the tag.
    tag_start = letters.find(tag)
    if tag_start < 0:
        return None
    tag_end = tag_start + len(tag)
    after_tag = _letters(whip.text.partition(whip.tag)[2])
    if not after_tag:
        return tag_end
    # The same words may come earlier in the whip, or in the answer: take the match nearest to its expected place.
    ending = re.compile(re.escape(after_tag[-_ENDING_LENGTH:]))
    candidates = [found.end() for found in ending.finditer(letters, tag_end)]
    expected = tag_end + len(after_tag)
    return min(candidates, key=lambda candidate: abs(candidate - expected), default=tag_end)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
