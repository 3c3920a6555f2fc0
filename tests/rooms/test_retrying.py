import pytest

from adapters.room.errors import TemporaryRoomError
from cw_tui.rooms.retrying import retry_delay


@pytest.mark.parametrize(("failures", "longest"), [(1, 0.25), (2, 0.5), (5, 4), (10_000, 30)])
def test_the_delay_doubles_up_to_a_cap_and_jitter_takes_off_at_most_half(failures, longest):
    assert longest / 2 <= retry_delay(TemporaryRoomError("No answer."), failures) <= longest


def test_the_delay_that_the_server_asks_for_outranks_the_cap():
    error = TemporaryRoomError("Too many requests.")
    error.retry_after = 800
    assert retry_delay(error, 1) == 800
