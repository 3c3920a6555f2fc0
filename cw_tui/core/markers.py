"""Finding the agent's own declaration in its answer: not one that it echoes, quotes, denies or shows as code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cw_tui.core.plan import block_parser

ANSWER_LIMIT = 100_000
_NEARBY = 300

_COMMENT = r"<!--\s{0,9}CW\s?:\s?(?P<word>DONE|COMPLETE|FINISHED|BLOCKED)\b(?P<reason>.{0,1000}?)-->"
_MARKER = re.compile(_COMMENT, re.IGNORECASE | re.DOTALL)
_LOOSE = re.compile(
    rf"{_COMMENT}|^\**CW[: ]? ?DONE\b|\bCW[: ]? ?DONE[.!。！]?\**\s*\Z", re.IGNORECASE | re.DOTALL | re.MULTILINE
)
_QUOTED = re.compile(
    r"""``[^\n]{1,500}?``|`[^`\n]{1,500}`|"[^"\n]{1,500}"|[“「『‘][^\n]{1,500}?[”」』’]|'<!--.{1,500}?-->'"""
)
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？\n]")
_MENTION = re.compile(
    r"\b(?:if|when|once|until|unless|before|will|would|should|say|says|said|write|print|reply|output|emit|use|"
    r"marker|asked|asks|told|instruct\w*|prompt|example|means|is what|not blocked)\b|'ll\b|’ll\b|"
    r"如果|之后|完成后|才|再|输出|回复|标记|写",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:not|cannot|never|no|yet|unable|without|premature)\b|n['’]t\b|不|没|未|无法", re.IGNORECASE)


@dataclass(frozen=True)
class Declaration:
    kind: Literal["done", "blocked"]
    reason: str = ""


def declaration(answer: str, read: Sequence[str] = (), *, loose: bool = False) -> Declaration | None:
    """The last one. `read` holds what the agent may be echoing: its prompt and the plan.

    `loose` also takes a bare `CW:DONE` at the start of a line or the end of the answer.
    """
    answer = answer.replace("\r\n", "\n")
    for source in filter(str.strip, read):
        answer = answer.replace(source.strip(), "\n")
    if "cw" not in answer[-ANSWER_LIMIT:].lower():
        return None
    sources = [" ".join(source.split()) for source in read]
    text = "\n".join(_own_words(answer))
    quoted = [span.span() for span in _QUOTED.finditer(text)]
    for marker in reversed(list((_LOOSE if loose else _MARKER).finditer(text))[-50:]):
        if any(start < marker.start() and marker.end() <= end for start, end in quoted):
            continue
        blocked = (marker["word"] or "").upper() == "BLOCKED"
        before, after = text[max(0, marker.start() - _NEARBY) : marker.start()], text[marker.end() :][:_NEARBY]
        sentence = _sentence(before, after)
        if _MENTION.search(sentence) or (not blocked and _DENIAL.search(sentence)):
            continue
        if not _is_echo(before, marker[0], sources):
            return Declaration("blocked", " ".join(marker["reason"].split()).lstrip(": ")) if blocked else _DONE
    return None


_DONE = Declaration("done")


def _own_words(answer: str) -> Iterator[str]:
    """The text outside code blocks and block quotes."""
    if len(answer) > ANSWER_LIMIT:
        cut = answer.find("\n", len(answer) - ANSWER_LIMIT) + 1 or len(answer) - ANSWER_LIMIT
        inside_fence = len(re.findall(r"^ {0,3}```", answer[:cut], re.MULTILINE)) % 2
        answer = "```\n" * inside_fence + answer[cut:]
    quotes = 0
    for token in block_parser().parse(f"\n{answer}"):  # the newline rules out front matter
        quotes += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        if token.type in ("inline", "html_block") and not quotes:
            yield re.sub(r"<(pre|code)>.{0,2000}?</\1>", "", token.content, flags=re.DOTALL).strip()
        elif token.type in ("fence", "code_block", "blockquote_close"):
            yield "."


def _sentence(before: str, after: str) -> str:
    """The words around a marker. A line that ends in a colon introduces the next."""
    if before.rstrip().endswith((":", "：")):
        before = before.rstrip()
    return f"{_SENTENCE_END.split(before)[-1]} {_SENTENCE_END.split(after)[0]}"


def _is_echo(before: str, marker: str, sources: list[str]) -> bool:
    lead = before.rstrip().rpartition("\n")[2]
    spoken = " ".join(f"{lead}{before[len(before.rstrip()) :]}{marker}".split())
    return bool(lead.strip(". ")) and any(spoken in source for source in sources)
