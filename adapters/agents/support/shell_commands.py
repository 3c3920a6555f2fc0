"""Which words of a shell command name its test runner, so that an agent may be allowed that and nothing wider."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

_TOKEN = re.compile(
    r"""(?x) (?P<redirection> (?:\d*|&) [<>]+ &? [ ]* [^\s;&|()]* )
      | (?P<separator> [;&|()\n] )
      | (?P<word> (?: '[^']*' | "(?:\\.|[^"\\])*" | \\. | [^\s;&|()<>] )+ )"""
)
_ASSIGNMENT = re.compile(r"\w+=")
_SCRIPT = re.compile(r"[\w./-]+\.(?:py|sh|bash|js|mjs|cjs|ts|rb|pl|php)|[\w.-]*(?:/[\w.-]+)+")
_VERB = re.compile(r"[a-z][\w:-]*")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"}

# These run whatever their arguments, or their input, name.
_LAUNCHER = re.compile(
    r"""(?x) python[\d.]* | pypy[\d.]* | py | node | tsx | ts-node | ruby | perl | php | java | (?:ba|z|da|k|fi)?sh
      | pwsh | env | exec | eval | command | xargs | timeout | time | nice | nohup | sudo | xvfb-run | ssh | coverage
      | uv | uvx | poetry | pipenv | pdm | hatch | rye | pixi | conda | mamba | micromamba | pipx | tox | nox
      | npx | pnpx | bunx | bundle | mise | nix | docker | docker-compose | podman"""
)
# These run tests or checks, whatever their arguments are.
_RUNNER = re.compile(
    r"""(?x) pytest | py\.test | unittest | doctest | nose2 | mypy | pyright | ruff | flake8 | pylint | black
      | jest | vitest | mocha | ava | tap | eslint | tsc | prettier | --test
      | rspec | rubocop | phpunit | pest | ctest | bats | prove | shellcheck | golangci-lint"""
)
# The word after these says what they do.
_TOOL = re.compile(
    r"""(?x) npm | pnpm | yarn | bun | deno | go | cargo | dotnet | mvn | gradle | make | just | task | rake | rails
      | mix | swift | zig | dart | flutter | composer | sbt | stack | cabal | bazel | playwright | git"""
)
_RUNS_THE_NEXT_WORD = {"run", "run-script", "exec", "x", "dlx", "tool", "task"}
_FLAG_WITHOUT_VALUE = re.compile(r"-[mquyeBE]|--|--(?:frozen|locked|offline|yes|quiet|dev|rm|(?:no|all)-[\w-]+)|-.*=.*")


def simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each part, with their quotes and without redirections."""
    words: list[str] = []
    for token in _TOKEN.finditer(command.replace("\\\n", " ") + "\n"):
        word = token["word"]
        is_leading_keyword = not words and word in _KEYWORDS
        if token["separator"] and words:
            yield words
            words = []
        elif word and not is_leading_keyword:
            words.append(word)


def without_assignments(words: Sequence[str]) -> Sequence[str]:
    """Without the leading `NAME=value` words."""
    return list(dropwhile(_ASSIGNMENT.match, words))


def program_of(words: Sequence[str]) -> str:
    command = without_assignments(words)
    return _program_name(command[0]) if command else ""


def runner_of(words: Sequence[str]) -> Sequence[str]:
    """The leading words that decide what is run, such as `uv run python -m pytest`. Empty if that is unknown."""
    start = len(words) - len(without_assignments(words))
    for index in range(start, len(words)):
        name = _program_name(words[index])
        may_be_a_flags_value = index > start and _may_take_a_value(words[index - 1])
        if is_launcher(name) or may_be_a_flags_value:
            continue
        if _RUNNER.fullmatch(name):
            return words[: index + 1]
        if _TOOL.fullmatch(name):
            return _with_verb(words, index)
        if _SCRIPT.fullmatch(words[index]):
            return _with_verb(words, index) or words[: index + 1]
        if index == start:  # an unknown program, whose arguments could mean anything
            break
    return ()


def is_launcher(program: str) -> bool:
    return bool(_LAUNCHER.fullmatch(program))


def is_open_ended(words: Sequence[str]) -> bool:
    """Whether further words, or its input, would choose the program that it runs: `sh`, `uv run`, `python -u`."""
    names = [_program_name(word) for word in without_assignments(words) if not word.startswith("-")]
    return not names or is_launcher(names[-1]) or names[-1] in _RUNS_THE_NEXT_WORD


def _with_verb(words: Sequence[str], tool_index: int) -> Sequence[str]:
    """The words up to the tool's verb, such as `npm run test`. Empty if it has none."""
    verb_index = tool_index + 1
    if verb_index < len(words) and words[verb_index] in _RUNS_THE_NEXT_WORD:
        verb_index += 1
    if verb_index >= len(words):
        return ()
    verb = words[verb_index]
    if is_launcher(verb) or not _VERB.fullmatch(verb):
        return ()
    return words[: verb_index + 1]


def _may_take_a_value(word: str) -> bool:
    return word.startswith("-") and not _FLAG_WITHOUT_VALUE.fullmatch(word)


def _program_name(word: str) -> str:
    return word.strip("'\"").rpartition("/")[2].removesuffix(".exe")
