"""Which numbered items and headings are the steps of a plan that has no boxes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from cw_tui.core.plan.blocks import Block
from cw_tui.core.plan.headings import STEP_LABEL, is_alias, name_of

_Topic = Literal["steps", "other", "unknown"]

_LABELLED = re.compile(rf"[\W_]{{0,8}}{STEP_LABEL}", re.IGNORECASE)
_NUMBERED = re.compile(r"[\W_]{0,8}(?:\d{1,3}(?:\.\d+)+\s|\d{1,3}[.)、:：\ufe0f]|[一二三四五六七八九十]+、)")
_OTHER_WORD = (
    r"(?:(?:acceptance|criteria|definition of done|dod|done when|verification|validation|testing|test plan"
    r"|test case|how to (?:test|verify)|objective|goal|mission|aim|requirement|constraint|rule|convention|principle"
    r"|guideline|out of scope|forbidden|context|background|note|overview|summary|problem|cause|current state"
    r"|current behaviou?r|how it works|flow|analysis|finding|reproduce|reproduction|risk|mitigation|rollback"
    r"|assumption|question|alternative|option|decision|consideration|trade offs?|edge case|benefit|outcome|reference"
    r"|prerequisite|dependencies|future|follow up|example|usage|contents|design|architecture|pattern)s?)"
)
_OTHER_TOPIC = re.compile(
    rf"^{_OTHER_WORD}(?:$| (?:of|to|and|for|plan|steps|strategy|work|considered)\b)|\b{_OTHER_WORD}$"
    r"|^(?:why|expected|future|risks?)\b|(?:验收|标准|验证|测试计划|目标|目的|约束|禁止|背景|上下文|说明|概述|风险|假设|问题|回滚|参考)$"
)
_FILES = re.compile(r"\bfiles(?: to| changed| modified|$)")
_IMPERATIVE = re.compile(r"(?:add|write|create|implement|build|update|fix|remove|move|refactor|extend|enforce|wire) ")
_STEPS_TOPIC = re.compile(
    r"\b(?:steps|tasks|plan|to ?dos?|implementation|phases|milestones|action items)$"
    r"|^(?:(?:key|proposed|required|code|implementation|recommended) )?(?:changes|approach|details|solution)$"
    r"|^(?:steps|tasks|step by step)\b|(?:计划|步骤|实施|待办|任务|任务清单|方案)$"
)
# A step that ends in "show a ✅" is not marked.
_NOT_A_NOUN = r"(?<!\ba )(?<!\bthe )(?<!\bwith )(?<!\bas )(?<!\bor )(?<!\band )(?<!\bto )(?<!\bshow )(?<!\bgreen )"
_FINISHED = r"(?:done|completed?|finished|已完成)"
_MARK = re.compile(
    rf"^(?P<number>[*_]{{0,2}}(?:(?:{STEP_LABEL}|[\d.]+)[-–—:：.)*_ ]{{1,6}})?)[✅✓✔]\ufe0f? ?"
    rf"|{_NOT_A_NOUN}[✅✓✔]\ufe0f?(?: ?[*_]{{0,2}}{_FINISHED}[*_]{{0,2}})?(?=[*_]{{0,2}}$| [(（–—-])"
    rf"|(?:(?P<bold>[*_]{{0,2}})[(（\[](?:{_FINISHED}|x)[)）\]](?P=bold)|[-–—] [*_]{{0,2}}{_FINISHED}[*_]{{0,2}})$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Steps:
    taken: list[Block]
    spare: list[Block]
    """They would be steps in another plan. A contract may know them from before the agent added a box or a list."""


def steps_among(blocks: list[Block], *, has_acceptance: bool) -> Steps:
    numbered = _numbered_blocks(blocks)
    certain = _outermost([block for block in numbered if _is_certainly_a_step(block)])
    possible = _outermost([block for block in numbered if _topic(block) != "other"])
    taken = _giving_way_to_boxes(certain if certain or has_acceptance else possible, blocks)
    spare = {*certain, *possible} - set(taken)
    return Steps(taken, [block for block in numbered if block in spare and not block.box])


def without_mark(step: str) -> str:
    """Without a sign such as ✅ or "(done)", which agents put on a finished step unasked."""
    first_line, newline, rest = step.partition("\n")
    return _MARK.sub(lambda match: match["number"] or "", first_line.rstrip()) + newline + rest


def _numbered_blocks(blocks: list[Block]) -> list[Block]:
    numbered = [block for block in blocks if _is_numbered(block) and _topic_above(block) != "other"]
    has_numbered_heading = any(block.kind == "heading" for block in numbered)
    if has_numbered_heading:
        return numbered
    return [block for block in numbered if block.kind != "title"]  # "# Phase 2" alone only names the plan


def _is_numbered(block: Block) -> bool:
    is_nested = block.depth > (1 if block.kind == "item" else 0)
    if block.is_out_of_scope or is_nested:
        return False
    if block.is_heading:
        return bool(_LABELLED.match(block.without_box) or _NUMBERED.match(block.without_box))
    return block.kind in ("item", "paragraph") and bool(block.numbered_list or block.is_step_line)


def _is_certainly_a_step(block: Block) -> bool:
    is_labelled_heading = block.is_heading and _LABELLED.match(block.without_box)
    return bool(is_labelled_heading) or _topic_above(block) == "steps"


def _giving_way_to_boxes(steps: list[Block], blocks: list[Block]) -> list[Block]:
    """If the owner wrote boxes, only the lists of steps that have a box remain."""
    lists: defaultdict[int, list[Block]] = defaultdict(list)
    for step in steps:
        lists[step.numbered_list].append(step)
    # Other boxes may all be an agent's marks on the steps.
    has_owners_boxes = _has_box_elsewhere(blocks, set(steps)) or any(map(_is_checklist, lists.values()))
    if not has_owners_boxes:
        return steps
    remaining = []
    for items in lists.values():
        if any(step.box for step in items):
            remaining += items
    return remaining


def _has_box_elsewhere(blocks: list[Block], steps: set[Block]) -> bool:
    return any(block.box and block not in steps and not block.is_out_of_scope for block in blocks)


def _is_checklist(steps: list[Block]) -> bool:
    boxes = [step.box for step in steps if step.box]
    return len(boxes) == len(steps) and any(box.is_empty for box in boxes)


def _topic_above(block: Block) -> _Topic:
    """That of the nearest heading which has one, or else that of the line which leads into its list."""
    lead_in_topic = _topic_named(block.lead_in)
    if lead_in_topic == "other":
        return "other"
    for ancestor in _ancestors(block):
        topic = _topic_given_to(block, ancestor)
        if topic != "unknown":
            return topic
    return lead_in_topic


def _topic_given_to(block: Block, ancestor: Block) -> _Topic:
    if ancestor.kind != "heading":
        # The title speaks only for the list right below it.
        is_list_right_below = ancestor is block.parent and block.kind != "heading"
        return _topic(ancestor) if is_list_right_below else "unknown"
    # Under "Files to change", a list only names files. Headings there would say what to do to each.
    is_list_of_files = block.kind != "heading" and _FILES.search(ancestor.name)
    return "other" if is_list_of_files else _topic(ancestor)


def _topic(block: Block) -> _Topic:
    if not block.is_heading or _LABELLED.match(block.without_box):
        return "unknown"
    topic = _topic_named(name_of(block.source.partition(":")[0]))  # "Solution: a cache"
    is_name_of_the_job = block.kind == "title" and topic == "other" and not is_alias(block.name)
    return "unknown" if is_name_of_the_job else topic


@lru_cache(maxsize=64)
def _topic_named(name: str) -> _Topic:
    if _IMPERATIVE.match(name):
        return "unknown"
    if _OTHER_TOPIC.search(name):
        return "other"
    return "steps" if _STEPS_TOPIC.search(name) else "unknown"


def _outermost(steps: list[Block]) -> list[Block]:
    """What is numbered inside a step is a detail of that step."""
    all_steps = set(steps)
    return [step for step in steps if all_steps.isdisjoint(_ancestors(step))]


def _ancestors(block: Block) -> Iterator[Block]:
    while block.parent:
        block = block.parent
        yield block
