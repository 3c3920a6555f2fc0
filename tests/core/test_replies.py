"""What a thumb types."""

import pytest

from cw_tui.core.replies import Reply, button_text, read_reply

NAMES = ["4", "1", "1.2", "T004", "4-more", "api", "api v2", "agent", "-x", "前端"]


def read(message):
    return read_reply(message, "shop", NAMES)


@pytest.mark.parametrize(
    "message",
    [
        "4 use SQLite",
        "#4 use SQLite",
        "4: use SQLite",
        "4:use SQLite",
        "4. use SQLite",
        "4, use SQLite",
        "4 - use SQLite",
        "4：use SQLite",
        " 4\r\nuse SQLite\n",
        "4\N{NO-BREAK SPACE}use SQLite",
        "Task 4 use SQLite",
        "Agent #4: use SQLite",
    ],
)
def test_the_ways_to_name_a_task(message):
    assert read(message) == Reply("answer", "4", "use SQLite")


@pytest.mark.parametrize(
    ("message", "name", "text"),
    [
        ("1.2 yes", "1.2", "yes"),
        ("1 2 of them", "1", "2 of them"),
        ("t004 yes", "T004", "yes"),
        ("4-more yes", "4-more", "yes"),
        ("Api yes", "api", "yes"),
        ("api v2 yes", "api v2", "yes"),
        ("Agent yes", "agent", "yes"),
        ("#-x yes", "-x", "yes"),
        ("4用SQLite", "4", "用SQLite"),
        ("前端，用蓝色", "前端", "用蓝色"),
        ("4 .env is there now", "4", ".env is there now"),
        ("4 -1 is right", "4", "-1 is right"),
        ("4 drop", "4", "drop"),
        ("4 stop", "4", "stop"),
        ("4 first\nsecond", "4", "first\nsecond"),
    ],
)
def test_the_text_is_passed_on_as_it_is(message, name, text):
    assert read(message) == Reply("answer", name, text)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "yes",
        "41 yes",
        "4.5 is fine",
        "4:30 is fine",
        "4th",
        "1.3 yes",
        "apis",
        "stop 4",
        "don't stop",
        "drop 4 rows",
    ],
)
def test_nothing_is_guessed(message):
    assert read(message) is None


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("Status", Reply("status")),
        ("STOP!", Reply("stop")),
        ("pause.", Reply("pause")),
        ("Accept #4", Reply("accept", "4")),
        ("drop task 1.2.", Reply("drop", "1.2")),
        ("Shop stop", Reply("stop", project="shop")),
        ("shop: 4 yes", Reply("answer", "4", "yes", "shop")),
        (button_text("drop", "api v2", "my blog", "0a1b2c3d"), Reply("drop", "api v2", "", "my blog", "0a1b2c3d")),
    ],
)
def test_commands(message, reply):
    assert read(message) == reply
