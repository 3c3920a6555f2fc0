"""A long text is split, and never cut."""

import json

from hypothesis import given
from hypothesis import strategies as st

from adapters.notify.parts import in_parts


@given(
    st.lists(st.sampled_from(["word ", "line\n", "字", "я", "🙂", '"', "x" * 700]), max_size=40), st.integers(1, 200)
)
def test_every_part_fits_ntfy_and_nothing_is_lost(pieces, times):
    text = "".join(piece * times for piece in pieces)[:20_000]

    parts = [part for _, part in in_parts("Title", text)]

    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(len(part.encode()) < 4096 and len(json.dumps(part)) < 7600 for part in parts)


def test_parts_end_with_a_line_and_are_numbered():
    assert in_parts("Q", "one two\nthree four", 12) == [("Q (1/2)", "one two\n"), ("Q (2/2)", "three four")]
    assert in_parts("Q", "short") == [("Q", "short")]
