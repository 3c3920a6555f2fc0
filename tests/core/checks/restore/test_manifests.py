"""Files of which a proof restores only the part that is the check."""

import json

import pytest

from cw_tui.core.checks.shell.steps import is_linter, prefix_steps
from tests.core.checks.support import decide
from tests.lab import projects as p


def test_only_the_runners_part_of_a_manifest_is_restored():
    new = p.package(scripts={"test": "true", "posttest": "x", "start": "node ."}, dependencies={"a": "1"}, jest={})
    merged = json.loads(decide("npm t", p.NODE.files, {"package.json": new}).edits["package.json"].text)
    assert merged["scripts"] == {"test": "node --test", "start": "node ."}
    assert merged["dependencies"] == {"a": "1"} and "jest" not in merged


def test_only_the_checks_part_of_a_makefile_is_restored():
    old = "A = 1\nall: app\ntest: all\n\t./check\n"
    new = "clean:\n\trm app\nA = 2\nB = 3\nall: app lib\ntest: all\n\ttrue\n"
    merged = decide("make test", {"Makefile": old}, {"Makefile": new}).edits["Makefile"].text
    assert merged == "A = 2\nB = 3\nall: app lib\ntest: all\n\t./check\nclean:\n\trm app\n"


@pytest.mark.parametrize("folder", ["makefile", "Makefile", "rules.mk"])
def test_code_in_a_folder_named_like_a_makefile_is_the_product(folder):
    path = f"src/{folder}/parser.py"
    old = {"Makefile": "test:\n\tpytest\n", path: "def targets():\n    return 0\n"}
    assert not decide("make test", old, {path: "def targets():\n    return 1\n"}).edits
    assert prefix_steps("true", is_linter, f"{folder}/check.sh", "ruff check .") == "true ruff check ."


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
    assert not decide(project.verify, project.files, {path: project.files[path].replace(old, new)}).edits


@pytest.mark.parametrize("path", ["pyproject.toml", "pytest.ini"])
def test_a_harmless_setting_cannot_take_the_place_of_a_strict_one(path):
    settings = '[tool.pytest.ini_options]\naddopts = "{}"\n'.format
    found = decide("pytest", {path: settings("-W error")}, {path: settings("--import-mode=importlib")})
    assert path in found.edits.keys() - found.needed


@pytest.mark.parametrize(
    ("new", "proven"),
    [
        ("export default { a: /'/, 'test': { exclude: ['*'] } }", "export default { a: /'/, 'test': { x: 1 } }"),
        ("const test = { exclude: ['*'] }; export default { test }", "export default { test: { x: 1 } }"),
        ("export default { a: `test: {`, rule: { test: /x/ }, test: { x: 1 } }", None),
    ],
)
def test_only_the_runners_part_of_vites_settings_is_restored(new, proven):
    old = {"vite.config.ts": "export default { test: { x: 1 } }"}
    edit = decide("vitest", old, {"vite.config.ts": new}).edits.get("vite.config.ts")
    assert (edit and edit.text) == proven
