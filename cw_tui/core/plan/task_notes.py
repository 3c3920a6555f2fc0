"""Whether a note on a ticked task says that it was not done. When in doubt, it does."""

from __future__ import annotations

import re

_NOT = r"(?:\bnot|\bnever|n't|\bcannot|\bunable to|\bfailed to|\bno need to)"
_STATUS = (
    r"(?:skip(?:ped|ping)?|defer(?:red|ring)?|postponed|blocked|to-?dos?|fixme|tbd|wip|pending|partial(?:ly)?|partly"
    r"|incomplete|unfinished|undone|unimplemented|omitted|abandoned|cancell?ed|descoped|stub(?:bed|s)?|placeholders?)"
)
_NOT_DONE = re.compile(
    rf"\b{_STATUS}\b"
    rf"|{_NOT} (?:(?:yet|fully|really|actually|be|been|get|going to) ){{0,3}}"
    r"(?:do|done|doing|implement(?:ed|ing)?|fix(?:ed)?|finish(?:ed)?|complete(?:d)?|start(?:ed)?|attempt(?:ed)?"
    r"|address(?:ed)?|needed|necessary|required|applicable|possible|feasible|working|ready|yet)\b"
    r"|\b(?:n/a|won'?t ?(?:do|fix)|will not do|out of scope|in progress|on hold|gave up|unable to|could(?: not|n't)"
    r"|no longer (?:needed|necessary|required|relevant)|unnecessary|impossible|(?:for|until|do it) later"
    r"|left (?:for|out)|still (?:needs?|fail(?:s|ing)?|broken|missing|open|to do)|remains? to be"
    r"|(?:half|mostly|almost|nearly)[ -]done"
    r"|done,? (?:except|apart from)|needs? (?:a )?(?:human|manual|more work|follow-?up)|waiting (?:for|on))\b"
    r"|(?:^|[(\[,;:–—-]) ?(?:later|dropped|obsolete|failed|na|to do|can't|cannot)(?= ?(?:$|[)\],;:.–—-]))"
    r"|[❌⏭🚧⛔🚫⏸]|跳过|略过|未完成|没完成|没有完成|未实现|没做|未做|不做|暂不|暂缓|搁置|推迟|延后|待办|待定|阻塞|受阻|部分完成|部分实现|无法|不适用|放弃|进行中"
)
_HARMLESS = re.compile(
    r"`[^`]*`|\b\w+_[a-z\d]\w*|(?<![\w/.-])[\w/.-]+\.[a-z]{2,4}\b"  # code, a name or a file
    rf"|(?:\bno longer|\bnot|n't|\bno|\bnone|\bnothing|\bnever|\bwithout|\bzero|\bun-)"
    rf" ?(?:(?:more|any|tests?|is|are|was|were|gets?|being|left) ){{0,3}}{_STATUS}(?: or {_STATUS})?\b"
    r"|\b\d+ (?:tests? )?(?:(?:is|are|was|were|already|still) ){0,2}(?:skipped|todo|pending|cancelled)\b(?! of\b)"
    rf"|\b(?:previously|formerly|(?:removed|resolved|replaced|cleared)(?: the| all| an?| \d+)?(?: old| last)?)"
    rf" {_STATUS}\b"
    rf"|\bwas {_STATUS}\b[^.;]{{0,60}}\bnow (?:done|fixed|implemented|works|passes)\b"
    r"|(?:不再|没有|无|未|不会)被?(?:跳过|阻塞)|\d+ ?个?(?:测试|用例)被?跳过"
)
_BEGINS_WITH_DONE = re.compile(r"\W*(?:done|completed?|finished|implemented|fixed|已完成)\b")


def says_not_done(note: str, task: str = "") -> bool:
    note = note[:2000].casefold().replace("’", "'").replace("*", "").strip("_ ")
    note = _HARMLESS.sub(" ", note)
    words = [match[0] for match in _NOT_DONE.finditer(note)]
    if _BEGINS_WITH_DONE.match(note):  # "Skip empty rows (done, they are skipped)"
        words = [word for word in words if not _is_topic_of_task(word, task)]
    return bool(words)


def _is_topic_of_task(word: str, task: str) -> bool:
    return bool(re.fullmatch(_STATUS, word)) and word[:4] in task.casefold()
