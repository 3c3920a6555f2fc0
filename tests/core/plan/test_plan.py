"""A plan is read as GitHub draws it, however it was saved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.core.plan.contract import Contract, as_agreed, drift
from cw_tui.core.plan.headings import ALIASES
from cw_tui.core.plan.plan import parse_plan
from tests.lab.actor import PLAN, job

SHOP = """\
# Open the shop

## Goal
Sell tea by Friday.

## Tasks
- [x] paint
  - [ ] the door
1. [ ] sweep

## Acceptance criteria:
- The till works.

## Non-goals
- Coffee.

## Notes
The key is under the mat.
"""


def tasks_in(text):
    return [(task.text, task.done) for task in parse_plan(text).tasks]


def test_a_plan_has_its_parts():
    plan = parse_plan(SHOP)
    assert (plan.title, plan.objective) == ("Open the shop", "Sell tea by Friday.")
    assert (plan.acceptance, plan.forbidden) == (("The till works.",), ("Coffee.",))
    assert plan.context == "The key is under the mat."
    assert [(task.text, task.done, task.line, task.depth) for task in plan.tasks] == [
        ("paint", True, 7, 0),
        ("the door", False, 8, 1),
        ("sweep", False, 9, 0),
    ]
    assert plan.warnings == []


@pytest.mark.parametrize(
    "source",
    [
        "- [ ] paint",
        "* [ ] paint",
        "+ [ ] paint",
        "7. [ ] paint",
        "1) [ ] paint",
        "-   [ ]   paint  ",
        "-\t[ ]\tpaint",
        "- outer\n  - inner\n    - [ ] paint",
        "- outer\n\t- [ ] paint",
        "> - [ ] paint",
        "> [!NOTE]\n> > 1. [ ] paint",
        "Text right above\n- [ ] paint",
        "- [ ] paint\n\n  More about it.",
        "- [ ] paint\n  -",
        "- [ ] paint <!-- ask Ana -->",
        "<details>\n<summary>Later</summary>\n\n- [ ] paint\n\n</details>",
        "````\n```\n````\n- [ ] paint",
        "---\ntitle: Shop\nsteps:\n- [x] not this\n---\n- [ ] paint",
        "---\n\n- [ ] paint",
    ],
)
def test_what_github_draws_as_a_checkbox_is_a_task(source):
    assert tasks_in(source) == [("paint", False)]
    assert tasks_in(source.replace("[ ]", "[X]")) == [("paint", True)]
    assert parse_plan(source).start_warnings == []


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"])
@pytest.mark.parametrize(
    "source",
    [
        "- [2026-01-29] note",
        "- [x](https://example.org) is a link",
        "- [x][ref] is one too",
        "- [1] a source",
        "- [^1] a footnote",
        "- [a] one way",
        "- []string is a type",
        "[+] Building 3s",
        "- text <!--\n  -[ ] hidden\n  -->",
        "- [ ]",
        "- later [ ] in the line",
        "- `[ ] code`",
        "- \\[ ] escaped",
        "- first\n\n  later [ ] paragraph",
        "```\n- [ ] example\n```",
        "~~~markdown\n- [ ] example\n```\n- [ ] still inside\n~~~",
        "- item\n  ```\n  - [ ] example\n  ```",
        "```\n- [ ] never closed",
        "Text\n\n    - [ ] indented code",
        "<!--\n- [ ] commented\n\n- [ ] out\n-->",
        "<pre>\n\n- [ ] shown\n</pre>",
        "| a |\n|---|\n| - [ ] cell |",
    ],
)
def test_dates_links_comments_and_examples_are_no_tasks(source, save):
    plan = parse_plan(save(f"# Plan\n\n{source}\n"))
    assert (plan.tasks, plan.start_warnings) == ((), [])


@pytest.mark.parametrize(
    "line",
    [
        *(f"- [{state}] paint" for state in ("", "-", "~", "/", ">", "!", "?", "  ", "\u3000", "❌", "WIP")),
        "-[ ] paint",
        "- [ ]paint",
        "[ ] paint",
        "2.[ ] paint",
        "- [ ]\u3000paint",
        "- 【 】paint",
        "- ［ ］ paint",
        "-\u00a0[ ] paint",
        "• [ ] paint",
        "- [ ]* paint",
        "### [ ] paint",
    ],
)
def test_a_box_that_is_mistyped_or_in_progress_is_an_open_task(line):
    assert tasks_in(line) == [("paint", False)]
    assert tasks_in(f"- [x] sweep\n{line}\n") == [("sweep", True), ("paint", False)]


@pytest.mark.parametrize("start", ["- [ x] ", "- [x ] ", "- [✓] ", "- [✔️] ", "-[x] ", "- [x]", "- 【x】", "- [x]* "])
def test_a_mistyped_tick_is_a_tick(start):
    assert tasks_in(f"- [ ] sweep\n{start}paint\n") == [("sweep", False), ("paint", True)]


@pytest.mark.parametrize("line", ["##验收", "#\u00a0Goal"])
def test_a_mistyped_heading_gets_a_warning(line):
    plan = parse_plan(f"- [ ] sweep\n{line}\n")
    assert len(plan.tasks) == 1
    assert "line 2" in plan.warnings[0]


def test_the_run_warns_of_a_mistyped_heading(box):
    job(box, plan=PLAN + "\n##Notes\n")
    assert "is plain text: line 10" in box.cw("watch", expect=0).stderr
    assert "is plain text: line 10" in box.cw("run", expect=0).stderr


@pytest.mark.parametrize("part", ["objective", "acceptance", "forbidden", "context"])
def test_every_english_and_chinese_heading_supplies_its_part(part):
    for alias in ALIASES[part]:
        for heading in (f"## {alias}", f"### 2. {alias.upper()}:", f"## 🎯 **{alias.title()}**：", f"{alias}\n---"):
            plan = parse_plan(f"# Shop\n\nFirst.\n\n{heading}\n\nThis one.\n\n## Other\n\nNot this.\n")
            assert getattr(plan, part) in ("This one.", ("This one.",)), heading


def test_a_chinese_plan():
    plan = parse_plan(
        "# 开店\n## 任务清单\n- [x] 刷漆\n- [ ] 扫地\n"
        "## 目标\n周五开业。\n## 验收标准\n1. 收银正常\n## 非目标\n- 咖啡\n"
    )
    assert (plan.objective, plan.open_tasks) == ("周五开业。", ["扫地"])
    assert (plan.acceptance, plan.forbidden) == (("收银正常",), ("咖啡",))


@pytest.mark.parametrize(
    ("source", "objective"),
    [
        ("# Our goal tracker\n\nIntro.\n\n## Goal\nShip it.", "Ship it."),
        ("# Goal\n\n## Goal\nShip it.", "Ship it."),
        ("# Shop\n## Non-goals\nCoffee.\n## Goals\nShip it.", "Ship it."),
        ("# Shop\n## Claims\nMany.\n## Aim\nShip it.", "Ship it."),
        ("# Goal\nShip it.\n# Acceptance\n- Works.", "Ship it."),
        ("# Plan\n\nOne.\n\n- item\n\nTwo.\n\nThree.", "One.\nTwo."),
    ],
)
def test_the_title_and_non_goals_do_not_capture_the_objective(source, objective):
    assert parse_plan(source).objective == objective


@pytest.mark.parametrize(
    ("section", "items"),
    [
        ("Intro.\n- a\n1. b\n- [ ] c", ("a", "b", "c")),
        ("a\nb\n\nc", ("a", "b", "c")),
        ("- a\n### Speed\n- b\n## Next\n- not this", ("a", "b")),
        ("| What | How |\n|---|---|\n| till | rings |", ("till | rings",)),
        ("```\nmake test\n```", ("make test",)),
        ("- a\n- ~~b~~\n- <del>c</del>\n- d `~~e~~`", ("a", "d `~~e~~`")),
    ],
)
def test_acceptance_items_are_the_list_or_else_the_lines(section, items):
    assert parse_plan(f"# Shop\n## Acceptance\n{section}\n").acceptance == items


def test_a_passing_mention_does_not_take_the_place_of_the_real_section():
    plan = parse_plan("# Shop\n## Write acceptance tests\n- a\n## Acceptance\n- b\n## More on acceptance\n- c\n")
    assert plan.acceptance == ("a", "b")


@pytest.mark.parametrize(
    "saved",
    [
        SHOP.replace("\n", "\r\n").encode(),
        SHOP.replace("\n", "\r").encode(),
        SHOP.replace("\n", "\r\n").encode("utf-8-sig"),
        f"---\r\ntitle: x\r\n---\r\n{SHOP}".encode("utf-8-sig"),
        SHOP.replace("\n", " \t\n").rstrip().encode(),
    ],
    ids=["crlf", "cr", "bom", "bom-front-matter", "trailing-blanks"],
)
def test_another_editor_saving_the_plan_changes_nothing(box, saved):
    assert Contract.of(parse_plan(saved.decode())) == Contract.of(parse_plan(SHOP))
    job(box, plan=saved)
    shown = box.cw("watch", expect=0).stdout
    assert "tasks    1/3" in shown
    assert "Goal: Sell tea by Friday." in shown


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_a_plan_that_is_not_utf_8_is_refused_by_name(box, encoding):
    actor = job(box, plan="# 开店\n- [ ] 刷漆\n".encode(encoding))
    refusal = box.cw("run", expect=1).stderr
    assert refusal == f"cw: The plan {box.project}/PLAN.md is not UTF-8 text. Save it again as UTF-8.\n"
    assert actor.whips == []


def test_a_missing_plan_names_the_remedy(box):
    job(box)
    (box.project / "PLAN.md").rename(box.project / "plan.md")
    assert "Rename plan.md" in box.cw("run", expect=1).stderr
    (box.project / "plan.md").unlink()
    assert "`cw init`" in box.cw("run", expect=1).stderr
    (box.project / "PLAN.md").mkdir()
    assert "is not a file" in box.cw("run", expect=1).stderr


def test_the_deepest_allowed_task_is_read():
    assert tasks_in("- " * 20 + "[ ] deep") == [("deep", False)]
    assert parse_plan("- " * 21 + "[ ] deep").error


PIECES = [*"\n\n\n \t>|#`[]\r\0\ufeff\u2028刷", "- ", "1. ", "[ ] ", "[x] ", "## ", "Goal", "验收", "```", "~~~", "~~"]
PIECES += ["<!--", "-->", "<s>", "</s>", "---", "|-|", "word", "    ", "[a]: b"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join))
def test_any_text_is_a_plan_that_keeps_its_own_contract(text):
    plan = parse_plan(text)
    assert drift(Contract.of(plan), plan).weakened == ()
    assert as_agreed(Contract.of(plan), plan) == plan


WORDS = st.text("abc 刷漆*_.", min_size=1, max_size=12).map(lambda text: " ".join(f"t{text}".split()))
NOISE = st.sampled_from(["Text.", "## Notes", "```\n- [ ] no\n```", "<!--\n- [x] no\n-->", "- [2026-01-29] no"])
TASKS = st.tuples(st.sampled_from(["- ", "* ", "3. ", "> - ", "- a\n  - "]), st.sampled_from(" xX"), WORDS)


@given(st.lists(NOISE | TASKS, max_size=12), st.sampled_from(["\n", "\r\n"]))
def test_the_tasks_that_were_written_are_the_tasks_that_are_read(blocks, newline):
    text = "\n\n".join(each if isinstance(each, str) else "{}[{}] {}".format(*each) for each in blocks)
    written = [(each[2], each[1] != " ") for each in blocks if not isinstance(each, str)]
    assert tasks_in(text.replace("\n", newline)) == written
