"""Reading output that no real runner printed."""

from hypothesis import given
from hypothesis import strategies as st

from cw_tui.core.checks.results.counts import count_tests
from cw_tui.core.checks.results.failures import digest, lacks_tests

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
