"""Reading a plan as GitHub draws it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import count, takewhile

from markdown_it.token import Token

from cw_tui.core.markdown import TooComplex, blocks_of
from cw_tui.core.secrets import Mask, masked
from cw_tui.core.units import listed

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
PLACEHOLDER = "Replace this line with the first task"

_PART_OF = {alias: part for part, aliases in ALIASES.items() for alias in aliases}
# The longest first, so that "Non-goals" is no goal.
_ALIAS = re.compile(
    "|".join(
        rf"(?<![a-z])({alias})s?(?![a-z])" if alias.isascii() else f"({alias})"
        for alias in sorted(_PART_OF, key=len, reverse=True)
    )
)
_CHECKBOX = re.compile(r"\[([ xX])\][ \t\n]+(?=[^ \t\n])")
_LOOKALIKE = re.compile(
    r"(?:[-*+•·－–]|\d{1,9}[.)、])?\s?[\[［【](?:\s{0,3}|\s?[xX✓✔√]\s?)[\]］】](?![(\[:])\s*\S"
    r"|#{1,6}[\u00a0\u3000]|#{2,6}\w"
)
# A code span is matched first, so that what it quotes is kept. No opener is read past the next, which keeps it linear.
_UNSAID = re.compile(
    r"(``.+?``|`[^`]+`)|<!--(?:(?!<!--).)*?-->|~~.+?~~|<(s|del|strike)>(?:(?!<\2>).)*?</\2>", re.DOTALL | re.IGNORECASE
)


@dataclass(frozen=True)
class Task:
    text: str
    done: bool
    line: int
    depth: int


@dataclass(frozen=True)
class Plan:
    title: str = ""
    goals: tuple[str, ...] = ()
    """The objective's paragraphs."""
    acceptance: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    context: str = ""
    tasks: tuple[Task, ...] = ()
    statements: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Everything that the objective, acceptance and forbidden parts still say, in whatever form."""
    lookalikes: tuple[int, ...] = ()
    """The lines that were probably meant as tasks or headings, and that GitHub draws as text."""
    fault: str = ""
    """Why the plan was not read, and the remedy. It follows the words "The plan"."""

    def masked(self, mask: Mask) -> Plan:
        """For showing and sending. A contract is taken from the plan as it is."""
        texts = (self.title, *self.goals, *self.acceptance, *self.forbidden, self.context)
        whole = "\n".join((*texts, *(task.text for task in self.tasks)))
        if mask(whole) == whole:  # one pass, in place of one for each of thousands of tasks
            return self
        return replace(
            self,
            title=mask(self.title),
            goals=masked(self.goals, mask),
            acceptance=masked(self.acceptance, mask),
            forbidden=masked(self.forbidden, mask),
            context=mask(self.context),
            tasks=tuple(replace(task, text=mask(task.text)) for task in self.tasks),
            statements={},
        )

    @property
    def objective(self) -> str:
        return "\n".join(self.goals)

    @property
    def open_tasks(self) -> list[str]:
        return [task.text for task in self.tasks if not task.done]

    @property
    def ticked(self) -> int:
        return sum(task.done for task in self.tasks)

    @property
    def slips(self) -> list[str]:
        """The warnings about what the plan says and cw will not hold the agent to."""
        lines = listed([f"line {line}" for line in self.lookalikes], 5, ", ")
        slip = (
            f"The plan has what looks like a task or a heading and is plain text: {lines}. "
            'Write "- [ ] task" and "## Heading", with ordinary spaces.'
        )
        if self.fault:
            return [f"The plan {self.fault}"]
        template = "The plan still has the template's tasks, and the agent would be told to do them. Write your own."
        return [slip] * bool(lines) + [template] * (PLACEHOLDER in self.open_tasks)

    @property
    def warnings(self) -> list[str]:
        if not self.tasks and not self.acceptance:
            empty = 'The plan has no tasks and no acceptance criteria. Add "- [ ] task" lines, or cw cannot judge it.'
            return self.slips or [empty]
        missing = {
            'The plan has no objective. Add a "## Goal" section.': not self.goals,
            'The plan has no tasks, so only the verify commands show progress. Add "- [ ] task" lines.': not self.tasks,
            'The plan has no acceptance criteria. Add an "## Acceptance" list.': not self.acceptance,
        }
        return self.slips + [warning for warning, applies in missing.items() if applies]


@dataclass(frozen=True)
class _Block:
    """A paragraph, a table's row or a piece of code, with the parts whose sections it stands in."""

    source: str
    parts: frozenset[str]
    is_item: bool = False
    is_prose: bool = False
    task: Task | None = None
    lookalikes: tuple[int, ...] = ()

    @cached_property
    def text(self) -> str:
        return self.task.text if self.task else _said(self.source)

    @property
    def lines(self) -> list[str]:
        return [" ".join(line.split()) for line in _without_unsaid(self.source).splitlines() if line.strip()]


@lru_cache(maxsize=8)
def parse_plan(text: str) -> Plan:
    try:
        tokens = blocks_of(text.removeprefix("\ufeff"))
    except TooComplex as error:
        return Plan(fault=str(error))
    title = next((i for i, token in enumerate(tokens) if token.tag == "h1" and token.level == 0), None)
    blocks = list(_blocks(tokens, title))
    within: defaultdict[str, list[_Block]] = defaultdict(list)
    for block in blocks:
        for part in block.parts:
            within[part].append(block)
    prose = [block for block in blocks if block.is_prose and block.text]
    goals = [block for block in within["objective"] if block.text and not block.task]
    statements = {part: _statements(within[part]) for part in ("acceptance", "forbidden")}
    return Plan(
        title="" if title is None else _said(tokens[title + 1].content),
        goals=tuple(block.text for block in goals or [block for block in prose if not block.parts][:2]),
        acceptance=_items(within["acceptance"]),
        forbidden=_items(within["forbidden"]),
        context="\n".join(block.text for block in within["context"]),
        tasks=tuple(block.task for block in blocks if block.task),
        statements=statements
        | {"objective": _statements(goals + [block for block in prose if "forbidden" not in block.parts])},
        lookalikes=tuple(line for block in blocks for line in block.lookalikes),
    )


def literally(text: str) -> str:
    """The text with what would be commented out or struck through put into code spans."""
    return _UNSAID.sub(lambda found: found[1] or f"`{found[0].replace('`', '')}`", text)


def _blocks(tokens: list[Token], title: int | None) -> Iterator[_Block]:
    open_sections: dict[str, int] = {}  # the part, and its heading's level
    supplied: set[str] = set()
    depth = 0
    for index, token in enumerate(tokens):
        depth += {"list_item_open": 1, "list_item_close": -1}.get(token.type, 0)
        if token.type == "heading_open" and token.level == 0:
            level = int(token.tag[1])
            open_sections = {part: opened for part, opened in open_sections.items() if opened < level}
            parts, is_exact = _parts_named(tokens[index + 1].content)
            if index != title:
                # "Step 3: acceptance tests" must not take the place of a later "Acceptance".
                open_sections = dict.fromkeys(parts if is_exact else parts - supplied, level) | open_sections
                supplied |= parts
            elif is_exact:  # a plan whose headings are all level 1; this section ends at any heading
                open_sections = dict.fromkeys(parts - {"tasks"}, 6)
        elif token.type in ("fence", "code_block"):
            yield _Block(token.content, frozenset(open_sections) - {"objective"})
        elif token.type == "tr_open" and tokens[index - 1].type != "thead_open":
            row = takewhile(lambda each: each.type != "tr_close", map(tokens.__getitem__, count(index)))
            yield _Block(" | ".join(cell.content for cell in row if cell.type == "inline"), frozenset(open_sections))
        elif token.type == "paragraph_open" or (token.type == "heading_open" and token.markup in ("-", "=")):
            # An empty bullet under a task turns its text into a heading, and it is still a task.
            source, is_item = tokens[index + 1].content, index > 0 and tokens[index - 1].type == "list_item_open"
            line, task = token.map[0] + 1 if token.map else 0, None
            if is_item and (box := _CHECKBOX.match(source)):
                task = Task(_said(source[box.end() :]), box[1] != " ", line, depth - 1)
            misses = (line + at for at, each in enumerate(source.split("\n")) if _LOOKALIKE.match(each.strip()))
            lookalikes = tuple(miss for miss in misses if not (task and miss == line))
            yield _Block(source, frozenset(open_sections), is_item, token.level == 0, task, lookalikes)


def _parts_named(heading: str) -> tuple[set[str], bool]:
    """And whether the heading is an alias and nothing else."""
    name = re.sub(r"[\W_]+", " ", heading[:200].casefold()).strip()
    parts = {_PART_OF[found[found.lastindex or 0]] for found in _ALIAS.finditer(name)}
    return parts, bool(_ALIAS.fullmatch(name.lstrip("0123456789 ")))


def _items(blocks: list[_Block]) -> tuple[str, ...]:
    items = [block.text for block in blocks if block.is_item and block.text]
    return tuple(items or (line for block in blocks for line in block.lines))


def _statements(blocks: list[_Block]) -> frozenset[str]:
    return frozenset(text for block in blocks for text in (block.text, *(() if block.is_item else block.lines)))


def _without_unsaid(source: str) -> str:
    """What is commented out or struck through is no longer asked for."""
    return _UNSAID.sub(lambda found: found[1] or "", source)


def _said(source: str) -> str:
    return " ".join(_without_unsaid(source).split())
