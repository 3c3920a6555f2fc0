"""Restoring the tests inside Rust's product code."""

import pytest

from cw_tui.core.checks.languages.rust import with_old_rust_tests
from tests.core.checks.support import decide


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
def test_the_first_of_the_inline_tests_is_restored_and_the_fix_stays(tests):
    old = f"// é\nfn total() -> u32 {{ 0 }}\n{tests}"
    fixed = old.replace("{ 0 }", "{ 1 }")
    found = decide("cargo test", {"src/lib.rs": old}, {"src/lib.rs": fixed.replace("120", "100", 1)})
    assert found.edits["src/lib.rs"].text == fixed
    assert not decide("cargo test", {"src/lib.rs": old}, {"src/lib.rs": fixed}).edits


def test_a_deleted_test_module_comes_back_in_the_module_that_held_it():
    merged = with_old_rust_tests(f"mod a {{ {module()} }}\n{module()}", f"mod a {{}}\n{module()}")
    assert merged == f"mod a {{\n{module()}}}\n{module()}"


def test_code_that_is_not_compiled_for_tests_is_the_product():
    old = f"#[cfg(not(test))]\nfn now() -> u32 {{ 0 }}\n{module()}"
    assert not decide("cargo test", {"src/lib.rs": old}, {"src/lib.rs": old.replace("{ 0 }", "{ 1 }")}).edits
