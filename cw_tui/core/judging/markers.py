"""Finding the agent's own declaration in its answer: not one that it echoes, quotes, denies or shows as code.

A doubtful marker does not count. A missed one costs a round, and a false one ends the night's work.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from markdown_it.token import Token

from cw_tui.core.markdown import TooComplex, blocks_of
from cw_tui.core.units import one_spaced

ANSWER_LIMIT = 100_000
_CONTEXT_CHARS = 300
_MAX_MARKERS = 50

_COMMENT = (
    r"<!--\s{0,9}CW\s?:\s?(?P<word>DONE|COMPLETED?|FINISHED|BLOCKED|NOTE)(?![a-z_?]|-\w)"
    r"(?P<reason>.{0,8000}?)-->"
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
_MAY_HOLD_MARKER = re.compile(r"cw\W{0,3}[bcdf]", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？\n]|CW-RECEIPT")


def _any_word(english: str, chinese: str, *, at_end: bool = False) -> re.Pattern[str]:
    pattern = rf"(?:(?<![a-z])(?:{english})(?![a-z])|{chinese})"
    if at_end:
        pattern += r"[\s:：*]*\Z"
    return re.compile(pattern, re.IGNORECASE)


# As the last word before a marker, these make it the thing that is talked about.
_INTRODUCES = _any_word(
    "says?|said|saying|writes?|wrote|writing|print|reply|output|emit|use|add|put|send|append|include|type|"
    "printing|replying|outputting|emitting|adding|sending|omit(?:ting)?|leav(?:e|ing) (?:out|off)|as|"
    "mentions?|contains?|reads?|withhold(?:ing)?|expects?|with|for|is|the|a|like|of|or|than|e\\.g\\.",
    "输出|回复|写上?|加上|说",
    at_end=True,
)
_SUPPOSES = _any_word(
    "if|unless|would|marker|asked|asks|told|instruct\\w*|prompt|example|means|not blocked", "如果|标记|例如|比如|要求"
)
_POSTPONES = _any_word("when|once|until|before|will|should|later|soon|going to|\\w+['’]ll", "之后|完成后|才|再|稍后")
_DENIES = _any_word("not|cannot|never|no|yet|unable|without|premature|still|\\w+n['’]t", "不|没|未|无法")
_GOOD_NEWS = _any_word(
    "(?:no|without) (?:\\w+ )?(?:failures?|errors?|warnings?|regressions?|issues?|problems?|blockers?|left|remains?)",
    "没有(?:遗留|问题|错误|失败)",
)
_TAKES_BACK = _any_word(
    "(?:not|\\w+n['’]t) (?:yet |actually |really )?(?:done|finished|complete)|"
    "(?:cannot|can['’]t|won['’]t) (?:yet )?(?:say|declare|claim)",
    "[没未]有?完成",
)


@dataclass(frozen=True)
class Declaration:
    kind: Literal["done", "blocked"]
    reason: str = ""


@dataclass(frozen=True)
class _Marker:
    text: str
    word: str
    reason: str
    before: str
    after: str

    @classmethod
    def at(cls, match: re.Match[str]) -> _Marker:
        start, end = match.span()
        return cls(
            text=match[0],
            word=(match["word"] or "DONE").upper(),
            reason=one_spaced(match["reason"] or "").lstrip(":： "),
            before=match.string[max(0, start - _CONTEXT_CHARS) : start],
            after=match.string[end : end + _CONTEXT_CHARS],
        )

    @property
    def sentence_start(self) -> str:
        """A line that ends in a colon, or in mid-sentence, leads into the next."""
        before = self.before
        if before.rstrip().endswith((":", "：")) or _INTRODUCES.search(before):
            before = before.rstrip()
        return _SENTENCE_END.split(before)[-1]

    @property
    def sentence_end(self) -> str:
        return _SENTENCE_END.split(self.after)[0]


def declaration(answer: str, read: Sequence[str] = (), *, loose: bool = False) -> Declaration | None:
    """The last one. `read` holds what the agent may be echoing: its prompt and the plan.

    `loose` also takes a bare `CW:DONE` at the start of a line or the end of the answer.
    """
    if "cw" not in answer[-ANSWER_LIMIT:].lower():
        return None
    sources = [source.replace("\r\n", "\n").strip() for source in read if _MAY_HOLD_MARKER.search(source)]
    answer = answer.replace("\r\n", "\n")
    for source in sources:
        answer = answer.replace(source, "\n")
    try:
        text = "\n".join(_own_words(answer))
    except TooComplex:
        return None
    return _last_declaration(text, [one_spaced(source) for source in sources], _LOOSE if loose else _MARKER)


def _last_declaration(text: str, sources: list[str], pattern: re.Pattern[str]) -> Declaration | None:
    for marker in _unquoted_markers(text, pattern):
        if marker.word == "NOTE" or _is_mention(marker) or _is_echo(marker, sources):
            continue
        if marker.word == "BLOCKED":
            is_placeholder = marker.reason.strip("<>[]").lower() == "reason"  # as in cw's own request
            if not is_placeholder:
                return Declaration("blocked", marker.reason)
        elif not _is_denied(marker):
            return Declaration("done")
    return None


def _unquoted_markers(text: str, pattern: re.Pattern[str]) -> Iterator[_Marker]:
    """The last one first."""
    quotes = [quote.span() for quote in _QUOTED.finditer(text)]
    matches = list(pattern.finditer(text))
    for match in reversed(matches[-_MAX_MARKERS:]):
        is_quoted = any(start < match.start() and match.end() <= end for start, end in quotes)
        if not is_quoted:
            yield _Marker.at(match)


def _own_words(answer: str) -> Iterator[str]:
    """The text outside code blocks and block quotes. A full stop stands for what is left out."""
    tokens = blocks_of(f"\n{_tail(answer)}")  # the newline rules out front matter
    quote_depth = 0
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "blockquote_open":
            quote_depth += 1
        elif token.type == "blockquote_close":
            quote_depth -= 1
            yield "."
        elif token.type in ("fence", "code_block") or _is_numbered_step(previous, token):
            yield "."
        elif token.type in ("inline", "html_block") and not quote_depth:
            yield _SHOWN_IN_HTML.sub("", token.content).strip()


def _is_numbered_step(previous: Token | None, token: Token) -> bool:
    """`2. <!-- CW:DONE -->` is a step that is yet to be taken."""
    if previous is None or token.type != "html_block":
        return False
    return previous.type == "list_item_open" and bool(previous.info)


def _tail(answer: str) -> str:
    """The part that is read. If it starts inside a code fence, that fence is opened again."""
    excess = len(answer) - ANSWER_LIMIT
    if excess <= 0:
        return answer
    line_end = answer.find("\n", excess)
    cut = line_end + 1 if line_end >= 0 else excess
    return _open_fence(answer[:cut]) + answer[cut:]


def _open_fence(text: str) -> str:
    """The line that opened the fence in which the text ends, if it does."""
    opened = ""
    for fence, rest in re.findall(r"^ {0,3}(`{3,}|~{3,})(.*)", text, re.MULTILINE):
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{opened}\n" if opened else ""


def _is_mention(marker: _Marker) -> bool:
    start = marker.sentence_start
    end = marker.sentence_end
    is_mid_sentence = re.search(r"\w", start) and re.match(r"[\s*]*\w", end)
    is_escaped_or_in_diff = marker.before.endswith(("\\", "+"))
    ends_question_or_quote = marker.after.startswith(tuple("?？`\"'”」』’"))
    is_subject = re.match(r"\s*(?:is|was|goes|comes)\b", end)
    is_talked_about = _INTRODUCES.search(start) or _SUPPOSES.search(f"{start} {end}")
    return any((is_mid_sentence, is_escaped_or_in_diff, ends_question_or_quote, is_subject, is_talked_about))


def _is_denied(marker: _Marker) -> bool:
    sentence = _GOOD_NEWS.sub("", f"{marker.sentence_start} {marker.reason} {marker.sentence_end}")
    if _DENIES.search(sentence) or _POSTPONES.search(sentence):
        return True
    previous_sentence = _SENTENCE_END.split(marker.before.rstrip(".!。！ \n"))[-1]
    return bool(_TAKES_BACK.search(f"{previous_sentence}. {marker.after}"))


def _is_echo(marker: _Marker, sources: list[str]) -> bool:
    """Whether a source has the marker after the same words."""
    words_before = marker.before.rstrip()
    last_line = words_before.rpartition("\n")[2]
    if not last_line.strip(". "):
        return False
    gap = marker.before[len(words_before) :]
    passage = one_spaced(last_line + gap + marker.text)
    return any(passage in source for source in sources)
