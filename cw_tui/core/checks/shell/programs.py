"""What cw knows about the programs that a check starts: which files they execute, and which they only read."""

from __future__ import annotations

from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS, TEST_COMMANDS, language_of
from cw_tui.core.checks.shell.call import OUTPUT, SHELLS, ShellCall
from cw_tui.core.checks.shell.paths import expand_path, is_pattern
from cw_tui.core.checks.tree import Tree

TEST_RUNNERS = [name for ecosystem in ECOSYSTEMS for name in ecosystem.runners]
PACKAGE_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "turbo", "lerna", "npm-run-all", "run-s", "run-p")
SOURCING = ("source", ".")
INTERPRETERS = ("python", "py", "coverage", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "pwsh")
COMPARERS = ("diff", "cmp", "grep", "test", "[", "jq")
BUILTINS = (
    "echo", "printf", "set", "export", "exit", "return", "true", "false", ":", "local", "unset", "wait", "break",
    "continue", "shopt", "pwd",
)  # fmt: skip
# These start nothing of the project's, or only its tests.
UTILITIES = (
    "awk", "basename", "cat", "chmod", "command", "cp", "cut", "date", "dirname", "find", "git", "head", "ln", "ls",
    "mkdir", "mktemp", "mv", "readlink", "realpath", "rm", "sed", "seq", "sleep", "sort", "tail", "tee", "touch",
    "tr", "type", "uname", "uniq", "wc", "which", "cc", "c++", "gcc", "g++", "clang", "clang++", "rustc", "javac",
    "tsc", "py_compile", "compileall", "doctest", "coverage", *(command.split()[0] for command in TEST_COMMANDS),
)  # fmt: skip
_SYNTAX_CHECKERS = ("node --check", "node -c", *(f"{shell} -n" for shell in SHELLS))
_SHELL_OPTION_NAMES = ("pipefail", "errexit", "nounset")
_FILE_TESTS = ("-e", "-f", "-s", "-d")


def inline_program(call: ShellCall) -> str:
    """The text of `python -c TEXT`, `node -e TEXT` or `python <<EOF`."""
    if call.is_a("python", "py"):
        texts = call.option("-c")
    elif call.is_a("node", "ruby", "perl"):
        texts = call.option("-e", "-p", "--eval")
    else:
        return ""
    if texts:
        return texts[0]
    runs_its_input = "-" in call.words or not call.operands
    return call.input if runs_its_input else ""


def preloaded_files(call: ShellCall) -> list[str]:
    files = call.option("--require", "--import", "--loader")
    if call.is_a("node"):
        files += call.option("-r")
    return files


def is_unknown(call: ShellCall) -> bool:
    """Whether the program is in a variable, or is one of several."""
    return "$" in call.program or call.words[0].startswith("{")


def runs_a_module(call: ShellCall) -> bool:
    """True for `python -m x`, but not for `python check.py -m x`."""
    may_be_python = is_unknown(call) and "-m" in call.words[:2]
    if not (may_be_python or call.is_a("python -m", "py -m", "coverage -m")):
        return False
    words_before = call.words[1 : call.words.index("-m")]
    return bool(call.words_after("-m")) and not any(word.endswith(".py") for word in words_before)


def executed_word(call: ShellCall, tree: Tree) -> str | None:
    """The word that names the file which a call executes. It may be a glob, or be partly unknown."""
    if call.is_a(*_SYNTAX_CHECKERS) or inline_program(call):
        return None
    if call.is_a("run-parts") and call.operands:
        return f"{call.operands[0]}/*"
    first = call.words[0]
    is_choice_of_files = first.startswith("{") and expand_path(call.path(first), tree)
    if is_choice_of_files:
        return first
    if call.is_a(*SHELLS, *SOURCING, *INTERPRETERS, "go run") or is_unknown(call):
        return _interpreted_word(call, tree)
    return first if "/" in first else None


def _interpreted_word(call: ShellCall, tree: Tree) -> str | None:
    preloaded = preloaded_files(call)
    for word in call.operands:
        if word in preloaded:
            continue
        if language_of(word) or is_pattern(word) or call.path(word) in tree:
            return word
    return _presumed_script(call)


def _presumed_script(call: ShellCall) -> str | None:
    """What an interpreter runs when none of its operands looks like a file."""
    if call.is_a(*SHELLS, *SOURCING):
        operands = [word for word in call.operands if word not in _SHELL_OPTION_NAMES]
        if operands and operands[0]:
            return operands[0]
        return call.reads[0] if call.reads else OUTPUT
    if is_unknown(call):
        return call.words[0]
    return call.reads[0] if call.reads else None


def compares_results(call: ShellCall) -> bool:
    """A test of a counter does not count, nor a test of whether the last exit code was 0."""
    if not call.is_a("test", "["):
        return call.is_a(*COMPARERS)
    if "$?" in call.words:
        return "0" not in call.words
    return any(OUTPUT in word or word in _FILE_TESTS for word in call.words)
