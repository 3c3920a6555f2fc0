"""cw's sentences for where room is short. The name of a failing test outlives the text of its command."""

from __future__ import annotations

import re

from cw_tui.core.units import shortened

LONGEST_COMMAND = 24
LONGEST_WITH_FLAGS = 14
_LAUNCHER = re.compile(
    r"\w+=\S*\s+|\S*/(?=[^\s/])|python[\d.]* -m |(?:uv|poetry|pdm|hatch|pipenv) run |npx |bundle exec |(?:ba)?sh (?!-)"
)
_COMMAND = re.compile(r"`([^`]+)`(?= (?:failed|timed out|had a failing|ended before|no longer |runs ))")
_TESTS = r"(?P<tests>.+?)(?:\.(?= )|\.?$)"  # to the end of the sentence
_FAILING_TESTS = re.compile(
    r"`(?P<command>[^`]+)` (?:failed \(exit \d+\)|timed out|had a failing test, although it exited 0)"
    r"(?P<history>; it was green, and broke in round \d+)?: " + _TESTS
)
_LOST_TESTS = re.compile(r"`[^`]+` no longer runs " + _TESTS)
_OLD_TESTS = re.compile(r"with the check as it was `[^`]+` failed: " + _TESTS)
_FIX_TESTS = re.compile(r"Make the check pass: (?!`)" + _TESTS)
_NEWS_OF_TESTS = {_LOST_TESTS: "{} no longer runs", _OLD_TESTS: "{} fails as it was", _FAILING_TESTS: "✖ {}"}
_SUITE = re.compile(r"[^\s,]+::|[^\s,][^,]* > ")
_PREAMBLE = re.compile(r"^The agent says that it is blocked: |^New behaviour: |[^\s,]+::")


def command_name(command: str) -> str:
    """Without what only starts the program: variables, its folder, `python -m`, `uv run` and the like."""
    while (launcher := _LAUNCHER.match(command)) and command[launcher.end() :]:
        command = command[launcher.end() :]
    return command


def test_name(test: str) -> str:
    """Without its file and its suites. It also takes several, with commas between."""
    return _SUITE.sub("", test)


def reason(sentence: str) -> str:
    """For a few lines."""
    sentence = _FAILING_TESTS.sub(_failing_tests, sentence)
    return _COMMAND.sub(lambda command: f"`{short_command(command[1])}`", sentence)


def news(sentence: str) -> str:
    """For part of one row: the tests that it is about, if any, or what a blocked agent asks for."""
    for pattern, wording in _NEWS_OF_TESTS.items():
        found = pattern.search(sentence)
        if found:
            return wording.format(test_name(found["tests"]))
    return reason(_PREAMBLE.sub("", sentence))


def whip(gist: str) -> str:
    fix = _FIX_TESTS.match(gist)
    return f"Fix {test_name(fix['tests'])}" if fix else reason(gist.removeprefix("Do the task: "))


def _failing_tests(failure: re.Match[str]) -> str:
    return f"Failing: {test_name(failure['tests'])} ({short_command(failure['command'])}{failure['history'] or ''})."


def short_command(command: str) -> str:
    """A long one loses its flags."""
    name = command_name(command)
    return name if len(name) <= LONGEST_WITH_FLAGS else shortened(name.partition(" -")[0], LONGEST_COMMAND)
