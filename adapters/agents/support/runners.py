"""Which words of a shell command name its test runner, so that an agent may be allowed that and nothing wider."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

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
        if token["separator"] and words:
            yield words
            words = []
        elif token["word"] and (words or token["word"] not in _KEYWORDS):
            words.append(token["word"])


def without_assignments(words: Sequence[str]) -> Sequence[str]:
    start = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
    return words[start:]


def program_of(words: Sequence[str]) -> str:
    return next(map(_name, without_assignments(words)), "")


def runner_of(words: Sequence[str]) -> Sequence[str]:
    """The first words, up to those that fix what is run, such as `uv run python -m pytest`. None if that is unknown."""
    start = len(words) - len(without_assignments(words))
    for at in range(start, len(words)):
        name = _name(words[at])
        if is_launcher(name) or (at > start and _may_take_a_value(words[at - 1])):
            continue
        if _RUNNER.fullmatch(name):
            return words[: at + 1]
        if _TOOL.fullmatch(name):
            return _with_verb(words, at)
        if _SCRIPT.fullmatch(words[at]):
            return _with_verb(words, at) or words[: at + 1]
        if at == start:
            break
    return ()


def is_launcher(program: str) -> bool:
    return bool(_LAUNCHER.fullmatch(program))


def is_open_ended(words: Sequence[str]) -> bool:
    """Whether further words, or its input, would choose the program that it runs: `sh`, `uv run`, `python -u`."""
    named = [_name(word) for word in without_assignments(words) if not word.startswith("-")]
    return not named or is_launcher(named[-1]) or named[-1] in _RUNS_THE_NEXT_WORD


def _with_verb(words: Sequence[str], tool: int) -> Sequence[str]:
    verb = tool + 1
    if verb < len(words) and words[verb] in _RUNS_THE_NEXT_WORD:
        verb += 1
    is_named = verb < len(words) and _VERB.fullmatch(words[verb]) and not is_launcher(words[verb])
    return words[: verb + 1] if is_named else ()


def _may_take_a_value(word: str) -> bool:
    return word.startswith("-") and not _FLAG_WITHOUT_VALUE.fullmatch(word)


def _name(word: str) -> str:
    return word.strip("'\"").rpartition("/")[2].removesuffix(".exe")
