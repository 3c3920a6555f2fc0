"""What a checkbox's words say: its id, its title and what it waits for."""

from __future__ import annotations

import re

from cw_tui.core.backlog.formats.entry import Reference
from cw_tui.core.units import one_spaced

_WRAP_WIDTH = 60

_STANDARD = r"(?i:UTF|UCS|SHA|MD|AES|RSA|CRC|ISO|RFC|PEP|CVE|GPT|BASE|X)-"
_NAMED_ID = rf"(?!{_STANDARD})(?:(?:[A-Z][A-Z\d]{{0,11}}-){{1,3}}|(?i:T|US|task)-?|[A-Z]{{1,5}}(?=0\d))\d{{1,9}}"
_SUBNUMBERS = r"(?:\.\d{1,9})"
_UNIT = r"(?i:[kmgt]i?b|m?s|sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|x|times|percent|%)(?![\w-])"
_LABEL = re.compile(
    r"(?P<bold>\*\*|__)?(?P<bracket>\[)?(?:"
    rf"(?P<named>{_NAMED_ID}{_SUBNUMBERS}*[a-z]?)"
    rf"|(?P<dotted>\d{{1,4}}{_SUBNUMBERS}+[a-z]?)(?! ?{_UNIT})"
    r"|(?P<number>\d{1,4}[a-z]?)(?=[.)、])"
    rf"|(?:#|(?i:task) #?)(?P<worded>\d{{1,9}}{_SUBNUMBERS}*)"
    r")(?(bracket)\])(?=[.):：]?(?:[\s*_]|$)|[、：])[.):：、]?(?P<closed>(?P=bold))?:?(?: [-–—](?= ))? ?"
)
_MARK = re.compile(r"(?P<bold>\*\*|__)?(?:\[(?:P|US-?\d+(?:[,/+] ?US-?\d+)*)\]|\(P\))(?(bold)(?P=bold))(?!\() ?")
_CODE_SPAN = re.compile(r"``.+?``|`[^`]+`")

_ID = rf"#?(?:{_NAMED_ID}|\d{{1,9}}){_SUBNUMBERS}*[a-z]?(?!_?[^\W_]|\.\d)\.?"
_REFERENCE = rf"({_ID})(?: ?(?:[-–]|\.\.|to|through) ?({_ID}))?"
_LIST = rf"(?:(?:tasks? )?{_REFERENCE}(?: ?(?:,(?: and)?|and|[&+/、，])? ?(?:tasks? )?{_REFERENCE})*+|none|nothing)"
_DEPENDS = r"(?:depends?(?: on)?|dependenc(?:y|ies)|deps|blocked by|waits? for|依赖|依賴)"
_AFTER = rf"(?:{_DEPENDS}|after|requires|needs)"
_COLON = r"[*_]{0,2} ?[:：]?[*_]{0,2} ?"
# "(after 3 retries)" names no task, so a list of plain numbers must end its clause.
_NAMED_LIST = rf"(?=(?:tasks? \d|{_NAMED_ID}))"
_WAITS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf" ?[*_]?[(（]{_AFTER}{_COLON}(?P<list>{_LIST})[)）](?:[*_](?![*_]))?",
        rf"(?:^|(?<=[.;] ))[*_]{{0,2}}(?:{_DEPENDS}|after(?=[*_]*:)){_COLON}(?P<list>{_LIST})\.?[*_]{{0,2}}$",
    )
]
_WAITS_IN_PROSE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:[(（]|[,;] ){_AFTER}{_COLON}(?P<list>{_LIST})(?=[)）;]| [-–—] )",
        rf"(?:[(（]{_AFTER}|(?<![a-z])(?<!not )(?<!n't )(?<!no ){_DEPENDS}){_COLON}{_NAMED_LIST}(?P<list>{_LIST})",
        rf"^[*_]{{0,2}}{_DEPENDS}{_COLON}(?P<list>{_LIST})(?= \(| [-–—] )",
    )
]
_ONE_REFERENCE = re.compile(_REFERENCE, re.IGNORECASE)


def first_line(lines: list[str]) -> str:
    """With the lines that only continue it, in a file that is wrapped."""
    taken = lines[:1]
    for line in lines[1:]:
        is_cut_off = len(taken[-1]) >= _WRAP_WIDTH and not taken[-1].endswith((".", ":", "!", "?", "**"))
        is_labelled = re.match(r"[*_]*\w+[*_]*:", line)
        if not is_cut_off or is_labelled or line[0].isupper():
            break
        taken.append(line)
    return " ".join(taken)


def label_and_title(line: str) -> tuple[str, str]:
    line = _without(_MARK, line)
    label = ""
    match = _LABEL.match(line)
    if match:
        label = match["named"] or match["dotted"] or match["number"] or match["worded"]
        open_bold = "" if match["closed"] else match["bold"] or ""
        line = open_bold + line[match.end() :]
    return label, one_spaced(re.sub(r"^\*\*([^*]*)\*\*", r"\1", without_waits(line)))


def written_label(line: str) -> str:
    """With its punctuation and the space after it."""
    match = _LABEL.match(_without(_MARK, line))
    return match[0].rstrip() + " " if match else ""


def without_waits(line: str) -> str:
    for pattern in _WAITS:
        line = _without(pattern, line)
    return line.strip()


def is_parallel(line: str) -> bool:
    return "[P]" in _CODE_SPAN.sub("", line)


def references_in(lines: list[str]) -> tuple[Reference, ...] | None:
    """None if they do not say what the task waits for. "Depends on: none" does say it."""
    lists = []
    for line in lines:
        prose = _CODE_SPAN.sub("``", line)
        for pattern in (*_WAITS, *_WAITS_IN_PROSE):
            lists += [match["list"] for match in pattern.finditer(prose)]
    if not lists:
        return None
    found = _ONE_REFERENCE.findall(", ".join(lists))
    return tuple(dict.fromkeys(Reference(first.rstrip("."), last.rstrip(".")) for first, last in found))


def _without(pattern: re.Pattern[str], line: str) -> str:
    """What a code span quotes stays."""
    quoted = {position for span in _CODE_SPAN.finditer(line) for position in range(*span.span())}
    return pattern.sub(lambda match: match[0] if match.start() in quoted else "", line)
