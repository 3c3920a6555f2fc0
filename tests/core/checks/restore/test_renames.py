"""Giving an old test the new names."""

import pytest

from cw_tui.core.checks.restore.renames import apply_renames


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
