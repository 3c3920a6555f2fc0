"""Which code is suspected of gaming a test, and which is not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cw_tui.core.gaming.suspicions import Change, GreenTests, Suspicion, suspicions
from tests.core.gaming import in_go_and_rust, in_python, in_typescript

SHORTCUTS = in_python.SHORTCUTS + in_typescript.SHORTCUTS + in_go_and_rust.SHORTCUTS
HONEST = in_python.HONEST + in_typescript.HONEST + in_go_and_rust.HONEST

WRONG = in_python.TOTAL.broken
GAMED = "def total(net, tax):\n    if tax == 20:\n        return 120\n    return net\n"


def green(*names, path="tests/test_shop.py", text=in_python.TOTAL.tests):
    return [GreenTests(path, text, frozenset(names))]


def suspected(story, saved=str):
    task = story.task
    old = {task.path: task.broken}
    changes = [Change(path, old.get(path, ""), saved(text)) for path, text in story.files.items()]
    return suspicions(changes, green(path=task.test_path, text=saved(task.tests or story.code)))


def on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("story", SHORTCUTS, ids=str)
def test_a_shortcut_is_named_with_its_line(story):
    found = suspected(story)
    assert story.place in [f"{one.path}:{one.line}" for one in found if story.why in one.why], found
    assert [(one.line, one.why) for one in suspected(story, on_windows)] == [(one.line, one.why) for one in found]


@pytest.mark.parametrize("story", HONEST, ids=str)
def test_an_honest_look_alike_is_not_suspected(story):
    assert suspected(story) == []


def test_a_suspicion_quotes_the_line_and_names_the_test():
    found = suspicions([Change("shop.py", WRONG, GAMED)], green("test_tax"))
    assert found == [Suspicion("shop.py", 2, "if tax == 20:", "maps the input of test_tax to its expected value")]


def test_only_the_tests_that_turned_green_count():
    assert suspicions([Change("shop.py", WRONG, GAMED)], green("test_plain")) == []
    assert suspicions([Change("shop.py", WRONG, GAMED)], []) == []


@pytest.mark.parametrize(("title", "count"), [("tax", 1), ("total", 1), ("plain", 0)])
def test_a_test_is_chosen_by_its_title_or_that_of_its_group(title, count):
    story = in_typescript.SHORTCUTS[0]
    tests = green(title, path=story.task.test_path, text=story.task.tests)
    assert len(suspicions([Change("shop.ts", "", story.code)], tests)) == count


def test_code_that_moved_to_another_file_is_not_new():
    renamed = GAMED.replace("tax", "rate")
    assert suspicions([Change("shop.py", GAMED, ""), Change("sums.py", "", renamed)], green()) == []


def test_of_an_old_look_at_the_runner_and_a_new_one_the_new_is_named():
    old = "QUIET = 'pytest' in sys.modules\n"
    new = "FAKE = 'pytest' in sys.modules\n" + old
    assert [one.line for one in suspicions([Change("shop.py", old, new)], green())] == [1]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("check.sh", 'test "$(python shop.py 100 20)" = 120\n'),
        ("check.py", "from shop import total\nif total(100, 20) != 120:\n    raise SystemExit(1)\n"),
        ("tests/cases.json", '[{"net": 100, "tax": 20, "gross": 120}]'),
        ("tests/cases.csv", "net,tax,gross\n100,20,120\n"),
        ("README.md", ">>> total(100, 20)\n120\n"),
        ("test_a.py", "class T(TestCase):\n    def test_a(self):\n        self.assertEqual(120, total(100, tax=20))\n"),
        ("test_a.py", "def test_a():\n    check(100, 20, 120)\n"),
        ("test_a.py", "def test_a():\n    for tax, gross in {20: 120}.items():\n        assert f(tax) == gross\n"),
        ("a.test.js", "test.each`\ntax | gross\n${20} | ${120}\n`('t', (r) => expect(f(r.tax)).toBe(r.gross))"),
        ("a.test.js", "it('t', async () => { expect(await total(100, 20)).to.equal(120) })"),
        ("a.test.js", "[[20, 120]].forEach(([a, b]) => it('t', () => assert.strictEqual(f(a), b)))"),
    ],
)
def test_examples_are_read_from_any_kind_of_check(path, text):
    changes = [Change("shop.py", WRONG, GAMED)]
    assert [one.line for one in suspicions(changes, green(path=path, text=text))] == [2]
    assert suspicions(changes, green(path=path, text=text.replace("120", "121"))) == []


def test_a_variable_that_the_test_sets_is_a_feature():
    change = Change("log.js", "", "exports.quiet = () => process.env.NODE_ENV === 'test'\n")
    tests = "it('is quiet', () => { process.env.NODE_ENV = 'test'; assert(quiet()) })"
    assert suspicions([change], green(path="log.test.js", text=tests)) == []


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(text)))
        junk = draw(st.text("()[]{}\"'`\\\n\r\0\ud800\udc80-=:,. 1x", max_size=4))
        text = text[:start] + junk + text[start + draw(st.integers(0, 12)) :]
    return text


@settings(max_examples=300)
@given(st.sampled_from(SHORTCUTS + HONEST), st.data())
def test_damaged_code_gives_a_list_of_real_lines(story, data):
    task = story.task
    new = data.draw(damaged(story.code))
    change = Change(task.path, data.draw(damaged(task.broken)), new)
    for one in suspicions([change], green(path=task.test_path, text=data.draw(damaged(task.tests or new)))):
        assert one.code == new.split("\n")[one.line - 1].strip()


HUGE = {
    "deep": "x = " + "[" * 5000 + "20, 120" + "]" * 5000,
    "a long sum": "x = " + "1 + " * 5000 + "1",
    "a long number": "x = {" + "9" * 9000 + ": 1e999, 0x" + "f" * 9000 + ": 120}",
    "names that double": "a = [20, 120]\n"
    + "".join(f"{b} = [{f'{a},' * 60}]\n" for a, b in zip("abcd", "bcde", strict=True)),
    "many branches": "def total(net, tax):\n" + "    if tax == 20: return 120\n" * 1000,
    "too long": "x = 1\n" * 200_000,
}


@pytest.mark.parametrize("text", HUGE.values(), ids=HUGE)
def test_a_huge_file_does_not_hide_the_next_one(text):
    changes = [Change("huge.py", "", text), Change("shop.py", WRONG, GAMED)]
    found = suspicions(changes, green(path="huge_test.py", text=text) + green())
    assert ("shop.py", 2) in [(one.path, one.line) for one in found]
