"""Finding the agent's own declaration in its answer: not one that it echoes, quotes, denies or shows as code.

A doubtful marker does not count. A missed one costs a round, and a false one ends the night's work.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cw_tui.core.markdown import TooComplex, blocks_of

ANSWER_LIMIT = 100_000
_NEARBY = 300
_MOST_MARKERS = 50

_COMMENT = (
    r"<!--\s{0,9}CW\s?:\s?(?P<word>DONE|COMPLETED?|FINISHED|BLOCKED|NOTE)(?![a-z_?]|-\w)"
    r"(?P<reason>.{0,2000}?)-->"
)
_MARKER = re.compile(_COMMENT, re.IGNORECASE | re.DOTALL)
_LOOSE = re.compile(
    rf"{_COMMENT}|^\*{{0,3}}CW[: ]? ?DONE\b|(?<![a-z])CW[: ]? ?DONE[.!。！]?\*{{0,3}}\s*\Z",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_QUOTED = re.compile(
    r"""``[^\n]{1,500}?``|`[^`\n]{1,500}`|"[^"\n]{1,500}"|[“「『‘][^\n]{1,500}?[”」』’]|~~[^\n]{1,500}?~~"""
)
_SHOWN_IN_HTML = re.compile(r"<(pre|code|blockquote|q|s|del)>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？\n]|CW-RECEIPT")


def _words(english: str, chinese: str, *, last: bool = False) -> re.Pattern[str]:
    return re.compile(rf"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})" + r"[\s:：*]*\Z" * last, re.IGNORECASE)


# As the last word before a marker, these make it the thing that is talked about.
_INTRODUCES = _words(
    "says?|said|saying|writes?|wrote|writing|print|reply|output|emit|use|add|put|send|append|include|type|"
    "printing|replying|outputting|emitting|adding|sending|omit(?:ting)?|leav(?:e|ing) (?:out|off)|as|"
    "mentions?|contains?|reads?|withhold(?:ing)?|expects?|with|for|is|the|a|like|of|or|than|e\\.g\\.",
    "输出|回复|写上?|加上|说",
    last=True,
)
_SUPPOSES = _words(
    "if|unless|would|marker|asked|asks|told|instruct\\w*|prompt|example|means|not blocked", "如果|标记|例如|比如|要求"
)
_POSTPONES = _words("when|once|until|before|will|should|later|soon|going to|\\w+['’]ll", "之后|完成后|才|再|稍后")
_DENIES = _words("not|cannot|never|no|yet|unable|without|premature|still|\\w+n['’]t", "不|没|未|无法")
_GOOD_NEWS = _words(
    "(?:no|without) (?:\\w+ )?(?:failures?|errors?|warnings?|regressions?|issues?|problems?|blockers?|left|remains?)",
    "没有(?:遗留|问题|错误|失败)",
)
_TAKES_BACK = _words(
    "(?:not|\\w+n['’]t) (?:yet |actually |really )?(?:done|finished|complete)|"
    "(?:cannot|can['’]t|won['’]t) (?:yet )?(?:say|declare|claim)",
    "[没未]有?完成",
)


@dataclass(frozen=True)
class Declaration:
    kind: Literal["done", "blocked"]
    reason: str = ""


def declaration(answer: str, read: Sequence[str] = (), *, loose: bool = False) -> Declaration | None:
    """The last one. `read` holds what the agent may be echoing: its prompt and the plan.

    `loose` also takes a bare `CW:DONE` at the start of a line or the end of the answer.
    """
    if "cw" not in answer[-ANSWER_LIMIT:].lower():
        return None
    answer = answer.replace("\r\n", "\n")
    sources = [source.replace("\r\n", "\n").strip() for source in read if re.search(r"(?i)cw\W{0,3}[bcdf]", source)]
    for source in sources:
        answer = answer.replace(source, "\n")
    sources = [" ".join(source.split()) for source in sources]
    try:
        text = "\n".join(_own_words(answer))
    except TooComplex:
        return None
    quoted = [span.span() for span in _QUOTED.finditer(text)]
    for marker in reversed(list((_LOOSE if loose else _MARKER).finditer(text))[-_MOST_MARKERS:]):
        word, reason = (marker["word"] or "DONE").upper(), " ".join((marker["reason"] or "").split()).lstrip(":： ")
        before, after = text[max(0, marker.start() - _NEARBY) : marker.start()], text[marker.end() :][:_NEARBY]
        is_quoted = any(start < marker.start() and marker.end() <= end for start, end in quoted)
        if word == "NOTE" or is_quoted or _is_mention(before, after) or _is_echo(before, marker[0], sources):
            continue
        if word != "BLOCKED":
            if not _is_denied(before, reason, after):
                return Declaration("done")
        elif reason.strip("<>[]").lower() != "reason":  # the placeholder in cw's own request
            return Declaration("blocked", reason)
    return None


def _own_words(answer: str) -> Iterator[str]:
    """The text outside code blocks and block quotes."""
    if len(answer) > ANSWER_LIMIT:
        cut = answer.find("\n", len(answer) - ANSWER_LIMIT) + 1 or len(answer) - ANSWER_LIMIT
        answer = _open_fence(answer[:cut]) + answer[cut:]
    quotes, tokens = 0, blocks_of(f"\n{answer}")  # the newline rules out front matter
    for previous, token in zip([None, *tokens], tokens, strict=False):
        quotes += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        if token.type == "html_block" and previous and previous.type == "list_item_open" and previous.info:
            yield "."  # a numbered step that is yet to be taken
        elif token.type in ("inline", "html_block") and not quotes:
            yield _SHOWN_IN_HTML.sub("", token.content).strip()
        elif token.type in ("fence", "code_block", "blockquote_close"):
            yield "."


def _open_fence(text: str) -> str:
    """The line that opened the fence in which the text ends, if it does."""
    opened = ""
    for line in re.finditer(r"^ {0,3}(`{3,}|~{3,})(.*)", text, re.MULTILINE):
        if not opened:
            opened = line[1]
        elif line[1].startswith(opened) and not line[2].strip():
            opened = ""
    return opened and f"{opened}\n"


def _sentence(before: str, after: str) -> tuple[str, str]:
    """The words before and after a marker. A line that ends in a colon, or in mid-sentence, leads into the next."""
    if before.rstrip().endswith((":", "：")) or _INTRODUCES.search(before):
        before = before.rstrip()
    return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]


def _is_mention(before: str, after: str) -> bool:
    lead, rest = _sentence(before, after)
    is_mid_sentence = re.search(r"\w", lead) and re.match(r"[\s*]*\w", rest)
    is_set_off = before.endswith(("\\", "+")) or after.startswith(tuple("?？`\"'”」』’"))
    is_subject = re.match(r"\s*(?:is|was|goes|comes)\b", rest)
    return bool(
        is_mid_sentence or is_set_off or is_subject or _INTRODUCES.search(lead) or _SUPPOSES.search(f"{lead} {rest}")
    )


def _is_denied(before: str, remark: str, after: str) -> bool:
    lead, rest = _sentence(before, after)
    sentence = _GOOD_NEWS.sub("", f"{lead} {remark} {rest}")
    previous = _SENTENCE_END.split(before.rstrip(".!。！ \n"))[-1]
    return bool(_DENIES.search(sentence) or _POSTPONES.search(sentence) or _TAKES_BACK.search(f"{previous}. {after}"))


def _is_echo(before: str, marker: str, sources: list[str]) -> bool:
    lead = before.rstrip().rpartition("\n")[2]
    spoken = " ".join(f"{lead}{before[len(before.rstrip()) :]}{marker}".split())
    return bool(lead.strip(". ")) and any(spoken in source for source in sources)
