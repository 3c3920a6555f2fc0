"""Results from the real `cargo test`."""

import pytest

from tests.engine.verify.helpers import outcomes, pick
from tests.lab.projects import Project

pytestmark = pytest.mark.programs("cargo")


def manifest(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


SHOP = {
    "Cargo.toml": manifest("shop") + '[workspace]\nmembers = ["my-tools"]\n',
    "src/lib.rs": "mod cart;\n/// ```\n/// assert_eq!(shop::total(), 1);\n/// ```\npub fn total() -> u8 { 1 }\n",
    "src/cart.rs": """#[cfg(test)]
mod tests {
    #[test] fn tax() { println!("running 1 test\\ntest quoted ... ok"); panic!("too low"); }
    #[test] #[should_panic] fn refuses() { panic!(); }
    #[test] #[ignore] fn later() {}
}
""",
    "tests/api.rs": '#[test] fn works() { print!("{}", "noise\\n".repeat(100_000)); }\n',
    "my-tools/Cargo.toml": manifest("my-tools"),
    "my-tools/src/lib.rs": "//! ```\n//! assert!(true);\n//! ```\n#[test] fn works() {}\n",
}
TAX = "src/lib.rs::cart::tests::tax"
WORKS = "tests/api.rs::works"
DOC = "src/lib.rs::total (doc)"
EXPECTED = {
    TAX: "failed",
    "src/lib.rs::cart::tests::refuses": "passed",
    "src/lib.rs::cart::tests::later": "skipped",
    WORKS: "passed",
    DOC: "passed",
    "my-tools/src/lib.rs::works": "passed",
    "my-tools/src/lib.rs::crate (doc)": "passed",
}


@pytest.fixture(autouse=True)
def toolchain(box):
    Project("cargo", "", "", programs=("cargo",), git=False).create(box)


@pytest.mark.parametrize("options", ["", "-q", "-v --color always", "-- --show-output --test-threads=1"])
def test_each_test_is_read_past_a_known_failure(check, options):
    checked = check(f"cargo test --workspace {options} && echo later", SHOP, known=[TAX])
    assert outcomes(checked) == EXPECTED and checked.passed and checked.output.endswith("later\n")
    test = checked.results.tests[TAX]
    assert (test.file, test.name, test.message) == ("src/cart.rs", "tax", "panicked: too low")
    assert checked.results.test_files == {"tests/api.rs"} and '"reason"' not in checked.output


def test_a_failure_stops_cargo_as_usual_and_only_runs_the_named_tests(check):
    red = check("cargo test", SHOP)
    assert red.exit_code == 101 and red.results.is_complete and red.results.failures == [TAX]
    everything = check("cargo test", keep_going=True)
    assert everything.exit_code == 0 and everything.results.failures == [TAX]
    assert outcomes(check("cargo test", only=pick(everything, WORKS, DOC))) == {WORKS: "passed", DOC: "passed"}
    assert check("cargo test --no-run").results is None


def test_code_that_does_not_compile_is_an_error(check):
    checked = check("cargo test", SHOP | {"tests/api.rs": "use shop::missing;\n"}, keep_going=True)
    assert checked.exit_code == 0 and "unresolved import `shop::missing`" in checked.results.errors[""]


def test_an_exit_in_a_test_is_not_green(check):
    checked = check("cargo test", SHOP | {"src/cart.rs": "#[test] fn leaves() { std::process::exit(0); }\n"})
    assert checked.outcome == "ended before its tests had reported"


def test_a_program_without_the_harness_fails_as_a_whole(check):
    files = {
        "Cargo.toml": SHOP["Cargo.toml"] + '[[test]]\nname = "api"\nharness = false\n',
        "tests/api.rs": 'fn main() { println!("bad"); std::process::exit(1); }\n',
    }
    checked = check("cargo test", SHOP | files, known=[TAX])
    assert checked.exit_code == 101 and checked.results.errors == {"tests/api.rs": "bad"}
