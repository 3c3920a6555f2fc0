"""What cw knows of the programs that a check starts: which files they execute, and which only read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from cw_tui.core.checks.discover.call import OUTPUT, SHELLS, Call
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.ecosystems import ECOSYSTEMS, language_of
from cw_tui.core.checks.tree import Tree, resolve

RUNNERS = [name for ecosystem in ECOSYSTEMS for name in ecosystem.runners]
SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "turbo", "lerna", "npm-run-all", "run-s", "run-p")
SOURCING = ("source", ".")
INTERPRETERS = ("python", "py", "coverage", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "pwsh")
COMPARERS = ("diff", "cmp", "grep", "test", "[", "jq")
BUILTINS = (
    "echo", "printf", "set", "export", "exit", "return", "true", "false", ":", "local", "unset", "wait", "break",
    "continue", "shopt", "pwd",
)  # fmt: skip
# They start nothing of the project's, or only its tests.
UTILITIES = (
    "awk", "basename", "cat", "chmod", "command", "cp", "cut", "date", "dirname", "find", "git", "head", "ln", "ls",
    "mkdir", "mktemp", "mv", "readlink", "realpath", "rm", "sed", "seq", "sleep", "sort", "tail", "tee", "touch",
    "tr", "type", "uname", "uniq", "wc", "which", "cc", "c++", "gcc", "g++", "clang", "clang++", "rustc", "javac",
    "tsc", "cargo", "go", "py_compile", "compileall", "doctest", "coverage",
)  # fmt: skip
_ONLY_READING = ("node --check", "node -c", *(f"{shell} -n" for shell in SHELLS))
_VARIABLE = r"\$\w+"


def inline_program(call: Call) -> str:
    """The text of `python -c TEXT`, `node -e TEXT` or `python <<EOF`."""
    if call.is_a("python", "py"):
        options = call.option("-c")
    elif call.is_a("node", "ruby", "perl"):
        options = call.option("-e", "-p", "--eval")
    else:
        return ""
    if options:
        return options[0]
    return call.input if "-" in call.words or not call.operands else ""


def preloaded(call: Call) -> list[str]:
    return call.option("--require", "--import", "--loader") + (call.option("-r") if call.is_a("node") else [])


def is_unknown(call: Call) -> bool:
    """Whether the program is in a variable, or is one of several."""
    return "$" in call.program or call.words[0].startswith("{")


def executed(call: Call, tree: Tree) -> str | None:
    """The word that names the file which a call executes. It may be a glob, or be partly unknown."""
    if call.is_a(*_ONLY_READING) or inline_program(call):
        return None
    if call.is_a("run-parts") and call.operands:
        return f"{call.operands[0]}/*"
    is_a_choice_of_files = call.words[0].startswith("{") and files(call.path(call.words[0]), tree)
    if is_a_choice_of_files or not (call.is_a(*SHELLS, *SOURCING, *INTERPRETERS, "go run") or is_unknown(call)):
        return call.words[0] if is_a_choice_of_files or "/" in call.words[0] else None
    loaded = preloaded(call)
    for word in call.operands:
        if word not in loaded and (language_of(word) or is_pattern(word) or call.path(word) in tree):
            return word
    if call.is_a(*SHELLS, *SOURCING):
        given = (word for word in call.operands if word not in ("pipefail", "errexit", "nounset"))
        return next(given, None) or next(iter(call.reads), OUTPUT)
    if is_unknown(call):
        return call.words[0]
    return next(iter(call.reads), None)


def script_path(word: str, call: Call, tree: Tree, script: str = "") -> str:
    """An unknown folder at the start is taken for that of the calling `script`, or else for the working one."""
    rest = re.sub(rf"^{_VARIABLE}/", "", word)
    beside, here = resolve(script.rpartition("/")[0], rest), call.path(rest)
    return beside if beside in tree and (rest != word or here not in tree) else here


def is_pattern(path: str) -> bool:
    return re.search(r"[*?\[{$]", path) is not None


def as_glob(path: str) -> str:
    """An unknown part may be anything. Empty if not even the folder is known."""
    if re.match(r"[^/]*\$", path):
        return ""
    return "/" + re.sub(_VARIABLE, "*", path)


def files(path: str, tree: Tree) -> list[str]:
    """What a path or a glob stands for. A plain path stands for itself, even if the tree lacks it."""
    if path in tree or not is_pattern(path):
        return [path]
    return matching(as_glob(path), tree)


def matching(glob: str, paths: Iterable[str]) -> list[str]:
    """A glob is only compiled if some path has its plain start and end."""
    plain = re.split(r"[*?\[\]{}\\]", glob.strip("/"))
    start, end = plain[0].rstrip("/"), plain[-1].lstrip("/")
    likely = (path for path in paths if path.startswith(start) and end in path)
    return [path for path in likely if path in _compiled(glob)]


@lru_cache(maxsize=64)
def _compiled(glob: str) -> Globs:
    return Globs(glob)


def compares_results(call: Call) -> bool:
    """Not so a test of a counter, or of whether the last exit code was 0."""
    if not call.is_a("test", "["):
        return call.is_a(*COMPARERS)
    if "$?" in call.words:
        return "0" not in call.words
    return any(OUTPUT in word or word in ("-e", "-f", "-s", "-d") for word in call.words)
