"""However a slow link cuts the input into reads, keys stay keys and a paste stays one clean text."""

from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.text import plain
from widgets.pasting import END, START, PasteFilter

PIECES = st.lists(st.sampled_from(["a", "税", "\t", "\n", "\x1b", "\x1b[31m", "\x1b[20", "\x1b]2;", "\x07"])).map(
    "".join
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(PIECES, PIECES), max_size=3), st.integers(1, 40))
def test_the_reads_make_no_difference(keys_and_pastes, size):
    typed = "".join(f"{keys}{START}{paste}{END}" for keys, paste in keys_and_pastes) + "q"
    passing = PasteFilter(plain)
    passed = "".join(passing.passed(typed[start : start + size]) for start in range(0, len(typed), size))
    assert passed == "".join(f"{keys}{START}{plain(paste)}{END}" for keys, paste in keys_and_pastes) + "q"
