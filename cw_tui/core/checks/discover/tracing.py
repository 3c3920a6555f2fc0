"""Following a command through scripts, package.json and Makefiles, and noting where it cannot be followed."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cw_tui.core.checks.discover import programs
from cw_tui.core.checks.discover.call import SHELLS, UNKNOWN, Call
from cw_tui.core.checks.discover.check_or_product import Judge, Judging, compares_output, is_shell, starts_programs
from cw_tui.core.checks.discover.findings import Survey
from cw_tui.core.checks.discover.names import builds, checks
from cw_tui.core.checks.discover.shell import calls
from cw_tui.core.checks.discover.steps import is_linter
from cw_tui.core.checks.ecosystems import ECOSYSTEMS, PROGRAMS, every, language_of
from cw_tui.core.checks.restore.makefile import Makefile
from cw_tui.core.checks.tree import Tree, resolve
from cw_tui.core.syntax.parsing import grammar_of

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""

_TASK_FILES = {name: files for ecosystem in ECOSYSTEMS for name, files in ecosystem.task_files.items()}
_PROJECTS, _SETTINGS = every("projects"), every("settings")
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.?venv)/")
_HEEDS_COMMENTS = re.compile(r"\b(?:tsc|coverage|c8|nyc)\b|--cov")
_RECIPE_LINE = re.compile(r"(?m)^[ \t]*(?:commands *=|- cmd:|[ \t@-])[ \t@-]*(.*)")
_MOST_TEXTS = 500
_DEEPEST = 20


@dataclass(frozen=True)
class _Place:
    """Where a call stands."""

    script: str
    """The file that it is in. Empty in a verify command, a package.json or a Makefile."""
    is_judged: bool
    """Whether a later step looks at what it printed or wrote."""
    is_last: bool


class Tracer:
    def __init__(self, tree: Tree, found: Survey) -> None:
        self._tree, self._found, self._judge = tree, found, Judge(tree)
        self._seen: set[tuple[object, ...]] = set()
        self._depth = 0
        self.lints = self._does_more = False

    @property
    def only_lints(self) -> bool:
        return self.lints and not self._does_more

    def shell(
        self, text: str, folder: str, script: str = "", arguments: Sequence[str] = (), *, is_judged: bool = False
    ) -> None:
        """`script` is the file that the text is from. `is_judged` says that its caller compares what it prints."""
        if (text, folder, *arguments) in self._seen:
            return
        if len(self._seen) >= _MOST_TEXTS or self._depth >= _DEEPEST:
            self._found.unfollowed.add(UNKNOWN)
            return
        self._seen.add((text, folder, *arguments))
        self._found.heeds_comments |= bool(_HEEDS_COMMENTS.search(text))
        found = calls(text, folder, script, arguments, lambda call: self._sourced(call, script))
        written = {word for call in found for word in (*call.writes, *call.option("-o", "--output"))}
        last_comparer = _last([programs.compares_results(call) for call in found])
        last_script = _last([programs.executed(call, self._tree) is not None for call in found])
        self._depth += 1
        for number, call in enumerate(found):
            is_read_by_a_script = call.is_captured and number < last_script and self._is_passed_on(found, number)
            place = _Place(script, is_judged or number < last_comparer or is_read_by_a_script, call is found[-1])
            if call.is_a("diff", "cmp"):
                self._comparison(call, written, script)
            for folder in self._folders(call.folder):
                self._call(replace(call, folder=folder), place)
        self._depth -= 1

    def _is_passed_on(self, found: list[Call], number: int) -> bool:
        """Whether the next call is a script that gets this one's output."""
        call, following = found[number], found[number + 1]
        is_given = not call.writes or not set(call.writes).isdisjoint((*following.words, *following.reads))
        return is_given and programs.executed(following, self._tree) is not None

    def _folders(self, folder: str) -> list[str]:
        if folder in self._tree.folders or not programs.is_pattern(folder):
            return [folder]
        inside = programs.matching(programs.as_glob(folder), sorted(self._tree.folders))
        return [each for each in inside if each.count("/") == folder.count("/")] or [folder]

    def _sourced(self, call: Call, script: str) -> str:
        word = programs.executed(call, self._tree) or ""
        paths = programs.files(programs.script_path(word, call, self._tree, script), self._tree)
        return "\n".join(self._tree.text(path) for path in paths if not _is_foreign(path))

    def _comparison(self, call: Call, written: set[str], script: str) -> None:
        """Of two files that both lie in the tree and that nothing writes, either may be the product."""
        operands = [word for word in call.words[1:] if word == "-" or not word.startswith("-")][:2]
        given = [word for word in operands if word not in (*written, "-")]
        if len(given) == 1 and len(operands) == 2:
            path = programs.script_path(given[0], call, self._tree, script)
            self._found.compared.update(programs.files(path, self._tree))

    def _call(self, call: Call, place: _Place) -> None:
        self._found.folders.add(call.folder)
        self._found.words.update(call.words)
        if _runs_a_module(call):
            self._module(call, place)
        elif is_linter(call):
            self.lints = self._found.heeds_comments = True
            self._found.scripts.update(map(call.path, call.option("--config", "--config-file")))
            self._note_read(call)
        elif call.is_a(*programs.SCRIPT_RUNNERS):
            self._package_scripts(call, place)
        elif call.is_a("make", "gmake"):
            self._make(call)
        elif call.is_a(*programs.COMPARERS):
            self._note_read(call)
        elif not call.is_a(*programs.BUILTINS):
            self._does_more = True
            self._program(call, place)

    def _module(self, call: Call, place: _Place) -> None:
        words = call.words[call.words.index("-m") + 1 :]
        module = words[0].replace(".", "/")
        candidates = [] if words[0] in programs.RUNNERS else [f"{module}.py", f"{module}/__main__.py"]
        own = [file for file in candidates if call.path(file) in self._tree or checks(module)]
        for file in own:
            # As a module, product code is started far more often than a check is.
            self._executes(file, replace(call, words=(file, *words[1:])), replace(place, script=place.script or file))
        if any(call.path(file) in self._tree for file in own):
            self._does_more = True
        else:
            self._call(replace(call, words=words), place)

    def _program(self, call: Call, place: _Place) -> None:
        self._found.doctests |= call.is_a("doctest") or "--doctest-modules" in call.words
        if call.is_a("doctest"):
            self._found.scripts.update(call.path(word) for word in call.operands if not language_of(word))
        for loaded in programs.preloaded(call):
            self._script(call.path(loaded), call)
        if call.is_a(*programs.RUNNERS):
            self._runner(call)
        elif call.program in _TASK_FILES:
            self._task_runner(call)
        elif text := programs.inline_program(call):
            self._launcher(text, call, call.program)
        elif word := programs.executed(call, self._tree):
            self._executes(word, call, place)
        elif call.is_a(*programs.UTILITIES, *programs.INTERPRETERS, *SHELLS):
            self._note_read(call)
        else:
            self._found.unfollowed.add(call.program)

    def _note_read(self, call: Call) -> None:
        for word in call.operands:
            self._found.read.update(programs.files(call.path(word), self._tree))

    def _runner(self, call: Call) -> None:
        plain = [word for word in call.operands if word not in programs.preloaded(call)]
        self._found.scripts.update(map(call.path, call.option("-c", "--config")))
        if call.is_a("unittest"):
            self._found.test_globs |= set(call.option("-p", "--pattern")) - {"*.py"}
            plain += [f"{word.replace('.', '/')}.py" for word in plain if re.fullmatch(r"[\w.]+", word)]
        if not any(re.match("--doctest|--findRelated|related$", word) for word in call.words):
            measured = call.option("--cov", "--ignore", "--deselect", "-c", "--config")
            self._found.named.update(call.path(word.partition("::")[0]) for word in plain if word not in measured)

    def _task_runner(self, call: Call) -> None:
        """It is not known which recipes run. So they only tell which programs are the product."""
        self._found.unfollowed.add(call.program)
        for path in map(call.path, _TASK_FILES[call.program]):
            if path not in _SETTINGS:
                self._found.scripts.add(path)
            text = self._tree.text(path)
            if path.endswith(".py") or (text, path) in self._seen:
                continue
            self._seen.add((text, path))
            recipes = Tracer(self._tree, Survey())
            recipes._seen, recipes._depth = self._seen, self._depth
            for line in _RECIPE_LINE.findall(text):
                recipes.shell(line, call.folder)
            self._found.product |= recipes._found.product

    def _executes(self, word: str, call: Call, place: _Place) -> None:
        path = programs.script_path(word, call, self._tree, place.script)
        if _is_foreign(path):
            return
        is_pattern = path not in self._tree and programs.is_pattern(path)
        is_from_nowhere = path not in self._tree and word.startswith("$")
        if programs.is_unknown(call) or is_from_nowhere or (is_pattern and "$" in path):
            self._found.unfollowed.add(call.program)
        if path not in self._tree and programs.as_glob(path):
            self._found.globs.add(programs.as_glob(path))
        arguments = call.words[call.words.index(word) + 1 :] if word in call.words else ()
        has_input = any(not each.startswith("-") for each in arguments) or bool(call.reads and word not in call.reads)
        for file in programs.files(path, self._tree):
            is_check = self._is_check(file, call, place, has_input=has_input, is_one_of_many=is_pattern)
            if is_check and place.script and self._may_be_a_module(file, call):
                self._found.possible.add(file)
                self._launcher(self._tree.text(file), call, file)
            elif is_check:
                self._script(file, call, arguments)
            elif place.is_judged and call.is_captured:
                self._found.product.add(file)
            else:
                self._found.read.add(file)

    def _is_check(self, path: str, call: Call, place: _Place, *, has_input: bool, is_one_of_many: bool) -> bool:
        """The more the call looks like a trial of the product, the more plainly the file has to be a check."""
        if call.is_a(*programs.SOURCING):
            return True
        if path not in self._tree and not self._tree.text(path):
            # It is yet to be written, is built, or git ignores it.
            is_prepared = builds(path) and not place.is_last
            return checks(path) or not (place.is_judged or is_prepared or (place.script and has_input))
        if checks(path) and not place.is_judged:
            return True
        judging = self._judge.of(path, call.folder)
        if place.is_judged and call.is_captured and has_input:
            return judging is Judging.CERTAINLY
        if place.is_judged:
            return judging >= Judging.LIKELY or (checks(path) and (judging > Judging.NOTHING or not call.is_captured))
        if builds(path) and (place.script or not place.is_last):
            return judging is Judging.CERTAINLY
        if path in PROGRAMS and place.script:
            return judging >= Judging.LIKELY
        if path in PROGRAMS:
            return judging > Judging.NOTHING or any(map(checks, call.words))
        return judging > Judging.NOTHING or not (place.script or is_one_of_many)

    def _may_be_a_module(self, path: str, call: Call) -> bool:
        if checks(path) or grammar_of(path) in (None, "bash") or call.is_a(*SHELLS, *programs.SOURCING):
            return False
        return self._judge.of(path, call.folder) is Judging.POSSIBLY

    def _script(self, path: str, call: Call, arguments: Sequence[str] = ()) -> None:
        text = self._tree.text(path)
        if "\0" in text or _is_foreign(path):
            return
        self._found.scripts.add(path)
        if call.is_a(*programs.SOURCING):
            return  # its calls are among those of the text that sources it
        if call.is_a(*SHELLS) or is_shell(path, text):
            self.shell(text, call.folder, path, arguments)
        else:
            self._launcher(text, call, path)

    def _launcher(self, text: str, call: Call, name: str) -> None:
        """A check in another language than shell. What it starts is taken from the file names in it."""
        if not starts_programs(text) or (text, call.folder) in self._seen:
            return
        self._seen.add((text, call.folder))
        self._found.unfollowed.add(name)
        is_judging = compares_output(text)
        for word in set(re.findall(r"""(?<=["'` ])[\w./-]+\.(?:sh|bash|py|[cm]?js)(?=["'` ])""", text)):
            path = programs.script_path(word, call, self._tree, name)
            if path not in self._tree:
                self._found.globs.add(f"/{path}")
            elif is_judging and not checks(path) and self._judge.of(path, call.folder) < Judging.LIKELY:
                self._found.product.add(path)

    def _package_scripts(self, call: Call, place: _Place) -> None:
        words = {"test" if word in ("t", "tst") else word for word in call.words[1:]}
        names = {f"{when}{word}" for word in words for when in ("pre", "", "post")}
        self._found.package_scripts |= names
        manifests = (path for path in self._tree if path.endswith("package.json") and path in _PROJECTS)
        ran = False
        for path in manifests:
            for name, text in package_scripts(self._tree.text(path)).items():
                if name in names or any(word.endswith("*") and name.startswith(word.rstrip("*")) for word in words):
                    self._found.package_scripts.add(name)
                    self.shell(text, path.rpartition("/")[0], is_judged=place.is_judged and call.is_captured)
                    ran = True
        if not ran and call.words[1:]:  # `yarn jest` starts a program
            self._call(replace(call, words=call.words[1:]), place)

    def _make(self, call: Call) -> None:
        folder = call.path("/".join(call.option("-C", "--directory")))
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
            if not lines or makefile.hides_commands(goal):
                self._found.unfollowed.add("make")
            self.shell("\n".join(f"( {line}\n)" for line in lines if line and line[0] != "#"), folder)


def package_scripts(manifest: str) -> dict[str, str]:
    """The scripts of a package.json, less the placeholder that `npm init` writes."""
    try:
        scripts = json.loads(manifest)["scripts"].items()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}
    return {name: text for name, text in scripts if isinstance(text, str) and "no test specified" not in text}


def _runs_a_module(call: Call) -> bool:
    """Not so `python check.py -m x`."""
    if not (call.is_a("python -m", "py -m", "coverage -m") or (programs.is_unknown(call) and "-m" in call.words[:2])):
        return False
    place = call.words.index("-m")
    return place + 1 < len(call.words) and not any(word.endswith(".py") for word in call.words[1:place])


def _is_foreign(path: str) -> bool:
    return path.startswith("/") or _INSTALLED.search(path) is not None


def _last(flags: list[bool]) -> int:
    return max((number for number, flag in enumerate(flags) if flag), default=-1)
