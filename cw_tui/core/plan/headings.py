"""What the words of a heading say about the section below it."""

from __future__ import annotations

import re

ALIASES = {
    "objective": ("objective", "goal", "mission", "aim", "目标", "目的", "任务"),
    "acceptance": (
        *("acceptance", "acceptance criteria", "definition of done", "dod", "done when"),
        *("验收", "验收标准", "完成标准", "完成定义"),
    ),
    "forbidden": (
        *("out of scope", "forbidden", "non goal", "constraint"),
        *("禁止", "不要做", "范围外", "不做什么", "约束", "非目标"),
    ),
    "context": ("context", "background", "notes", "背景", "上下文", "说明"),
    "tasks": ("plan", "steps", "tasks", "todo", "计划", "步骤", "实施", "待办", "任务清单"),
}
STEP_LABEL = (
    r"(?:(?:step|phase|task|stage|milestone|part|步骤|阶段|任务)"
    r"(?:\s?#?\d+(?:\.\d+)*[a-z]?(?![a-z\d])| [a-z](?= ?[-–—:：.)*]|$)|[一二三四五六七八九十]+)"
    r"|第\s?[\d一二三四五六七八九十]+\s?(?:步|阶段))"
)

_PART_OF = {alias: part for part, aliases in ALIASES.items() for alias in aliases}
# The longest first, so that "Non-goals" is not read as a goal.
_ALIAS = re.compile(
    "|".join(
        rf"(?<![a-z])({alias})s?(?![a-z])" if alias.isascii() else f"({alias})"
        for alias in sorted(_PART_OF, key=len, reverse=True)
    )
)
# Not "Constraints": a box there is something to hold, or to build, and the agent ticks it.
_NOT_WANTED = "(?:out of scope|not in scope|forbidden|non ?goals?|禁止|不要做|范围外|不做什么|非目标)"
_OUT_OF_SCOPE = re.compile(rf"{_NOT_WANTED}(?: (?:and |or )?{_NOT_WANTED})*")


def words_of(heading: str) -> str:
    """In lower case, without punctuation."""
    return re.sub(r"[\W_]+", " ", heading[:200].casefold()).strip()


def name_of(heading: str) -> str:
    """Its words, without a leading number."""
    return words_of(heading).lstrip("0123456789 ")


def parts_named_in(heading: str) -> set[str]:
    """Keys of `ALIASES`."""
    aliases = [match[match.lastindex or 0] for match in _ALIAS.finditer(words_of(heading))]
    return {_PART_OF[alias] for alias in aliases}


def is_alias(name: str) -> bool:
    return bool(_ALIAS.fullmatch(name))


def means_out_of_scope(name: str) -> bool:
    return bool(_OUT_OF_SCOPE.fullmatch(name))
