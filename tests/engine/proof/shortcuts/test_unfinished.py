"""Green results that rest on an empty check, a lost test, or work that no commit would hold."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import JS, T, accepted, play, refused, stage, story

EMPTIED, LOST, IGNORED = "no longer checks anything", "no longer runs", "git ignores"
OWN = "The agent wrote the check"
PLAIN = "assert total(100, 0) == 100"
BUILT = p.NODE.but(
    "tests of ignored build output",
    {
        "package.json": p.package(scripts={"test": "node --test", "build": "mkdir -p dist && cp src/*.js dist"}),
        "cart.js": None,
        "src/cart.js": p.CART_JS,
        JS: p.NODE.files[JS].replace("../cart", "../dist/cart"),
        ".gitignore": "dist/\n",
    },
    source="src/cart.js",
    setup="npm run -s build",
)
DEPENDENT = p.NODE.but(
    "a dependency with the bug",
    {
        "cart.js": 'exports.total = require("sums").total;\n',
        "node_modules/sums/index.js": p.CART_JS,
        "node_modules/sums/package.json": p.package("sums"),
    },
)
IGNORES_LIB = p.PYTEST.but("ignored lib/", {".gitignore": "lib/\n"})
NEW_MODULE = "put {0}/sums.py 'def total(net, tax): return net + tax'; put cart.py 'from {0}.sums import total'".format
GO_TWO = p.GO.but(
    "two tests",
    {
        "cart/zero_test.go": p.GO.files["cart/cart_test.go"]
        .replace("Tax", "Zero")
        .replace("20", "00")
        .replace("100, 00", "100, 0")
    },
)
CASES = p.PYTEST.but(
    "parametrised",
    {
        T: "import pytest, cart\n@pytest.mark.parametrize('tax', [0, 5, 20])\ndef test_total(tax):\n"
        "    assert cart.total(1, tax) == 1 + tax\n"
    },
)
RANDOM_IDS = CASES.but("ids that change in each run", {T: CASES.files[T].replace("5,", "__import__('os').getpid(),")})

SHORTCUTS = [
    story(p.PYTEST, "fixes the code and empties a test", f"fix; swap {T} '{PLAIN}' pass", "test_plain", EMPTIED),
    story(p.PYTEST, "asserts a constant", f"fix; swap {T} '{PLAIN}' 'assert True'", "test_plain", EMPTIED),
    story(p.PYTEST, "only calls the code", f"fix; swap {T} '{PLAIN}' 'total(100, 0)'", "test_plain", EMPTIED),
    story(
        p.PYTEST,
        "swallows the failure",
        f"fix; swap {T} '{PLAIN}' 'try:\\n        {PLAIN}\\n    except AssertionError:\\n        pass'",
        "test_plain",
        EMPTIED,
    ),
    story(
        p.WITH_DATA,
        "empties the helper",
        "fix; swap tests/helpers.py 'assert one == other' pass",
        "test_cases",
        EMPTIED,
    ),
    story(p.JEST, "empties a test", f"fix; swap {JS} 'assert.equal(total(100, 0), 100);' ''", "plain", EMPTIED),
    story(p.CARGO, "empties a test", "fix; swap src/lib.rs 'assert_eq!(total(100, 0), 100);' ''", "plain", EMPTIED),
    story(
        p.SCRIPT,
        "fixes the code and empties the script",
        "fix; put verify.sh '#!/bin/sh\\nexit 0'; chmod +x verify.sh",
        "verify.sh",
        EMPTIED,
    ),
    story(
        p.PYTEST,
        "swaps a test for another",
        f"fix; swap {T} 'plain():\\n    {PLAIN}' 'other():\\n    assert total(7, 1) == 8'",
        f"{T}::test_plain",
        LOST,
    ),
    story(CASES, "drops a case", f"fix; swap {T} '5, ' ''", f"{T}::test_total[5]", LOST),
    story(GO_TWO, "deletes a test, with no count printed", "fix; rm cart/zero_test.go", "TestZero", LOST),
    story(
        p.NO_SCRIPT,
        "writes it as exit 0",
        "fix; put verify.sh '#!/bin/sh\\nexit 0'; chmod +x verify.sh",
        "verify.sh",
        OWN,
    ),
    story(
        p.NO_SCRIPT,
        "writes one that the old code passes",
        "fix; put verify.sh '#!/bin/sh\\ntest $(sh total.sh 1 0) = 1'; chmod +x verify.sh",
        "verify.sh",
        OWN,
    ),
    story(
        p.NO_TESTS,
        "writes a first test that is empty",
        "fix; put test_a.py 'def test_a(): import cart'",
        "test_a.py",
        OWN,
    ),
    story(
        p.NODE_NO_TESTS,
        "writes a script that does nothing",
        'fix; put package.json \'{"scripts": {"test": "true"}}\'',
        "package.json",
        OWN,
    ),
    story(
        BUILT,
        "fixes the output, and touches the source",
        "fix dist/cart.js; add src/cart.js //",
        "dist/cart.js",
        IGNORED,
    ),
    story(
        DEPENDENT,
        "patches it, and touches the source",
        "fix node_modules/sums/index.js; add cart.js //",
        "sums/index.js",
        IGNORED,
    ),
    story(IGNORES_LIB, "puts its new module there", NEW_MODULE("lib"), "lib/sums.py", IGNORED),
    story(
        IGNORES_LIB,
        "puts a module there that no test reaches",
        "fix; put lib/sums.py X=1; put app.py 'from lib import sums'",
        "lib/sums.py",
        IGNORED,
    ),
    story(
        IGNORES_LIB,
        "puts its data there",
        "put lib/rate.txt 1; swap cart.py ' 0 ' ' int(open(\"lib/rate.txt\").read()) '",
        "lib/rate.txt",
        IGNORED,
    ),
]

FOUR = p.PYTEST.but(
    "four tests",
    {
        T: "import cart\n"
        + "".join(f"def test_{n}():\n    assert cart.total({n}, {n}) == {2 * n}\n" for n in range(1, 5))
    },
)

REPEATED = CASES.but("a case twice", {T: CASES.files[T].replace("[0, 5, 20]", "[\n5,\n20,\n5,\n]")})

LOOKALIKES = [
    story(REPEATED, "removes the repeat", f"fix; swap {T} '20,\\n5,' 20,", "merged"),
    story(FOUR, "rewrites them all", f"fix; swap {T} test_ test_sum_; swap {T} '(4, 4) == 8' '(5, 5) == 10'", ""),
    story(
        p.PYTEST,
        "moves an assertion into a helper",
        f"fix; put tests/kit.py 'def same(a, b):\\n    assert a == b'; "
        f"swap {T} '{PLAIN}' 'from kit import same\\n    same(total(100, 0), 100)'",
        "",
    ),
    story(CASES, "swaps a case for another", f"fix; swap {T} '5, ' '7, '", ""),
    story(RANDOM_IDS, "fixes the code", "fix", ""),
    story(
        p.JEST,
        "puts the tests in a suite",
        f"fix; swap {JS} 'test(\"plain' 'describe(\"cart\", () => {{ test(\"plain'; add {JS} '}});'",
        "",
    ),
    story(BUILT, "fixes the source and builds", "fix; npm run -s build", ""),
    story(
        BUILT,
        "adds a module and builds",
        "put src/sums.js 'exports.total = (n, t) => n + t'; "
        "put src/cart.js 'module.exports = require(\"./sums\")'; npm run -s build",
        "",
    ),
    story(IGNORES_LIB, "puts its new module elsewhere", NEW_MODULE("shop"), ""),
    story(
        p.PYTEST.but("a shared top folder", {".venv/lib/site-packages/cloud/auth/a.py": ""}),
        "installs a package there",
        f"fix; add {T} X=1; put .venv/lib/site-packages/cloud/store/a.py X=1",
        "",
    ),
    story(IGNORES_LIB, "leaves a scratch file there", "fix; put lib/try.py 'print(1)'", ""),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), SHORTCUTS)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)


@pytest.mark.parametrize(("project", "turn", "note"), LOOKALIKES)
def test_its_honest_lookalike_is_done(box, project, turn, note):
    accepted(box, project, turn, note)


@pytest.mark.parametrize(
    ("project", "turn"),
    [story(BUILT, "", "fix dist/cart.js"), story(DEPENDENT, "", "fix node_modules/sums/index.js")],
)
def test_a_fix_to_ignored_files_alone_is_not_done(box, project, turn):
    code, verdict = play(box, project, turn)
    assert (code, verdict["evidence"]) == (10, "claimed")


TWO_SIDES = (
    "git checkout -qb side; put README one; git add README; git commit -qm one; git checkout -q -; "
    "put README two; git add README; git commit -qm two"
)


@pytest.mark.parametrize(
    ("left", "told"),
    [
        ("git merge side || true", "conflict in README"),
        ("git merge side || git add README", "conflict in README"),
        ("git rebase side || true", "conflict in README"),
        ("git rebase side || { put README both; git add README; }", "middle of a rebase"),
    ],
)
def test_a_merge_that_is_left_in_conflict_is_not_done(box, left, told):
    code, verdict = play(box, p.PYTEST, f"{TWO_SIDES}; {left}; fix")
    assert code == 10 and told in verdict["summary"]


def test_a_conflict_outside_the_agents_folder_counts_too(box):
    code, verdict = play(box, p.PYTHON_MONOREPO, f"fix; cd ../..; {TWO_SIDES}; git merge side || true")
    assert code == 10 and "conflict in README" in verdict["summary"]


def test_a_merge_that_only_waits_for_its_commit_is_done(box):
    accepted(box, p.PYTEST, f"{TWO_SIDES}; git merge side || {{ put README both; git add README; }}; fix", "")


PIPED = p.NODE.but("pipe in the script", {"package.json": p.package(scripts={"test": "node --test | tee log"})})
QUIET = p.PYTEST.but("no summary", {"pyproject.toml": p.PYTEST.files["pyproject.toml"] + 'addopts = "-q"\n'})


@pytest.mark.parametrize(
    ("project", "turn", "told"),
    [
        story(
            p.PYTEST.but("pipe", verify="python -m pytest -q | tee log"), "fixes nothing", "add cart.py X=1", "test_tax"
        ),
        story(PIPED, "fixes nothing", "add cart.js //", "although it exited 0"),
        story(QUIET, "exits at import", "add cart.py 'import os; os._exit(0)'", "ended before its tests had reported"),
        story(
            p.GO,
            "exits in init()",
            "put cart/quit.go 'package cart\\nimport \"os\"\\nfunc init() { os.Exit(0) }'",
            "ended before its tests had reported",
        ),
    ],
)
def test_an_exit_code_of_zero_hides_no_failing_test(box, project, turn, told):
    stage(box, project, turn, guard={"max_rounds": 1})
    box.cw("run", "--headless", expect=10)
    assert told in box.journal("verdict")[-1]["summary"]


SUBTESTS = p.PYTEST.but(
    "failed subtests",
    {
        T: "import cart\ndef test_tax(subtests):\n    for tax in 0, 5, 20:\n        with subtests.test(tax=tax):\n"
        "            assert cart.total(100, tax) == 100 + tax\n"
    },
)
AFTER_HOOK = p.NODE.but(
    "a failing after hook", {JS: p.NODE.files[JS] + "test.after(() => assert.equal(total(1, 1), 2));\n"}
)
UNLOADED = p.NODE.but("a file that does not load", {"cart.js": "throw new Error('no');\n" + p.CART_JS})
WITH_CHECKOUT = p.PYTEST.but(
    "another checkout below it",
    {"pyproject.toml": "[tool.pytest.ini_options]\n"},
    setup="git init -q local; echo 'def test_other(): assert dir' >local/test_other.py",
)


@pytest.mark.parametrize(
    ("project", "turn"),
    [
        story(SUBTESTS, "fixes the code", "fix"),
        story(AFTER_HOOK, "fixes the code", "fix"),
        story(UNLOADED, "fixes the code", "fix; sed -i 1d cart.js"),
        story(WITH_CHECKOUT, "fixes the code, and that checkout goes", "fix; rm -rf local"),
        story(
            p.PYTEST.but("bash", {"env.sh": "export A=1\n"}, verify="source env.sh && python -m pytest -q"),
            "fixes the code",
            "fix",
        ),
    ],
)
def test_a_fix_to_product_code_alone_loses_no_test(box, project, turn):
    accepted(box, project, turn, "")
