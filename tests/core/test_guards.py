"""Limits, windows, prices and exit codes."""

from datetime import datetime

import pytest

from adapters.agents.contract import Usage
from cw_tui.core.cost import Tariff
from cw_tui.core.guards import Limits, Spent
from cw_tui.core.stops import Stop
from cw_tui.core.units import amount
from cw_tui.core.wait_times import backoff, next_opening, next_time


@pytest.mark.parametrize(
    ("now", "start", "end", "opens"),
    [
        ("01-10 23:00", "23:00", "08:00", None),
        ("01-10 07:59", "23:00", "08:00", None),
        ("01-10 08:00", "23:00", "08:00", "01-10 23:00"),
        ("01-10 18:00", "09:00", "17:00", "01-11 09:00"),
        ("01-10 23:59", "9:00", "24:00", None),
        ("01-10 12:00", "00:00", "24:00", None),
    ],
)
def test_a_window_may_cross_midnight(now, start, end, opens):
    opening = next_opening(datetime.fromisoformat(f"2027-{now}"), start, end)
    assert (opening and opening.strftime("%m-%d %H:%M")) == opens


@pytest.mark.parametrize(
    ("now", "time_of_day", "due"),
    [
        ("01-10 23:00", "07:30", "01-11 07:30"),
        ("01-11 01:00", "7:30", "01-11 07:30"),
        ("01-11 07:29:59", "07:30", "01-11 07:30"),
        ("01-11 07:30:01", "07:30", "01-12 07:30"),
        ("01-10 23:00", "24:00", "01-11 00:00"),
    ],
)
def test_a_time_of_day_means_the_next_one(now, time_of_day, due):
    assert next_time(datetime.fromisoformat(f"2027-{now}"), time_of_day).strftime("%m-%d %H:%M") == due


def test_tokens_are_shown_short_and_never_rounded_up():
    shown = [amount(tokens) for tokens in (0, 999, 1000, 12_345, 999_999, 4_000_000, 2_500_000_000)]
    assert shown == ["0", "999", "1k", "12.3k", "999.9k", "4M", "2.5B"]


def test_the_clock_goes_before_the_rounds_and_the_rounds_before_the_cost():
    limits = Limits.from_settings({"max_rounds": 2, "max_wall_clock": 60, "max_cost_usd": 0.3})
    reached = [limits.reached(Spent(*spent)) for spent in ((2, 60, 1), (2, 0, 1), (1, 0, 0.7 - 0.4), (1, 59, 0.29))]
    assert [each and each.limit.stop.exit_code for each in reached] == [11, 10, 12, None]
    assert Limits.from_settings({"max_wall_clock": 0}).reached(Spent(10**6, 10**9, 10**6)) is None


def test_the_order_of_the_exit_codes():
    assert [stop.exit_code for stop in Stop] == [130, 1, 17, 15, 14, 13, 12, 12, 11, 11, 10, 16, 0]


def test_the_back_off_doubles_up_to_five_minutes():
    assert [backoff(2, failures) for failures in (1, 2, 3, 5000)] == [2, 4, 8, 300]


def test_tokens_without_a_price_cost_an_unknown_amount():
    usage = Usage("session", input_tokens=1_000_000, cached_tokens=2_000_000, output_tokens=500_000)
    assert Tariff().cost_of(usage) is None
    assert Tariff(input=3, cached=0.5, output=10).cost_of(usage) == 9
    assert Tariff(input=3, output=10).cost_of(Usage("session", 5, cost_usd=0.25)) == 0.25
