"""The line with which a command-line agent reports a usage limit."""

import pytest

from adapters.agents.support.limit_lines import limit_line, reset_in

NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        ("Usage limit reached. Try again in 5 minutes.", 300),
        ("quota exceeded, resets in 2h30m", 9000),
        ("Try again in 1 day, 2 hours and 3 mins", 93_780),
        ("RATE LIMIT: retry after 1.5s", 1.5),
        ("Your quota will reset after 4h 5m 6s.", 14_706),
        (f"usage limit reached|{NOW + 600}", 600),
        (f"usage limit reached|{NOW - 600}", None),
        ("You have hit your 5-hour limit of 50 messages in 5 hours", None),
        ("Try again in 3 months", None),
        ("Try again in 200ms", None),
        ("Try again in 999999 days", None),
        ("limit reached, resets 3pm", None),
    ],
)
def test_the_reset_is_read_only_where_it_is_certain(line, seconds):
    assert reset_in(line, NOW) == (seconds and NOW + seconds)


def test_the_line_is_found_whatever_its_case_and_colours():
    output = "Working.\r\n\x1b[31mUSAGE\x1b[0m LIMIT reached\r\nBye.\r\n"
    assert limit_line("^usage limit reached$", ["", output], "Go on.") == "USAGE LIMIT reached"


def test_an_echo_of_the_prompt_is_no_limit():
    prompt = "Do the task:\nShow the usage limit on the page"
    assert limit_line("usage limit", ["> Show the usage limit on the page\nSegfault"], prompt) is None
    assert limit_line("usage limit", [f"{prompt}\nOver the usage limit"], prompt) == "Over the usage limit"
