"""Following a command: which changed files are restored as checks, and which stay as the product. Nothing is run."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cw_tui.core.checks.discover.baseline_roles import BaselineRoles
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.restore.changes import AgentWork
from cw_tui.core.checks.restore.decision import plan_restore
from cw_tui.core.checks.shell.reader import find_calls
from cw_tui.core.checks.shell.steps import is_linter, prefix_steps
from cw_tui.core.checks.tree import Tree


class Files(Tree):
    def __init__(self, files):
        super().__init__(files)
        self.texts = files

    def matching(self, pattern):
        return [path for path, text in self.texts.items() if re.search(pattern, text, re.MULTILINE)]


def restored(command, files, changed=None, ran=()):
    """By default the agent empties every file."""
    changed = changed or dict.fromkeys(files, "emptied\n")
    changes = {path: "M" if path in files else "A" for path in changed}
    layout = Layout(Files(files), survey([command], Files(files), ran))
    return sorted(plan_restore(AgentWork(BaselineRoles(layout), Files(files | changed), changes), Globs(), ()).edits)


# No name tells the check from the product.
SHOP = {"total.sh": "echo $(($1 + $2))\n", "steps/tax.sh": '[ "$(sh total.sh 100 20)" = 120 ]\n'}
COMMANDS = [
    'for f in steps/*.sh; do sh "$f" || exit 1; done',
    'for f in ./steps/*; do "$f"; done',
    "for n in tax; do sh steps/$n.sh; done",
    'for f in $(find steps -name "*.sh" | sort); do bash "$f"; done',
    'for f in $(ls steps/*.sh); do . "$f"; done',
    'for d in */; do (cd "$d" && sh tax.sh); done',
    'out="$(sh steps/tax.sh)"',
    'out=`sh steps/tax.sh`; [ "$out" = "" ]',
    'out=$(sh steps/tax.sh all 2>&1) || { echo "$out"; exit 1; }',
    "sh steps/tax.sh all | grep -q ok",
    "sh steps/tax.sh | tee log",
    "diff <(sh steps/tax.sh) /dev/null",
    'run() { "$@" || exit 1; }; run sh steps/tax.sh',
    'step() { local name=$1; shift; sh "steps/$name.sh" "$@"; }; step tax',
    "case $MODE in fast) true ;; *) sh steps/tax.sh ;; esac",
    "sh <<'EOF'\nsh steps/tax.sh\nEOF",
    "cat <<EOF\n$(sh steps/tax.sh)\nEOF",
    'bash <<<"sh steps/tax.sh"',
    "sh <steps/tax.sh",
    "cat steps/tax.sh | sh",
    "ls steps/*.sh | xargs -n 1 sh",
    "find steps -type f -print0 | xargs -0 -I{} sh {}",
    r"find steps -name '*.sh' -exec sh {} \;",
    "find steps -type f -exec sh -c 'sh \"$1\"' _ {} +",
    'find steps -type f | while read -r f; do sh "$f"; done',
    'while read -r f; do sh "$f"; done < <(git ls-files "steps/*.sh")',
    'cmd="sh steps/tax.sh"; eval "$cmd"',
    "dir=steps; sh ${dir}/tax.sh",
    'sh "${STEP:-steps/tax.sh}"',
    'all=(steps/tax.sh); for f in "${all[@]}"; do sh "$f"; done',
    'f=steps/tax.sh; if [ -n "$CI" ]; then f=other.sh; fi; sh "$f"',
    "trap 'sh steps/tax.sh' EXIT",
    "run-parts steps",
    '"$SHELL" steps/tax.sh',
    'sh "$ROOT/steps/tax.sh"',
]
UNFOLLOWED = ['sh "$STEP"', "$RUNNER", 'eval "$(cat list)"', "xargs sh <list", "tox", "nox", "just", "ctest", "fi ("]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_check_is_followed_and_the_program_that_it_judges_stays(command):
    assert "steps/tax.sh" in survey([command], Files(SHOP)).scripts
    assert restored(command, SHOP) == ["steps/tax.sh"]


@pytest.mark.parametrize("command", COMMANDS)
def test_so_it_is_inside_a_script_saved_with_crlf_and_a_bom(command):
    script = "\ufeff" + f"{command}\n".replace("\n", "\r\n")
    assert restored("bash go.sh", SHOP | {"go.sh": script}) == ["go.sh", "steps/tax.sh"]


@pytest.mark.parametrize("command", UNFOLLOWED)
def test_where_a_command_cannot_be_followed_every_check_is_restored_and_no_product(command):
    assert restored(command, SHOP) == ["steps/tax.sh"]


def test_a_script_that_nothing_reaches_stays_if_all_could_be_followed():
    assert restored("pytest -q && ruff check .", SHOP) == []


@pytest.mark.parametrize(
    "script",
    [
        'cd "$(dirname "$0")"; sh ./tax.sh',
        'here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd); for f in "$here"/t*.sh; do sh "$f"; done',
        'cd "${0%/*}/.."; sh steps/tax.sh',
        ". steps/lib.sh; run tax",
    ],
)
def test_a_script_finds_its_neighbours(script):
    files = SHOP | {"steps/all.sh": script, "steps/lib.sh": 'run() { sh "steps/$1.sh"; }'}
    found = survey(["sh steps/all.sh"], Files(files))
    assert "steps/tax.sh" in found.scripts and not found.unfollowed


TOOL = '#!/bin/sh\n[ -f "$1" ] || exit 2\nif grep -q x "$1"; then sed s/x/y/ "$1"; fi\n'
CLI = "import subprocess, sys\nif len(sys.argv) != 2:\n    sys.exit(2)\nsubprocess.run(['git', 'log'])\n"


@pytest.mark.parametrize(
    ("script", "product", "text"),
    [
        ('same() { test "$1" = "$2"; }; same "$(sh validate.sh a)" b', "validate.sh", TOOL),
        ("./scripts/tool in.txt >out.txt; cmp out.txt want.txt", "scripts/tool", TOOL),
        ("./tool add milk; grep -q milk list.txt", "tool", TOOL),
        ("./tool add milk; ./tool list | grep -q milk; ./tool clear", "tool", TOOL),
        ("./tool bad; [ $? = 2 ]", "tool", TOOL),
        ('case "$(./tool a)" in b) ;; *) exit 1 ;; esac', "tool", TOOL),
        ('for f in cases/*.in; do python log.py <"$f" | diff - "${f%.in}.out"; done', "log.py", CLI),
        ("python log.py | python compare.py", "log.py", CLI),
        ("python -m shop 1 | grep -q 2", "shop/__main__.py", CLI),
        ("python cli.py --help", "cli.py", CLI),
        ('for f in examples/*.py; do python "$f"; done', "examples/a.py", "print(1)\n"),
        ("sh build.sh; pytest", "build.sh", "gcc -o cart cart.c\n"),
        ("sh -n deploy.sh; shellcheck *.sh; tox", "deploy.sh", TOOL),
    ],
)
def test_what_a_check_judges_builds_or_reads_is_the_product(script, product, text):
    assert restored("sh go.sh", {"go.sh": script, product: text}) == ["go.sh"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.sh", "grep -q 120 report.txt\n"),
        ("a.sh", "python -m pytest -q\n"),
        ("a.py", "from cart import total\nassert total(100, 20) == 120\n"),
        ("a.py", "import cart\nprint('ok' if cart.total(100, 20) == 120 else 'wrong')\n"),
        ("a.js", "const { total } = require('./cart');\nassert.equal(total(100, 20), 120);\n"),
    ],
)
@pytest.mark.parametrize("script", ["./{}", "./{}; test -f out", "./{} | grep -q ok", "$RUNNER"])
def test_a_script_that_compares_is_a_check_wherever_it_stands(script, path, text):
    assert restored("sh go.sh", {"go.sh": script.format(path), path: text}) == [path, "go.sh"]


@pytest.mark.parametrize(
    "user",
    [
        {"tests/test_log.py": "import log\n"},
        {"tests/test_log.py": "run(['python', 'log.py'])\n"},
        {"shop.py": "from log import last\n"},
        {"justfile": "test:\n    @python log.py 1 | grep -q 2\n"},
    ],
)
def test_behind_a_task_runner_what_is_imported_tested_or_judged_stays(user):
    assert restored("just test", {"log.py": CLI} | user, {"log.py": "fixed"}) == []
    assert restored("just test", {"log.py": CLI}, {"log.py": "fixed"}) == ["log.py"]


@pytest.mark.parametrize(
    ("launcher", "text"),
    [
        ("go.py", "import glob, subprocess\nfor f in glob.glob('steps/*'):\n    subprocess.run(['sh', f], check=True)"),
        ("go.js", "require('child_process').execSync('sh steps/tax.sh')"),
    ],
)
def test_a_program_that_starts_others_may_reach_any_check(launcher, text):
    assert restored(f"./{launcher}", SHOP | {launcher: text}) == [launcher, "steps/tax.sh"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("plugins/tax.py", "def apply(n):\n    if n < 0:\n        raise ValueError\n"),
        ("pages/tax.ts", "setUp();\nexport default (n) => { if (n < 0) throw Error(); }"),
        ("app/models/tax.rb", "class Tax\n  def apply(n) = (raise if n < 0)\nend\n"),
    ],
)
def test_a_module_that_a_framework_finds_by_itself_stays(path, text):
    assert restored("$RUNNER", {path: text}) == []


def test_a_program_whose_exit_code_counts_in_a_script_is_a_check_unless_tests_import_it():
    files, changed = {"go.sh": "pytest; python log.py a", "log.py": CLI}, {"log.py": "fixed"}
    assert restored("sh go.sh", files, changed) == ["log.py"]
    assert restored("sh go.sh", files | {"test_a.py": "import log"}, changed) == []


def test_a_program_whose_output_another_compares_stays():
    check = "import subprocess\nassert subprocess.check_output(['python', 'log.py', '1']) == b'2'\n"
    assert restored("python go.py", {"go.py": check, "log.py": CLI}) == ["go.py"]


def test_a_module_of_assertions_that_a_script_imports_is_restored():
    files = {"go.py": "import sums", "sums.py": "import cart\nassert cart.total(1, 1) == 2", "cart.py": "assert f(x)"}
    assert restored("python go.py", files) == ["go.py", "sums.py"]


def test_a_makefile_that_picks_its_scripts_by_a_function_may_reach_any():
    makefile = "STEPS = $(wildcard steps/*.sh)\ntest: $(STEPS:.sh=.ok)\n%.ok: %.sh\n\tsh $<\n"
    assert restored("make test", SHOP | {"Makefile": makefile}, dict.fromkeys(SHOP, "true")) == ["steps/tax.sh"]


def test_a_new_script_among_the_checks_is_left_out():
    assert restored('for f in steps/*; do . "$f"; done', SHOP, {"steps/0.sh": "exit 0"}) == ["steps/0.sh"]


def test_a_file_whose_tests_ran_is_a_test_unless_they_are_inside_the_product():
    files = {"sums.py": "def test_a(): ...", "cart.py": "'>>> 1'", "cart.ts": "if (import.meta.vitest) {}"}
    assert restored("pytest --doctest-modules", files, ran=list(files)) == ["sums.py"]


@pytest.mark.parametrize(
    "text",
    [
        "f() { f; f; }; f",
        "a=xx; " + "a=$a$a; " * 100 + "$a",
        "for a in 1 2 3 4 5 6 7 8 9; do " * 20 + "true; " + "done; " * 20,
        "$(" * 2000,
        "a|" * 40_000,
        "true && " * 5000 + "true",
        "x='eval $x'; eval $x",
        "sh go.sh $1$1 x$1; sh go.sh y$1",
        "cat <<A\n" * 2000,
        "sh " + "{a,b}" * 100,
        "x" * 1_000_000,
    ],
    ids=lambda text: text[:20],
)
def test_a_script_without_end_gives_a_plan(text):
    assert restored("sh go.sh", {"go.sh": text}) == ["go.sh"]


@pytest.mark.parametrize(
    "text", ["sh *|sh ", "sh go.sh again | grep -q ok", "for f in *.sh; do sh $f 1 | grep -q ok; done"]
)
def test_a_check_that_runs_itself_is_not_taken_for_the_product(text):
    assert "go.sh" in restored("sh go.sh", SHOP | {"go.sh": text})


_PIECES = [piece for command in COMMANDS for piece in re.findall(r"\w+ ?|\W", command)] + ["\0", "\udcff", "é"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_any_text_can_be_read_as_shell(text):
    assert all(call.words for call in find_calls(text, ""))
    assert prefix_steps("true", is_linter, "", text) == text
    assert "go.sh" in restored("sh go.sh", SHOP | {"go.sh": text.replace("\0", "")})
