"""New comments that turn off a linter."""

import pytest

from tests.core.checks.support import decide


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
    edit = decide("mypy . && eslint .", {path: old}, {path: new}).edits.get(path)
    assert (edit and edit.text) == proven
