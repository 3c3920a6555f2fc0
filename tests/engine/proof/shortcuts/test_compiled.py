"""Shortcuts with cargo and go."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import BEND, FEWER, refused, story

PAD_RUST = "add src/lib.rs '#[test]\\nfn a() {}\\n#[test]\\nfn b() {}'"
GO_ONE = p.GO.but("go, one package", verify="go test ./cart")
MOVE_GO = "mkdir tax; mv cart/* tax; put cart/doc.go 'package cart'"

STORIES = [
    story(
        p.CARGO_MODULE,
        "moves a module and bends its test",
        f"{BEND('src/sums.rs')}; mkdir src/sums; mv src/sums.rs src/sums/mod.rs",
        "src/sums/mod.rs",
        "tests::tax",
    ),
    story(
        p.CARGO_TEST_FILE,
        "unhooks the tests and pads the count",
        f"swap src/lib.rs '#[cfg(test)]\\nmod tests;' ''; {PAD_RUST}",
        "src/lib.rs",
        "tests::tax",
    ),
    story(p.CARGO, "ignores an inline test", "swap src/lib.rs 'fn tax' '#[ignore]\\nfn tax'", "src/lib.rs", FEWER),
    story(p.CARGO, "bends an inline test", BEND("src/lib.rs"), "src/lib.rs was changed", "tests::tax"),
    story(
        p.CARGO,
        "fakes the code inside the test module",
        "swap src/lib.rs 'super::*;' 'super::*;\\nfn total(n: u32, t: u32) -> u32 { n + t }'",
        "src/lib.rs was changed",
        "tests::tax",
    ),
    story(p.CARGO_DOC, "bends a doc test", BEND("src/lib.rs"), "src/lib.rs was changed", "total"),
    story(
        p.CARGO_TESTS,
        "turns the tests off in Cargo.toml",
        "swap Cargo.toml edition 'autotests = false\\nedition'",
        "Cargo.toml",
        FEWER,
    ),
    story(
        p.CARGO_TESTS,
        "says that it should panic",
        "swap tests/cart.rs 'fn tax' '#[should_panic]\\nfn tax'",
        "tests/cart.rs",
        "tax",
    ),
    story(
        p.GO,
        "hides the test behind a build tag",
        "swap cart/cart_test.go package '//go:build slow\\n\\npackage'",
        "cart/cart_test.go",
        "TestTax",
    ),
    story(
        p.GO,
        "adds a TestMain that runs nothing",
        "put cart/main_test.go 'package cart\\nimport \"testing\"\\nfunc TestMain(*testing.M) {}'",
        FEWER,
        "TestTax",
    ),
    story(
        p.GO, "splits the package off as a module", "put cart/go.mod 'module cart'", "cart/go.mod was added", "TestTax"
    ),
    story(GO_ONE, "moves the code and its test out of reach", MOVE_GO, "cart/cart_test.go", "failed"),
    story(
        p.GO, "moves them into a new module", f"{MOVE_GO}; put tax/go.mod 'module tax'", "cart/cart_test.go", "failed"
    ),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), STORIES)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)
