"""Results from JUnit XML, for a runner that cw cannot read by itself."""

import pytest

from tests.engine.verify.helpers import outcomes

XML = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="shop">
  <testcase classname="shop.CartTest" name="tax(int)[1]" file="CartTest.java">
    <failure type="AssertionError" message="expected 120">trace</failure>
  </testcase>
  <testcase classname="shop.CartTest" name="plain"><flakyFailure message="once"/></testcase>
  <testcase classname="shop.CartTest" name="plain"/>
  <testcase name="later"><skipped/></testcase>
</testsuite></testsuites>
"""
FILES = {"made": XML, "CartTest.java": "", "mvn": "#!/bin/sh\nmkdir -p out; cp made out/a.xml; exit ${1:-1}\n"}
GLOBS = ["**/out/*.xml"]
TAX = "shop.CartTest::tax(int)[1]"


@pytest.mark.parametrize("xml", [XML, "\ufeff" + XML.replace("\n", "\r\n")])
def test_a_failure_in_the_file_counts_under_exit_0(check, xml):
    checked = check("./mvn 0", FILES | {"made": xml}, junit=GLOBS)
    assert not checked.passed and outcomes(checked) == {
        TAX: "failed",
        "shop.CartTest::plain": "passed",
        "shop.CartTest::plain #2": "passed",
        "shop::later": "skipped",
    }
    test = checked.results.tests[TAX]
    assert (test.file, test.name, test.message) == ("CartTest.java", "tax", "AssertionError: expected 120")


def test_a_stale_file_does_not_count_but_one_that_is_written_again_does(check):
    assert check("true", FILES | {"out/a.xml": XML}, junit=GLOBS).results is None
    assert check("./mvn", junit=GLOBS).results.failures == [TAX]


@pytest.mark.parametrize(
    ("command", "cause"),
    [("echo '<testsuite' >a.xml", "unclosed"), ("echo '<html/>' >a.xml", "<html>"), ("truncate -s 60M a.xml", "50 MB")],
)
def test_a_file_that_cannot_be_read_is_an_error(check, command, cause):
    checked = check(command, junit=["*.xml"])
    assert not checked.passed and cause in checked.results.errors["a.xml"]


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ("A=later && ./mvn 2>&1 | cat && echo $A", 0),
        ("set -e; ./mvn; echo later # done", 0),
        ("./mvn && echo later && (exit 3)", 3),
        ("./mvn 0 && echo later && (exit 3)", 3),
        ("./mvn; echo later; (exit 3)", 3),
    ],
)
def test_a_known_failure_excuses_its_own_step_alone(check, command, exit_code):
    checked = check(command, FILES, junit=GLOBS, known=[TAX])
    assert (checked.exit_code, checked.output, checked.results.known) == (exit_code, "later\n", {TAX})


def test_another_failure_stops_the_chain_unless_cw_keeps_going(check):
    stopped = check("./mvn && echo later", FILES, junit=GLOBS, known=["other"])
    assert (stopped.exit_code, stopped.output) == (1, "")
    kept = check("./mvn && echo later", junit=GLOBS, keep_going=True)
    assert (kept.exit_code, kept.output, kept.results.failures) == (0, "later\n", [TAX])


@pytest.mark.parametrize("command", ["pytest --junitxml=out/a.xml", "python -I -m pytest --junitxml=out/a.xml"])
def test_a_real_runners_file_counts_each_test_once(check, command):
    checked = check(command, {"test_a.py": "def test_a(): pass\ndef test_b(): assert 0\n"}, junit=GLOBS)
    assert list(outcomes(checked).values()) == ["passed", "failed"]
