"""Results from the real `go test`."""

import json

import pytest

from tests.engine.verify.helpers import outcomes, pick

pytestmark = pytest.mark.programs("go")

SHOP = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "docs/docs.go": "package docs\n",
    "cart/cart_test.go": """package cart
import ("fmt"; "testing")
func TestTax(t *testing.T) {
    t.Run("low", func(t *testing.T) { t.Error("the total is 100") })
    t.Run("high", func(t *testing.T) {})
}
func TestPlain(t *testing.T) { t.Log("chatter"); fmt.Print("no line end") }
func TestLater(t *testing.T) { t.Skip() }
""",
}
LOW = "shop/cart::TestTax/low"
PLAIN = "shop/cart::TestPlain"
EXPECTED = {
    "shop/cart::TestTax": "failed",
    LOW: "failed",
    "shop/cart::TestTax/high": "passed",
    PLAIN: "passed",
    "shop/cart::TestLater": "skipped",
}


@pytest.mark.parametrize(
    "command",
    ["go test ./...", "cd cart; go test -count 2", "sh -c 'go test -v ./... | head -1'", "go test ./... -json"],
)
def test_each_test_is_read(check, command):
    checked = check(command, SHOP)
    assert outcomes(checked) == EXPECTED and not checked.passed and checked.results.is_complete
    test = checked.results.tests[LOW]
    assert (test.file, test.name, test.message) == ("cart/cart_test.go", "TestTax", "cart_test.go:4: the total is 100")
    assert checked.results.test_files == {"cart/cart_test.go"} and not checked.results.errors


def test_the_output_is_what_the_command_asked_for(check):
    brief = check("go test ./...", SHOP).output
    assert "--- FAIL: TestTax/low" in brief and "the total is 100" in brief and "[no test files]" in brief
    assert "=== RUN" not in brief and "chatter" not in brief
    assert "=== RUN   TestPlain" in check("go test -v ./...").output
    assert all(json.loads(line)["Action"] for line in check("go test -json ./...").output.splitlines())
    for other in ("go vet ./...", "go test -list . ./...", "go help test"):
        assert check(other).results is None


def test_a_known_subtest_explains_its_test(check):
    checked = check("go test -failfast ./... && echo later", SHOP, known=[LOW])
    assert outcomes(checked) == EXPECTED and checked.passed and checked.output.endswith("later\n")


def test_keep_going_gets_past_a_panic_and_a_package_that_does_not_compile(check):
    files = {
        "cart/a_test.go": 'package cart\nimport "testing"\nfunc TestPanic(t *testing.T) { panic("boom") }\n',
        "new/new_test.go": 'package new\nimport "testing"\nfunc TestNew(t *testing.T) { Missing() }\n',
    }
    checked = check("go test ./...", SHOP | files, keep_going=True)
    assert outcomes(checked) == EXPECTED | {"shop/cart::TestPanic": "failed"} and checked.exit_code == 0
    assert list(checked.results.errors) == ["new"] and "undefined: Missing" in checked.results.errors["new"]
    assert checked.results.tests["shop/cart::TestPanic"].message.startswith("panic: boom")


def test_a_missing_package_is_an_error(check):
    checked = check("go test ./...", SHOP | {"new/new_test.go": 'package new\nimport _ "shop/missing"\n'}, only={})
    assert checked.exit_code == 0 and "shop/missing" in "".join(checked.results.errors.values())


def test_only_runs_the_named_tests(check):
    checked = check("go test ./...", only=pick(check("go test ./...", SHOP), PLAIN))
    assert outcomes(checked) == {PLAIN: "passed"} and checked.passed


def test_an_exit_in_init_is_not_green(check):
    leaving = {"cart/cart.go": 'package cart\nimport "os"\nfunc init() { os.Exit(0) }\n'}
    assert check("go test ./...", SHOP | leaving).outcome == "ended before its tests had reported"


def test_a_main_that_runs_nothing_yields_no_tests(check):
    main = {"cart/main_test.go": 'package cart\nimport "testing"\nfunc TestMain(m *testing.M) {}\n'}
    assert outcomes(check("go test ./...", SHOP | main)) == {}
