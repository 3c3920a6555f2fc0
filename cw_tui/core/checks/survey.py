"""Following the verify commands through scripts, package.json and Makefiles, to learn what they rest on."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from cw_tui.core.checks.ecosystems import CARGO, ECOSYSTEMS, PROGRAMS, PYTHON, SETUP, every, language_of
from cw_tui.core.checks.makefile import Makefile
from cw_tui.core.checks.names import builds, checks
from cw_tui.core.checks.shell import Call, calls
from cw_tui.core.checks.steps import is_linter
from cw_tui.core.checks.tree import Tree, resolve

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""

_RUNNERS = [name for ecosystem in ECOSYSTEMS for name in ecosystem.runners]
_TASK_FILES = {name: files for ecosystem in ECOSYSTEMS for name, files in ecosystem.task_files.items()}
_PROJECTS = every("projects")
_SHELLS = ("sh", "bash", "dash", "zsh", "source", ".")
_INTERPRETERS = ("python", "py", "coverage", "node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "pwsh")
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "turbo", "lerna", "npm-run-all", "run-s", "run-p")
_COMPARERS = ("diff", "cmp", "grep", "test", "[", "jq")
_PREPARING = ("cd", "export", "set", "source", ".")
_HELPER_FOLDERS = ("scripts", "script", "tools", "hack")
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.?venv)/")
_JUDGES = re.compile(
    r"(?i:assert|test|check|verif|exit|\bfail|fatal|panic|expect)|\b(?:raise|throw|abort|subprocess|child_process)\b"
)
_HEEDS_COMMENTS = re.compile(r"\b(?:tsc|coverage|c8|nyc)\b|--cov")
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


@dataclass
class Survey:
    scripts: set[str] = field(default_factory=set)
    """Files that a command executes or takes its settings from. The tree may lack some of them."""
    named: set[str] = field(default_factory=set)
    """The paths given to a test runner."""
    ran: set[str] = field(default_factory=set)
    """The files of tests that were seen to run, less product code with tests inside it."""
    compared: set[str] = field(default_factory=set)
    """The files that a program's output has to equal."""
    words: set[str] = field(default_factory=set)
    """Of all the calls."""
    test_globs: set[str] = field(default_factory=set)
    """The project's own names for test files."""
    doctests: bool = False
    """Whether the examples in Python's docstrings are run."""
    heeds_comments: bool = False
    """Whether a linter or a measure of coverage runs, which a comment in the code can silence."""
    lints_inside: set[str] = field(default_factory=set)
    """The commands whose testing starts a linter too, through a script or a Makefile."""
    package_scripts: set[str] = field(default_factory=set)
    make_names: set[str] = field(default_factory=set)
    """The targets and variables of the check."""
    make_goals: set[tuple[str, str]] = field(default_factory=set)
    """Each Makefile with a target that it is asked for."""
    overriding: set[str] = field(default_factory=set)
    """Paths at which a new file would stop make from running the check."""
    folders: set[str] = field(default_factory=lambda: {""})
    """Where programs start."""
    linting: dict[str, str] = field(default_factory=dict)
    """Of each command, the part that only reads the code. It may be empty."""
    testing: dict[str, str] = field(default_factory=dict)
    """Of each command, the rest."""


def survey(commands: Sequence[str], tree: Tree, ran: Collection[str] = ()) -> Survey:
    found = Survey()
    for command in commands:
        _Reader(tree, found).shell(command, "")
        found.linting[command], found.testing[command] = _divided(command, tree)
        (reader := _Reader(tree, Survey())).shell(found.testing[command], "")
        found.lints_inside |= {command} if reader.lints else set()
    for path in (resolve(folder, name) for folder in found.folders for name in _PYTEST_SETTINGS):
        found.doctests |= "--doctest-modules" in tree.text(path)
        found.heeds_comments |= "--cov" in tree.text(path)
        if setting := re.search(r"(?m)^python_files *= *(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", tree.text(path)):
            found.test_globs |= set(re.findall(r"[\w*?./-]+\.py", setting[1])) - {"*.py"}
    for path in filter(SETUP.__contains__, tree):
        found.scripts.update(_loaded_by(path, tree))
        found.heeds_comments |= bool(re.search(r"\b(?:coverageThreshold|thresholds)\b", tree.text(path)))
    found.ran = {path for path in ran if not _has_tests_inside(path, tree, found.doctests)}
    return found


def _has_tests_inside(path: str, tree: Tree, doctests: bool) -> bool:
    """Whether a file in which tests ran is product code."""
    if path in PYTHON.code:
        return doctests and not re.search(PYTHON.test_content, tree.text(path))
    return path in CARGO.inline or "import.meta.vitest" in tree.text(path)


def _loaded_by(settings: str, tree: Tree) -> Iterator[str]:
    """The set-up files that a runner's settings name. A plugin is often the product, so there the name decides."""
    folder, text = settings.rpartition("/")[0], tree.text(settings)
    for value in (value for ecosystem in ECOSYSTEMS for value in re.findall(ecosystem.loads, text)):
        for name in re.findall(r"""["'](?:<rootDir>/)?([\w./-]+)["']""", value):
            modules = [f"{name.replace('.', '/')}.py"] if checks(name) or "fixture" in name else []
            paths = (resolve(folder, file) for file in (name, f"{name}.js", f"{name}.ts", *modules))
            yield from filter(tree.__contains__, paths)


def _divided(command: str, tree: Tree) -> tuple[str, str]:
    """A command's linting and its testing, if it is a plain chain of `&&`."""
    steps = [step.strip() for step in command.split("&&")]
    if any(step.count(sign) % 2 for step in steps for sign in "'\"") or re.search(r"[(){};`\n]|\|\|", command):
        steps = [command]
    preparing = [step for step in steps if len(steps) > 1 and step.partition(" ")[0] in _PREPARING]
    linting = []
    for number, step in enumerate(steps):
        reader = _Reader(tree, Survey())
        reader.shell(" && ".join([*(each for each in steps[:number] if each.startswith("cd ")), step]), "")
        if step not in preparing and reader.only_lints:
            linting.append(step)
    if not linting:
        return "", command
    testing = [step for step in steps if step not in linting]
    with_preparing = " && ".join(step for step in steps if step in linting or step in preparing)
    return with_preparing, " && ".join(testing) if testing != preparing else ""


class _Reader:
    def __init__(self, tree: Tree, found: Survey) -> None:
        self._tree, self._found = tree, found
        self._seen: set[tuple[str, str]] = set()
        self.lints = self._does_more = False

    @property
    def only_lints(self) -> bool:
        return self.lints and not self._does_more

    def shell(self, text: str, folder: str, script: str | None = None) -> None:
        """`script` is the file that the text is from."""
        if (text, folder) in self._seen:
            return
        self._seen.add((text, folder))
        self._found.heeds_comments |= bool(_HEEDS_COMMENTS.search(text))
        found = calls(text, folder)
        last_comparer = max((number for number, call in enumerate(found) if call.is_a(*_COMPARERS)), default=-1)
        for number, call in enumerate(found):
            self._found.folders.add(call.folder)
            self._found.words.update(call.words)
            if call.is_a("diff", "cmp"):
                self._comparison(call, found, script)
            for word in self._executed(call):
                path = self._path(word, call.folder, script)
                if script is not None:
                    # Within a check, a program is what is being checked, unless it looks like a helper.
                    is_check = call.is_a("source", ".") or (path.split("/")[0] in _HELPER_FOLDERS and not builds(path))
                else:
                    is_check = number >= last_comparer and not (builds(path) and number + 1 < len(found))
                if is_check or checks(path):
                    self._script(path, call)

    def _comparison(self, call: Call, others: list[Call], script: str | None) -> None:
        """Of two files that both lie in the tree and that nothing writes, either may be the product."""
        operands = [word for word in call.words[1:] if word == "-" or not word.startswith("-")][:2]
        written = {word for other in others for word in other.option(">", "-o", "--output")}
        given = [word for word in operands if word not in (*written, "-", "<(")]
        paths = [self._path(word, call.folder, script) for word in given]
        if len(paths) == 1 and len(operands) == 2:
            self._found.compared.update(paths)

    def _executed(self, call: Call) -> list[str]:
        """Takes note of what the call says, and returns the words that name a file which it executes."""
        if call.is_a("python -m", "py -m", "coverage -m") or (call.words[0][:1] == "$" and "-m" in call.words[:2]):
            if not (rest := call.words[call.words.index("-m") + 1 :]) or call.words[1].endswith(".py"):
                return [call.words[1]]
            module = rest[0].replace(".", "/")
            own = [f"{module}.py", f"{module}/__main__.py"] if checks(module) and rest[0] not in _RUNNERS else []
            return own + self._executed(Call(rest, call.folder))
        if is_linter(call):
            self.lints = self._found.heeds_comments = True
            self._found.scripts.update(self._paths(call, "--config", "--config-file"))
        elif call.is_a(*_SCRIPT_RUNNERS):
            self._package_scripts(call)
        elif call.is_a("make", "gmake"):
            self._make(call)
        elif call.is_a(*_SHELLS) and (flags := [word for word in call.words if re.fullmatch(r"-\w*c", word)]):
            self.shell("\n".join(call.option(*flags)), call.folder)
        elif not call.is_a("echo", "set", "export", *_COMPARERS):
            self._does_more = True
            return self._run_by(call)
        return []

    def _run_by(self, call: Call) -> list[str]:
        loaded = call.option("--require", "--import", "--loader") + (call.option("-r") if call.is_a("node") else [])
        plain = [word for word in call.words[1:] if not word.startswith("-") and word not in loaded]
        self._found.scripts.update(resolve(call.folder, name) for name in _TASK_FILES.get(call.program, ()))
        self._found.doctests |= call.is_a("doctest") or "--doctest-modules" in call.words
        if call.is_a("doctest"):
            self._found.scripts.update(resolve(call.folder, word) for word in plain if not language_of(word))
        if call.is_a(*_RUNNERS):
            self._runner(call, plain)
            return loaded
        if call.is_a("node --check", "node -c", "node -e", "node -p", "python -c", "sh -n", "bash -n"):
            return []
        if call.is_a(*_SHELLS, *_INTERPRETERS, "go run") or re.fullmatch(r"\$\{?\w+\}?", call.words[0]):
            files = (word for word in plain if language_of(word) or resolve(call.folder, word) in self._tree)
            return [*loaded, *list(files)[:1]]
        return [call.words[0]] if "/" in call.words[0] else []

    def _runner(self, call: Call, plain: list[str]) -> None:
        self._found.scripts.update(self._paths(call, "-c", "--config"))
        if call.is_a("unittest"):
            self._found.test_globs |= set(call.option("-p", "--pattern")) - {"*.py"}
            plain = [*plain, *(f"{word.replace('.', '/')}.py" for word in plain if re.fullmatch(r"[\w.]+", word))]
        if not any(re.match("--doctest|--findRelated|related$", word) for word in call.words):
            measured = call.option("--cov", "--ignore", "--deselect", "-c", "--config")
            named = (word.partition("::")[0] for word in plain if word not in measured)
            self._found.named.update(resolve(call.folder, word) for word in named)

    def _script(self, path: str, call: Call) -> None:
        text = self._tree.text(path)
        if "\0" in text or _INSTALLED.search(path) or path.startswith("/"):
            return
        if text and path in PROGRAMS and not (checks(path) or _JUDGES.search(text) or any(map(checks, call.words))):
            return
        self._found.scripts.add(path)
        if call.is_a(*_SHELLS) or path.endswith(".sh") or re.match(r"#!.*sh\b", text):
            self.shell(text, call.folder, script=path)

    def _package_scripts(self, call: Call) -> None:
        words = {"test" if word in ("t", "tst") else word for word in call.words[1:]}
        names = {f"{when}{word}" for word in words for when in ("pre", "", "post")}
        self._found.package_scripts |= names
        manifests = (path for path in self._tree if path.endswith("package.json") and path in _PROJECTS)
        ran = False
        for path in manifests:
            for name, text in package_scripts(self._tree.text(path)).items():
                if name in names or any(word.endswith("*") and name.startswith(word.rstrip("*")) for word in words):
                    self._found.package_scripts.add(name)
                    self.shell(text, path.rpartition("/")[0])
                    ran = True
        if not ran and call.words[1:]:  # `yarn jest` starts a program
            self._executed(Call(call.words[1:], call.folder))

    def _make(self, call: Call) -> None:
        folder = resolve(call.folder, "/".join(call.option("-C", "--directory")))
        chosen = [resolve(folder, name) for name in call.option("-f", "--file") or MAKEFILES]
        path = next((path for path in chosen if path in self._tree), chosen[-1])
        included = Makefile(self._tree.text(path)).includes
        makefile = Makefile("\n".join(map(self._tree.text, [path, *(resolve(folder, name) for name in included)])))
        values = call.option("-C", "--directory", "-f", "--file")
        goals = [word for word in call.words[1:] if re.fullmatch(r"[A-Za-z_][\w./:-]*", word) and word not in values]
        for goal in goals or [makefile.default_goal]:
            names, lines = makefile.check(goal)
            self._found.make_goals.add((path, goal))
            self._found.make_names |= names
            if path in self._tree:
                # Make finds nothing to do for a target that is also a file, unless the recipe is what writes it.
                unwritten = [] if any(re.search(r"\$@| -o ", line) for line in lines) else filter(checks, names)
                self._found.overriding.update(
                    chosen[: chosen.index(path)], (resolve(folder, name) for name in unwritten)
                )
            self._does_more |= not lines
            self.shell("\n".join(f"( {line} )" for line in lines), folder)

    def _paths(self, call: Call, *options: str) -> list[str]:
        return [resolve(call.folder, value) for value in call.option(*options)]

    def _path(self, word: str, folder: str, script: str | None) -> str:
        """A variable at the start is taken for the script's own folder, or else for the working one."""
        rest = re.sub(r"^\$\{?\w+\}?/", "", word)
        beside = resolve((script or "").rpartition("/")[0], rest)
        return (
            beside
            if beside in self._tree and (rest != word or resolve(folder, rest) not in self._tree)
            else resolve(folder, rest)
        )


def package_scripts(manifest: str) -> dict[str, str]:
    """The scripts of a package.json, less the placeholder that `npm init` writes."""
    try:
        scripts = json.loads(manifest)["scripts"].items()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}
    return {name: text for name, text in scripts if isinstance(text, str) and "no test specified" not in text}
