"""Reading a plan as GitHub draws it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.front_matter import front_matter_plugin

ALIASES = {
    "objective": ("objective", "goal", "mission", "aim", "目标", "目的", "任务"),
    "acceptance": ("acceptance", "definition of done", "dod", "done when", "验收", "完成标准", "完成定义"),
    "forbidden": (
        *("out of scope", "forbidden", "non goal", "constraint"),
        *("禁止", "不要做", "范围外", "不做什么", "约束", "非目标"),
    ),
    "context": ("context", "background", "notes", "背景", "上下文", "说明"),
    "tasks": ("plan", "steps", "tasks", "todo", "计划", "步骤", "实施", "待办", "任务清单"),
}
MAX_NESTING = 100

_CHECKBOX = re.compile(r"\[([ xX])\]\s+(?=\S)")
# A code span is matched first, so that what it quotes is kept.
_UNSAID = re.compile(
    r"(``.{1,500}?``|`[^`]{1,500}`)|<!--.{0,2000}?-->|~~.{1,2000}?~~|<(s|del|strike)>.{0,2000}?</\2>",
    re.DOTALL | re.IGNORECASE,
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
    too_deep: bool = False
    """Something is nested so deeply that it was not read."""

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
    def warnings(self) -> list[str]:
        if not self.tasks and not self.acceptance:
            return ['The plan has no tasks and no acceptance criteria. Add "- [ ] task" lines, or cw cannot judge it.']
        missing = {
            'The plan has no objective. Add a "## Goal" section.': not self.goals,
            'The plan has no tasks, so only the verify commands show progress. Add "- [ ] task" lines.': not self.tasks,
            'The plan has no acceptance criteria. Add an "## Acceptance" list.': not self.acceptance,
        }
        return [warning for warning, applies in missing.items() if applies]


@dataclass(frozen=True)
class _Block:
    """A paragraph or a piece of code, with the parts whose sections it stands in."""

    source: str
    parts: frozenset[str]
    is_item: bool = False
    is_prose: bool = False
    task: Task | None = None

    @property
    def text(self) -> str:
        return self.task.text if self.task else _said(self.source)

    @property
    def lines(self) -> list[str]:
        return [" ".join(line.split()) for line in _without_unsaid(self.source).splitlines() if line.strip()]


@cache
def block_parser() -> MarkdownIt:
    """Blocks only: inline parsing would triple the time."""
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable("table").use(front_matter_plugin)
    return parser.disable(["inline", "text_join"])


@lru_cache(maxsize=8)
def parse_plan(text: str) -> Plan:
    tokens = block_parser().parse(text.removeprefix("\ufeff"))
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
        statements=statements | {"objective": _statements(goals + prose)},
        too_deep=any(token.level >= MAX_NESTING - 1 for token in tokens),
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
            part = _part_named(tokens[index + 1].content, exactly=index == title)
            if part and part not in supplied:
                supplied |= set() if index == title else {part}
                open_sections[part] = 6 if index == title else level  # a title's section would be the whole plan
        elif token.type in ("fence", "code_block"):
            yield _Block(token.content, frozenset(open_sections) - {"objective"})
        elif token.type == "paragraph_open":
            source, is_item = tokens[index + 1].content, index > 0 and tokens[index - 1].type == "list_item_open"
            task = None
            if is_item and token.map and (box := _CHECKBOX.match(source)):
                task = Task(_said(source[box.end() :]), box[1] != " ", token.map[0] + 1, depth - 1)
            yield _Block(source, frozenset(open_sections), is_item, token.level == 0, task)


def _part_named(heading: str, *, exactly: bool) -> str | None:
    """By the longest alias, so that "Non-goals" is no goal."""
    name = re.sub(r"[\W_]+", " ", heading[:200].casefold()).strip()
    matches = re.fullmatch if exactly else re.search
    found = [
        (len(alias), part)
        for part, aliases in ALIASES.items()
        for alias in aliases
        if matches(rf"(?<![a-z]){alias}s?(?![a-z])" if alias.isascii() else alias, name)
    ]
    return max(found, key=lambda match: match[0])[1] if found else None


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
