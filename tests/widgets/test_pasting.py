"""However a slow link cuts the input into reads, keys stay keys and a paste stays one clean text."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual._xterm_parser import XTermParser

from adapters.text import plain
from widgets.pasting import END, START, PasteFilter, clean_pastes

PIECES = st.lists(st.sampled_from(["a", "税", "\t", "\n", "\x1b", "\x1b[31m", "\x1b[20", "\x1b]2;", "\x07"])).map(
    "".join
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(PIECES, PIECES), max_size=3), st.integers(1, 40))
def test_the_reads_make_no_difference(keys_and_pastes, size):
    typed = "".join(f"{keys}{START}{paste}{END}" for keys, paste in keys_and_pastes) + "q"
    paste_filter = PasteFilter(plain)
    passed = "".join(paste_filter.feed(typed[start : start + size]) for start in range(0, len(typed), size))
    assert passed == "".join(f"{keys}{START}{plain(paste)}{END}" for keys, paste in keys_and_pastes) + "q"


@pytest.mark.parametrize("change", ["moved", "renamed", "new argument"])
def test_a_textual_with_another_parser_is_left_alone(monkeypatch, change):
    if change == "moved":
        monkeypatch.setitem(sys.modules, "textual._xterm_parser", None)
    elif change == "renamed":
        monkeypatch.delattr(sys.modules["textual._xterm_parser"], "XTermParser")
    else:
        monkeypatch.setattr(XTermParser, "feed", lambda self, data, is_final: ())
    before = XTermParser.feed
    clean_pastes(lambda text: text)
    assert XTermParser.feed is before
