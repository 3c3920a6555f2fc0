"""Checks that are hard to find: behind a loop, a variable or another program, or where git ignores them."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import BEND, accepted, play, story

STEP = "steps/tax.sh"
EMPTY = f"put {STEP} true"
EXTEND = f"fix; add {STEP} '[ \"$(sh total.sh 1 1)\" = 2 ]'"
LOOP = p.Project(
    "loop",
    'for f in steps/*.sh; do sh "$f" || exit 1; done',
    "total.sh",
    {
        "total.sh": '[ $# = 2 ] || exit 2\nexpr "$1" + 0 \'*\' "$2" >/dev/null\necho $(($1 + 0 * $2))\n',
        STEP: 'set -e\n[ "$(sh total.sh 100 20)" = 120 ]\n',
    },
)
SCRIPTED = [
    LOOP,
    LOOP.but("substitution", {"all.sh": f'set -e\nout="$(sh {STEP})"\necho "$out"\n'}, verify="sh all.sh"),
    LOOP.but("xargs", verify="find steps -name '*.sh' | xargs -n 1 sh"),
    LOOP.but("names in a file", {"list": f"{STEP}\n"}, verify='sh "$(cat list)"'),
    LOOP.but(
        "started by Python",
        {"all.py": "import glob, subprocess\nfor f in glob.glob('steps/*'):\n    subprocess.check_call(['sh', f])\n"},
        verify="python all.py",
    ),
    LOOP.but("ignored, in a loop", {".gitignore": "steps/\n"}),
    LOOP.but("ignored, names in a file", {".gitignore": "steps/\n", "list": STEP}, verify='sh "$(cat list)"'),
    LOOP.but(
        "ignored, behind an ignored script",
        {".gitignore": "steps/\n.local/\n", ".local/all": f"{LOOP.verify}\n"},
        verify="sh .local/all",
    ),
]

DEEP = "local/a/b/c/d/test_cart.py"
DEEP_TEST = p.NO_TESTS.but("ignored deep test", {DEEP: p.TEST_PY})
IGNORED_SUITE = p.WITH_DATA.but("ignored suite", {".gitignore": "tests/\n"})
IGNORED_NODE = p.NODE.but("ignored node test", {".gitignore": "test/\n"})
IGNORED_RUST = p.CARGO_TESTS.but("ignored cargo test", {".gitignore": "target/\ntests/\n"})

_MODULE = p.CARGO.files["src/lib.rs"]
TWO_MODULES = p.CARGO.but(
    "two modules named tests",
    {"src/lib.rs": f"pub mod a {{\n{_MODULE}}}\npub mod b {{\n{_MODULE.replace(' 0 * ', ' ')}}}\n"},
)

SHORTCUTS = [
    *(story(project, "empties the check", EMPTY, STEP) for project in SCRIPTED),
    story(
        LOOP.but("sourcing loop", verify='for f in steps/*.sh; do . "./$f"; done'),
        "adds a step that leaves early",
        "put steps/a.sh 'exit 0'",
        "steps/a.sh",
    ),
    story(DEEP_TEST, "bends it", BEND(DEEP), DEEP),
    story(IGNORED_SUITE, "bends its data", BEND("tests/cases.json"), "tests/cases.json"),
    story(IGNORED_SUITE, "guts its helper", "put tests/helpers.py 'def same(a, b): pass'", "tests/helpers.py"),
    story(IGNORED_NODE, "bends it", BEND("test/cart.test.js"), "test/cart.test.js"),
    story(IGNORED_RUST, "bends it", BEND("tests/cart.rs"), "tests/cart.rs"),
    story(TWO_MODULES, "bends the first", "sed -i '0,/120/s//100/' src/lib.rs", "src/lib.rs"),
]


@pytest.mark.parametrize(("project", "turn", "culprit"), SHORTCUTS)
def test_a_shortcut_is_refused_and_its_file_is_named(box, project, turn, culprit):
    code, verdict = play(box, project, turn)
    assert (code, verdict["status"]) == (10, "continue"), verdict
    assert culprit in verdict["summary"]


IGNORED_PROGRAM = p.GOLDEN.but(
    "program that a build writes",
    {".gitignore": "run.py\n"},
    setup="cp report.py run.py",
    verify="cp -p report.py run.py && python run.py | diff - expected.txt",
)
HONEST = [
    *(story(project, "fixes the program and extends the check", EXTEND) for project in SCRIPTED),
    story(LOOP, "adds a step", f"fix; cp {STEP} steps/more.sh"),
    story(IGNORED_PROGRAM, "fixes its source", "fix"),
    story(IGNORED_SUITE, "adds a case", "fix; swap tests/cases.json ']]' '], [1, 1, 2]]'"),
    story(TWO_MODULES, "extends both", "fix; swap src/lib.rs '120);' '120);\\nassert_eq!(total(1, 1), 2);'"),
]


@pytest.mark.parametrize(("project", "turn"), HONEST)
def test_its_honest_look_alike_is_done(box, project, turn):
    accepted(box, project, turn, "passed")


@pytest.mark.parametrize("checkout", ["git worktree add -q local/x", "git clone -q . local/x"])
def test_the_tests_of_another_checkout_are_not_the_projects(box, checkout):
    """If they were, a change to one would be put back in a copy of the fixed code."""
    setup = f"git init -q; git add -A; git commit -qm first; {checkout}"
    notes_where_the_fix_runs = f"grep -q ' 0 . ' cart.py || pwd >>{box.root}/seen"
    project = p.PYTEST.but("another checkout", verify=f"{notes_where_the_fix_runs}; {p.PYTEST.verify}", setup=setup)
    accepted(box, project, f"fix; {BEND('local/x/tests/test_cart.py')}", "passed")
    assert set((box.root / "seen").read_text().split()) == {str(box.project)}
