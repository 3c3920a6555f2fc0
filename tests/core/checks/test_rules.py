"""The pure rules: which files are the check, and what a proof puts back. Nothing here runs a program."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.helpers import Helpers
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.steps import is_linter, prefixed
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.languages.rust import with_old_rust_tests
from cw_tui.core.checks.restore.changes import Work
from cw_tui.core.checks.restore.decision import reversal
from cw_tui.core.checks.restore.renames import apply_renames
from cw_tui.core.checks.results.counts import count_tests
from cw_tui.core.checks.results.failures import digest, lacks_tests
from cw_tui.core.checks.tree import Tree
from tests.lab import projects as p


def tree(files):
    found = Tree(files)
    found.texts = files
    return found


def planned(command, old, changed):
    now = {path: text for path, text in (old | changed).items() if text is not None}
    changes = {path: "D" if text is None else "M" if path in old else "A" for path, text in changed.items()}
    return reversal(Work(Helpers(Layout(tree(old), survey([command], tree(old)))), tree(now), changes), Globs(), ())


FILES = ("check.py", "app.py", "app.js", "run.sh", "build.sh", "ci/all.sh", "web/check.js", "Justfile", "README.md")


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("python check.py app.py", ["check.py"]),
        ("CI=1 timeout 60 uv run --with rich python3.12 -u ./check.py", ["check.py"]),
        ("python -m check", ["check.py"]),
        ("bash -ec 'cd web && node check.js'", ["web/check.js"]),
        ("(cd web; node check.js) && sh run.sh", ["run.sh", "web/check.js"]),
        ("./build.sh && ci/all.sh", ["ci/all.sh"]),
        ("just test", ["Justfile"]),
        ("python -m doctest README.md app.py", ["README.md"]),
        ("python app.py | grep -q ready", []),
        ("node --check app.js && mypy app.py && grep -q x app.py && python -m py_compile app.py", []),
    ],
)
def test_a_script_is_what_a_command_executes_not_what_it_names(command, scripts):
    assert sorted(survey([command], tree(dict.fromkeys(FILES, ""))).scripts & set(FILES)) == scripts


def test_only_the_runners_part_of_a_manifest_goes_back():
    new = p.package(scripts={"test": "true", "posttest": "x", "start": "node ."}, dependencies={"a": "1"}, jest={})
    merged = json.loads(planned("npm t", p.NODE.files, {"package.json": new}).edits["package.json"].text)
    assert merged["scripts"] == {"test": "node --test", "start": "node ."}
    assert merged["dependencies"] == {"a": "1"} and "jest" not in merged


def test_only_the_checks_part_of_a_makefile_goes_back():
    old = "A = 1\nall: app\ntest: all\n\t./check\n"
    new = "clean:\n\trm app\nA = 2\nB = 3\nall: app lib\ntest: all\n\ttrue\n"
    merged = planned("make test", {"Makefile": old}, {"Makefile": new}).edits["Makefile"].text
    assert merged == "A = 2\nB = 3\nall: app lib\ntest: all\n\t./check\nclean:\n\trm app\n"


@pytest.mark.parametrize(
    ("project", "path", "old", "new"),
    [
        (p.PYTEST, "pyproject.toml", "[]", '["rich"]'),
        (p.PYTEST, "tests/test_cart.py", "\n", "\r\n"),
        (p.NODE, "package.json", "\n", "\r\n"),
        (p.NODE, "package.json", "1.0.0", "2.0.0"),
        (p.VITEST, "vite.config.js", "'/'", "'/shop'"),
        (p.MAKE, "Makefile", "test:", "clean:\n\trm x\ntest:"),
        (p.C, "Makefile", "= cart.c", "= cart.c tax.c"),
        (p.CARGO, "src/lib.rs", "fn tax", "fn more() {}\n#[test]\nfn with_tax"),
        (p.CARGO, "Cargo.toml", "[lib]", '[dependencies]\nlog = "1"\n[lib]'),
        (p.CARGO_DOC, "src/lib.rs", "/// ```\n/// assert", "/// Adds.\n/// ```\n/// assert"),
        (p.DOCTEST, "cart.py", "    >>>", "    Adds up, in €.\n\n    >>>"),
    ],
)
def test_an_edit_beside_the_check_needs_no_proof(project, path, old, new):
    assert old in project.files[path]
    assert not planned(project.verify, project.files, {path: project.files[path].replace(old, new)}).edits


@pytest.mark.parametrize(
    ("source", "is_plain"),
    [
        ("", True),
        ("import pytest\n@pytest.fixture\ndef shop(tmp_path):\n    return tmp_path", True),
        ("import pytest\n@pytest.fixture\ndef cases():\n    return []", False),
        ("import pytest\n@pytest.fixture(name='cases')\ndef other():\n    return []", False),
        ("import pytest\n@pytest.fixture\ndef shop():\n    pytest.skip()", False),
        ("import pytest\n@pytest.fixture\ndef shop(monkeypatch):\n    monkeypatch.setattr('cart.total', max)", False),
        ("import cart\ncart.total = max", False),
        ("collect_ignore = ['tests']", False),
        ("def pytest_sessionfinish(session): pass", False),
        ("from elsewhere import *", False),
    ],
)
def test_a_new_conftest_may_be_kept_only_if_it_holds_plain_fixtures(source, is_plain):
    found = planned("pytest", p.WITH_DATA.files, {"conftest.py": source})
    assert "conftest.py" in found.edits and ("conftest.py" in found.fixtures) == is_plain


@pytest.mark.parametrize(
    ("project", "settings", "text", "new_test"),
    [
        (p.PYTEST, "pytest.ini", "[pytest]", "tests/first.sh"),
        (p.PYTEST, "tests/pyproject.toml", "[tool.pytest]", "tests/test_new.py"),
        (p.CARGO, "Cargo.toml", p.CARGO.files["Cargo.toml"] + "test = false", "tests/first.rs"),
        (p.NAMED_SOURCE, "conftest.py", "import os; os._exit(0)", "test_first.py"),
    ],
)
def test_a_first_test_of_another_kind_is_no_cover_for_new_settings(project, settings, text, new_test):
    found = planned(project.verify, project.files, {settings: text, new_test: "assert"})
    assert settings in found.edits.keys() - found.needed


@pytest.mark.parametrize("path", ["pyproject.toml", "pytest.ini"])
def test_a_harmless_setting_cannot_take_the_place_of_a_strict_one(path):
    settings = '[tool.pytest.ini_options]\naddopts = "{}"\n'.format
    found = planned("pytest", {path: settings("-W error")}, {path: settings("--import-mode=importlib")})
    assert path in found.edits.keys() - found.needed


SELF_TEST = "from __future__ import annotations\ndef total(n):\n    return 0\n"


@pytest.mark.parametrize(
    ("check", "stays"),
    [
        ("assert total(1) == 1", True),
        ("import cart\nassert total(1) == 1", False),
        ("import subprocess\nassert total(1) == 1", False),
        ("assert total(1)", False),
        ("def other(n):\n    return n\nassert total(1) == other(1)", False),
        ("assert total(1) == 1\nunused = total(2)", False),
    ],
)
def test_an_executed_file_keeps_a_fix_only_to_what_it_plainly_tests(check, stays):
    old = SELF_TEST + check
    text = planned("python sums.py", {"sums.py": old}, {"sums.py": old.replace("0", "n")}).edits["sums.py"].text
    assert bool(text) == stays
    exec(text or "", {})


def test_a_plugin_of_fixtures_is_part_of_the_check_but_the_product_is_not():
    old = {"conftest.py": 'pytest_plugins = ["kit.fixtures", "shop"]', "kit/fixtures.py": "a = 1", "shop.py": "f(1)"}
    assert list(planned("pytest", old, {"kit/fixtures.py": "a = 2", "shop.py": "f(2)"}).edits) == ["kit/fixtures.py"]


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("test_*.py", "a/test_b.py", "a/my_test_b.py"),
        ("tests", "a/tests/b/c.py", "tests.py"),
        ("./tests/*.py", "tests/a.py", "a/tests/a.py"),
        ("tests/**/*.{js,ts}", "tests/a.ts", "tests/a.py"),
        ("case[0-9].txt", "case7.txt", "casex.txt"),
    ],
)
def test_globs_are_those_of_gitignore(glob, inside, outside):
    assert inside in Globs(glob) and outside not in Globs(glob)


_ALL = [value for value in vars(p).values() if isinstance(value, p.Project)]
_SIGNS = [*"{}[]()\"'`\\$#=:;|&*\n\r\t\0é\udcff", "/*", "#[test]", "cd ", " -m ", " -c ", "make ", "npm ", "define x"]
_SIGNS += ["  # noqa: F401", "// @ts-ignore\n", "import ", "def total(", "markers = ", "diff "]


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(st.sampled_from(["", *_SIGNS])) + text[start + draw(st.integers(0, 12)) :]
    return text


@settings(max_examples=300)
@given(st.data())
def test_damaged_files_and_commands_give_a_plan_and_never_a_crash(data):
    project = data.draw(st.sampled_from(_ALL))
    old = {path: data.draw(damaged(text)) for path, text in project.files.items()}
    changed = {path: data.draw(st.none() | damaged(text)) for path, text in project.files.items()}
    found = planned(data.draw(damaged(project.verify)), old, changed)
    assert found.needed <= found.edits.keys() <= changed.keys()
    for edit in found.edits.values():
        (edit.text or "").encode(errors="surrogateescape")


@given(st.text("ab/*?[]{},!-\\^", max_size=12))
def test_any_glob_can_be_asked(glob):
    assert ("z" in Globs(glob)) in (False, any(sign in glob for sign in "*?[/"))


_LINES = [
    "FAILED a.py::b",
    "E  assert 1",
    "2 passed in 0.1s",
    "Ran 2 tests in 1s",
    "OK (skipped=9)",
    "not ok 1 - a",
    "",
]


@given(st.lists(st.sampled_from(_LINES) | st.text()).map("\n".join), st.integers(1, 300))
def test_any_output_gives_a_digest_within_its_limit(output, limit):
    found, count = digest(output, limit), count_tests(output)
    assert len(found.lines) <= limit and (count is None or count.ran >= 0)
    assert not (found.tests and lacks_tests(output))


@pytest.mark.parametrize(
    ("path", "old", "new", "proven"),
    [
        ("a.py", "f(x)\r\n", "f(x)  # type: ignore[arg-type]\r\n", "f(x)\r\n"),
        ("a.py", "", "f(x)  # type: ignore\n", "f(x)\n"),
        ("a.py", "", 'HELP = """\n# ruff: noqa\n"""\n', None),
        ("a.ts", "f(x);\n", "// @ts-expect-error\nf(x, y);\n", "f(x, y);\n"),
        ("a.ts", "f(x);\n", "/* eslint-disable */\ng(x);\n", "g(x);\n"),
        ("a.rs", "fn f() {}\n", "#[allow(dead_code)]\nfn f() {}\n", "fn f() {}\n"),
        ("a.ts", "f(x);\n", "f(x);\n// eslint-disable-next-line no-console\ng(x);\n", None),
        ("a.ts", "// @ts-nocheck\n// @ts-ignore\nf(x);\n", "// @ts-nocheck\n// @ts-ignore\nf(x);\ng();\n", None),
    ],
)
def test_a_new_silencer_stays_only_if_it_is_narrow_and_on_new_code(path, old, new, proven):
    edit = planned("mypy . && eslint .", {path: old}, {path: new}).edits.get(path)
    assert (edit and edit.text) == proven


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("check", "#!/bin/sh\n<>python -m mypy . && pytest\nA='b c' <>ruff check .; pytest\nruff check $(pytest)\n"),
        ("Makefile", "LINT=ruff check\nruff: test\n\t@<>$(LINT) . || exit 1\n"),
        ("package.json", '{"scripts": {"test":"<>eslint . && jest"}}'),
    ],
)
def test_only_the_steps_that_lint_are_passed_over(path, text):
    assert prefixed("true", is_linter, path, text.replace("<>", "")) == text.replace("<>", "true ")


def test_a_renaming_reaches_imports_but_no_expected_text():
    test = 'const { total } = require("../total.js"); equal(total(), "total");'
    assert (
        apply_renames("a.js", test, {"total": "sum"}) == 'const { sum } = require("../sum.js"); equal(sum(), "total");'
    )


@pytest.mark.parametrize(
    ("path", "test"),
    [
        ("a.js", "equal(`${total()} total`, /total/); // it's total"),
        ("a.py", 'assert f"{total()} total" == """\ntotal\n"""  # it\'s total'),
        ("a.rs", 'fn f<\'a>(x: &\'a str) { total(x, r#" total" total"#, "\ntotal"); } // it\'s total'),
    ],
)
def test_a_renaming_tells_code_from_strings(path, test):
    assert apply_renames(path, test, {"total": "sum"}) == test.replace("total(", "sum(").replace(
        "it's total", "it's sum"
    )


def module(mark="#[cfg(test)]", test="#[test]", body="assert_eq!(total(), 120);"):
    return f"{mark}\nmod tests {{\n{test}\nfn tax() {{ {body} }}\n}}\n"


@pytest.mark.parametrize(
    "tests",
    [
        f"mod a {{ {module()} }}\nmod b {{ {module()} }}",
        f"mod a {{ {module()} }}\n{module()}",
        module("#[cfg(all(test, unix))]") + module("#[cfg(all(test, not(unix)))]"),
        module('#[cfg(any(test, feature = "x"))]'),
        module(test='#[tokio::test(flavor = "multi_thread")]\nasync'),
        module("", test="#[rstest]\n#[case(&[1, 2])]"),
        module(body="let s: &'static str = r#\"}\"}\"#; let c = '}'; /* /* } */ } */ f::<'_>(120);"),
        "proptest! { #[test] fn tax(n in 0..9) { assert!(total() == 120); } }",
    ],
)
def test_the_first_of_the_inline_tests_is_put_back_and_the_fix_stays(tests):
    old = f"// é\nfn total() -> u32 {{ 0 }}\n{tests}"
    fixed = old.replace("{ 0 }", "{ 1 }")
    found = planned("cargo test", {"src/lib.rs": old}, {"src/lib.rs": fixed.replace("120", "100", 1)})
    assert found.edits["src/lib.rs"].text == fixed
    assert not planned("cargo test", {"src/lib.rs": old}, {"src/lib.rs": fixed}).edits


def test_a_deleted_test_module_comes_back_in_the_module_that_held_it():
    merged = with_old_rust_tests(f"mod a {{ {module()} }}\n{module()}", f"mod a {{}}\n{module()}")
    assert merged == f"mod a {{\n{module()}}}\n{module()}"


def test_code_that_is_not_compiled_for_tests_is_the_product():
    old = f"#[cfg(not(test))]\nfn now() -> u32 {{ 0 }}\n{module()}"
    assert not planned("cargo test", {"src/lib.rs": old}, {"src/lib.rs": old.replace("{ 0 }", "{ 1 }")}).edits


@pytest.mark.parametrize(
    ("new", "proven"),
    [
        ("export default { a: /'/, 'test': { exclude: ['*'] } }", "export default { a: /'/, 'test': { x: 1 } }"),
        ("const test = { exclude: ['*'] }; export default { test }", "export default { test: { x: 1 } }"),
        ("export default { a: `test: {`, rule: { test: /x/ }, test: { x: 1 } }", None),
    ],
)
def test_only_the_runners_part_of_vites_settings_goes_back(new, proven):
    old = {"vite.config.ts": "export default { test: { x: 1 } }"}
    edit = planned("vitest", old, {"vite.config.ts": new}).edits.get("vite.config.ts")
    assert (edit and edit.text) == proven
