"""Tasks that ask for failing tests, and the tasks that must be done with them to end green."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cw_tui.core.backlog.formats.entry import Entry
from cw_tui.core.plan.blocks import Block

_TESTS = r"(?:\b(?:tests?|specs?|cases)\b|测试|測試|テスト)"
_NAMES_TESTS = re.compile(_TESTS)
_FAILING_TESTS = rf"(?:failing|red) (?:[\w-]+ ){{0,3}}{_TESTS}"
_ASKS = re.compile(
    rf"\b(?:write|add|create|commit) (?:(?:an?|the|one|two|new|some|initial|minimal) )*{_FAILING_TESTS}"
    rf"|(?:^\W*|: |\bstart with (?:an? )?){_FAILING_TESTS}(?! (?!for |of |that |first\b)\w)"
    rf"|(?:^\W*|[:(,] ?|[-–—] )(?:\w+ )?(?<!run )tests?[- ]first(?![\w-]| [a-z])|{_TESTS} \(?(?:tdd|red)\b"
    r"|\(tdd(?:[ -]+(?:red|first))?[):]|\(red[):]|^\W*(?:red|tdd):|\bred phase"
    r"|\b(?:write|written) (?:(?:the|these|them|all|unit|tests?) )*"
    r"(?:first\b(?!-| (?!for |and |to |in )\w)|before (?:\w+ )?(?:impl|production|code))"
    r"|先写.{0,6}测试|先寫.{0,6}測試|失败的测试|失敗するテスト|[测測][试試]先行"
)
# "Test that a bad login must fail" describes the product, so what fails must be the tests, or fail only for now.
_FAILS = r"(?:(?:must|should|will|to|initially) )*fails?"
_WILL_FAIL = re.compile(
    rf"(?:{_TESTS}|\bthey|\b(?:confirm|ensure|verify|see|watch|sure) it) {_FAILS}(?=$|[.,;:)]| [-–—(]| before)"
    rf"|{_TESTS} (?:that|which) {_FAILS}(?=$|[.,;:)])"
    r"|(?:\(|[-–—,;:] )(?:must|expected to) fail(?=$|[.,;)])|\(should fail\)"
    r"|\bfail(?:s|ing)? (?:first\b(?![ -]\w)|initially|at first|for now|on (?:the )?unfixed"
    r"|(?:before|until) (?:\w+ )?(?:impl|fix|t\d))",
    re.MULTILINE,
)
_MAKES_THEM_PASS = re.compile(
    r"^\W*(?:fix|repair|investigate|debug|resolve|remove|delete|skip|implement|make|refactor)\b"
    r"|\b(?:then|and) (?:implement|fix|make)\b|\bmakes? (?:[\w-]+ ){1,4}(?:pass|green)\b|\bafter (?:the )?tests\b"
    r"|\b(?:if|when|no|any) (?:[\w-]+ ){0,2}(?:tests? fails?|failing)"
)
_ENDS_GREEN = re.compile(r"\b(?:tests?|they|it) (?:now |all |must |should )*pass|\bimplement\b|\bfix\b(?! the test)")
_IMPLEMENTATION = re.compile(r"(?:core )?implementation\b")
_DESCRIPTION_READ = 2000


def headings_among(blocks: Sequence[Block]) -> set[Block]:
    """Those that ask for failing tests: by their words, by a note below them, or as spec-kit lays out a story."""
    headings = [block for block in blocks if block.kind == "heading"]
    about_tests = {heading for heading in headings if _is_about_tests(_plain(heading.text))}
    asking = {heading for heading in about_tests if is_tests_first_heading(heading.text)}
    for block in blocks:
        is_note = block.kind == "paragraph" and not block.box
        if is_note and block.parent in about_tests and _asks(_plain(block.text)):
            asking.add(block.parent)
    for heading, following in pairwise(headings):
        if heading.name.startswith("tests for ") and _IMPLEMENTATION.match(following.name):
            asking.add(heading)
    return asking


def is_tests_first_heading(heading: str) -> bool:
    words = _plain(heading)
    return _is_about_tests(words) and _asks(words.lstrip("0123456789. "))


def groups_among(entries: Sequence[Entry], order: Sequence[int]) -> Iterator[list[int]]:
    """Each holds open tasks, in the order in which they go out."""
    leaves = [index for index in order if not entries[index].parts]
    tasks = [entries[index] for index in leaves]
    position = 0
    while position < len(tasks):
        if tasks[position].status != "open" or not _asks_for_failing_tests(tasks[position]):
            position += 1
            continue
        code = _code_after_tests(tasks, position)
        if any(tasks[place].status == "open" for place in code):
            yield [index for index in leaves[position : code.stop] if entries[index].status == "open"]
        position = code.stop


def _code_after_tests(tasks: Sequence[Entry], first_test: int) -> range:
    """The first task that is not about tests. If it is in another section than the tests, all of that section."""
    test_sections: set[int] = set()
    start = first_test
    while start < len(tasks):
        if _asks_for_failing_tests(tasks[start]):
            test_sections.update(tasks[start].sections)
        elif not _is_about_tests(_plain(tasks[start].title)):
            break
        start += 1
    if start == len(tasks):
        return range(start, start)
    section = next((line for line in tasks[start].sections if line not in test_sections), None)
    end = start + 1
    while end < len(tasks) and section in tasks[end].sections:
        end += 1
    return range(start, end)


def _asks_for_failing_tests(task: Entry) -> bool:
    title = _plain(task.title)
    if _MAKES_THEM_PASS.search(title):
        return False
    if task.is_in_tests_first_section:
        return True
    if not _NAMES_TESTS.search(title):
        return False
    description = _plain(task.text[:_DESCRIPTION_READ])
    return _asks(title) or (_asks(description) and not _ENDS_GREEN.search(description))


def _is_about_tests(words: str) -> bool:
    return bool(_NAMES_TESTS.search(words)) and not _MAKES_THEM_PASS.search(words)


def _asks(words: str) -> bool:
    return bool(_ASKS.search(words) or _WILL_FAIL.search(words))


def _plain(text: str) -> str:
    """A path such as tests/cart.py says nothing about the kind of task."""
    words = re.sub(r"`[^`]*`", "code", text.casefold().replace("*", ""))
    return re.sub(r"(?<!\S)\S*\w[/.]\w\S*", "file", words)
