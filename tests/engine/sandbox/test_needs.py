"""Narrowing down what a command needs."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from cw_tui.engine.sandbox.needs import fewest_needs

LIKELY = list(range(12))


def search(are_enough):
    async def ask(needs):
        return are_enough(set(needs))

    return asyncio.run(fewest_needs(LIKELY, ask))


@given(st.sets(st.sampled_from(LIKELY), min_size=1))
def test_all_that_is_needed_is_found_and_nothing_else(needed):
    assert search(needed.issubset) == sorted(needed)


def test_of_two_that_would_do_the_narrower_is_named():
    assert search(lambda needs: bool(needs & {3, 11})) == [3]


def test_nothing_is_named_where_nothing_helps():
    assert search(lambda needs: False) == []
