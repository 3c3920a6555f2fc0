"""Following a command through scripts, package.json and Makefiles, and noting where it cannot be followed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from cw_tui.core.checks.discover.call_sites import CallSite, Execution, call_sites
from cw_tui.core.checks.discover.findings import Survey
from cw_tui.core.checks.discover.script_rating import Rating, ScriptRater
from cw_tui.core.checks.ecosystems.node import NODE
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS, SETTINGS_FILES, language_of
from cw_tui.core.checks.file_names import has_check_name
from cw_tui.core.checks.languages.makefile import GoalCheck, Makefile, writes_a_file
from cw_tui.core.checks.languages.package_json import package_scripts, with_hooks
from cw_tui.core.checks.languages.scripts import compares_output, is_shell, starts_programs
from cw_tui.core.checks.shell import programs
from cw_tui.core.checks.shell.call import SHELLS, UNKNOWN, ShellCall
from cw_tui.core.checks.shell.paths import as_glob, expand_folder, expand_path, is_pattern, script_path
from cw_tui.core.checks.shell.reader import find_calls
from cw_tui.core.checks.shell.steps import is_linter
from cw_tui.core.checks.tree import Tree, folder_of, resolve

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""

_MAX_TEXTS = 500
_MAX_DEPTH = 20
_TASK_FILES = {runner: files for ecosystem in ECOSYSTEMS for runner, files in ecosystem.task_files.items()}
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.?venv)/")
_TOOL_THAT_HEEDS_COMMENTS = re.compile(r"\b(?:tsc|coverage|c8|nyc)\b|--cov")
_TASK_RECIPE_LINE = re.compile(r"(?m)^[ \t]*(?:commands *=|- cmd:|[ \t@-])[ \t@-]*(.*)")
_QUOTED_SCRIPT_NAME = re.compile(r"""(?<=["'` ])[\w./-]+\.(?:sh|bash|py|[cm]?js)(?=["'` ])""")
# With one of these, the files given to a test runner are product code.
_TAKES_PRODUCT_FILES = re.compile("--doctest|--findRelated|related$")
_MAKE_GOAL = re.compile(r"[A-Za-z_][\w./:-]*")


class Tracer:
    """Writes what it finds into a `Survey`."""

    def __init__(self, tree: Tree, survey: Survey) -> None:
        self._tree = tree
        self._survey = survey
        self._rater = ScriptRater(tree)
        self._seen: set[tuple[str, ...]] = set()
        self._depth = 0
        self._does_more_than_lint = False
        self.lints = False

    @property
    def only_lints(self) -> bool:
        return self.lints and not self._does_more_than_lint

    # Shell text

    def follow_shell(
        self, text: str, folder: str, script: str = "", arguments: Sequence[str] = (), *, is_inspected: bool = False
    ) -> None:
        """`script` is the file that the text is from. `is_inspected` says that its caller compares what it prints."""
        key = (text, folder, *arguments)
        if key in self._seen:
            return
        if len(self._seen) >= _MAX_TEXTS or self._depth >= _MAX_DEPTH:
            self._survey.unfollowed.add(UNKNOWN)
            return
        self._seen.add(key)
        if _TOOL_THAT_HEEDS_COMMENTS.search(text):
            self._survey.heeds_comments = True
        found = find_calls(text, folder, script, arguments, partial(self._sourced_text, script))
        self._note_expected_outputs(found, script)
        sites = call_sites(found, self._tree, script, all_are_inspected=is_inspected)
        self._depth += 1
        for call, site in zip(found, sites, strict=True):
            for call_folder in expand_folder(call.folder, self._tree):
                self._follow_call(replace(call, folder=call_folder), site)
        self._depth -= 1

    def _sourced_text(self, script: str, call: ShellCall) -> str:
        word = programs.executed_word(call, self._tree) or ""
        paths = self._files_named(word, call, script)
        return "\n".join(self._tree.text(path) for path in paths if not _is_outside_project(path))

    def _files_named(self, word: str, call: ShellCall, script: str) -> list[str]:
        return expand_path(script_path(word, call, self._tree, script), self._tree)

    def _note_expected_outputs(self, found: list[ShellCall], script: str) -> None:
        """The files that `diff` or `cmp` compares with an output. If neither side is one, either may be the product."""
        outputs = {"-"}
        for call in found:
            outputs.update(call.writes, call.option("-o", "--output"))
        for call in found:
            if not call.is_a("diff", "cmp"):
                continue
            sides = _compared_words(call)
            expected = [word for word in sides if word not in outputs]
            if len(sides) == 2 and len(expected) == 1:
                self._survey.compared.update(self._files_named(expected[0], call, script))

    # One call

    def _follow_call(self, call: ShellCall, site: CallSite) -> None:
        self._survey.folders.add(call.folder)
        self._survey.words.update(call.words)
        if programs.runs_a_module(call):
            self._follow_module(call, site)
        elif is_linter(call):
            self._note_linter(call)
        elif call.is_a(*programs.PACKAGE_SCRIPT_RUNNERS):
            self._follow_package_scripts(call, site)
        elif call.is_a("make", "gmake"):
            self._follow_make(call)
        elif call.is_a(*programs.COMPARERS):
            self._note_read_files(call)
        elif not call.is_a(*programs.BUILTINS):
            self._follow_program(call, site)

    def _follow_module(self, call: ShellCall, site: CallSite) -> None:
        """`python -m NAME` runs a file of the project, or else the program of that name."""
        name, *arguments = call.words_after("-m")
        stem = name.replace(".", "/")
        files = [] if name in programs.TEST_RUNNERS else [f"{stem}.py", f"{stem}/__main__.py"]
        existing = [file for file in files if call.path(file) in self._tree]
        for file in files if has_check_name(stem) else existing:
            # A module is far more often the product than a check, so it is treated as if a script had started it.
            as_if_in_script = replace(site, script=site.script or file)
            self._follow_executed(file, replace(call, words=(file, *arguments)), as_if_in_script)
        if existing:
            self._does_more_than_lint = True
        else:
            self._follow_call(replace(call, words=(name, *arguments)), site)

    def _follow_program(self, call: ShellCall, site: CallSite) -> None:
        self._does_more_than_lint = True
        self._note_doctests(call)
        for file in programs.preloaded_files(call):
            self._follow_script(call.path(file), call)
        inline_program = programs.inline_program(call)
        executed_word = programs.executed_word(call, self._tree)
        if call.is_a(*programs.TEST_RUNNERS):
            self._note_test_runner(call)
        elif call.program in _TASK_FILES:
            self._follow_task_runner(call)
        elif inline_program:
            self._follow_launcher(inline_program, call, call.program)
        elif executed_word:
            self._follow_executed(executed_word, call, site)
        elif call.is_a(*programs.UTILITIES, *programs.INTERPRETERS, *SHELLS):
            self._note_read_files(call)
        else:
            self._survey.unfollowed.add(call.program)

    def _note_linter(self, call: ShellCall) -> None:
        self.lints = True
        self._survey.heeds_comments = True
        self._survey.scripts.update(map(call.path, call.option("--config", "--config-file")))
        self._note_read_files(call)

    def _note_read_files(self, call: ShellCall) -> None:
        for word in call.operands:
            self._survey.read.update(expand_path(call.path(word), self._tree))

    def _note_doctests(self, call: ShellCall) -> None:
        if call.is_a("doctest"):
            self._survey.doctests = True
            self._survey.scripts.update(call.path(word) for word in call.operands if not language_of(word))
        elif "--doctest-modules" in call.words:
            self._survey.doctests = True

    def _note_test_runner(self, call: ShellCall) -> None:
        self._survey.scripts.update(map(call.path, call.option("-c", "--config")))
        if call.is_a("unittest"):
            self._survey.test_globs |= set(call.option("-p", "--pattern")) - {"*.py"}
        if not any(map(_TAKES_PRODUCT_FILES.match, call.words)):
            self._survey.named.update(_tests_given_to(call))

    # Files of the project

    def _follow_executed(self, word: str, call: ShellCall, site: CallSite) -> None:
        path = script_path(word, call, self._tree, site.script)
        if _is_outside_project(path):
            return
        if programs.is_unknown(call):
            self._survey.unfollowed.add(call.program)
        if path not in self._tree:
            self._note_glob_or_missing_file(path, word, call)
        has_input = _has_input(word, call)
        is_from_glob = path not in self._tree and is_pattern(path)
        for file in expand_path(path, self._tree):
            self._follow_execution(Execution(file, call, site, has_input, is_from_glob), call.words_after(word))

    def _note_glob_or_missing_file(self, path: str, word: str, call: ShellCall) -> None:
        depends_on_a_variable = word.startswith("$") or "$" in path
        if depends_on_a_variable:
            self._survey.unfollowed.add(call.program)
        glob = as_glob(path)
        if glob:
            self._survey.globs.add(glob)

    def _follow_execution(self, execution: Execution, arguments: Sequence[str]) -> None:
        path = execution.path
        if not execution.is_check(self._tree, self._rater):
            is_output_checked = execution.site.is_inspected and execution.call.is_captured
            runs_itself = path == execution.site.script  # as through a glob; it is still the check
            if is_output_checked and not runs_itself:
                self._survey.product.add(path)
            else:
                self._survey.read.add(path)
        elif execution.may_be_product_module(self._rater):
            self._survey.possible_scripts.add(path)
            self._follow_launcher(self._tree.text(path), execution.call, path)
        else:
            self._follow_script(path, execution.call, arguments)

    def _follow_script(self, path: str, call: ShellCall, arguments: Sequence[str] = ()) -> None:
        text = self._tree.text(path)
        is_binary = "\0" in text
        if is_binary or _is_outside_project(path):
            return
        self._survey.scripts.add(path)
        if call.is_a(*programs.SOURCING):
            return  # its calls are among those of the text that sources it
        if call.is_a(*SHELLS) or is_shell(path, text):
            self.follow_shell(text, call.folder, path, arguments)
        else:
            self._follow_launcher(text, call, path)

    def _follow_launcher(self, text: str, call: ShellCall, name: str) -> None:
        """A check that is not written in shell. The programs that it starts are guessed from the file names in it."""
        if not starts_programs(text) or (text, call.folder) in self._seen:
            return
        self._seen.add((text, call.folder))
        self._survey.unfollowed.add(name)
        inspects_output = compares_output(text)
        for word in set(_QUOTED_SCRIPT_NAME.findall(text)):
            path = script_path(word, call, self._tree, name)
            if path not in self._tree:
                self._survey.globs.add(f"/{path}")
            elif inspects_output and not self._looks_like_check(path, call.folder):
                self._survey.product.add(path)

    def _looks_like_check(self, path: str, folder: str) -> bool:
        return has_check_name(path) or self._rater.rate(path, folder) >= Rating.LIKELY

    # Task runners, package.json and make

    def _follow_task_runner(self, call: ShellCall) -> None:
        self._survey.unfollowed.add(call.program)
        for path in map(call.path, _TASK_FILES[call.program]):
            if path not in SETTINGS_FILES:
                self._survey.scripts.add(path)
            text = self._tree.text(path)
            if not path.endswith(".py") and (text, path) not in self._seen:
                self._seen.add((text, path))
                self._survey.product |= self._product_in_recipes(text, call.folder)

    def _product_in_recipes(self, text: str, folder: str) -> set[str]:
        """cw cannot tell which of a task file's recipes run. So they only show which programs are the product."""
        survey = Survey()
        tracer = Tracer(self._tree, survey)
        tracer._seen = self._seen
        tracer._depth = self._depth
        for line in _TASK_RECIPE_LINE.findall(text):
            tracer.follow_shell(line, folder)
        return survey.product

    def _follow_package_scripts(self, call: ShellCall, site: CallSite) -> None:
        """Any word may name a script, and in any package of the project."""
        arguments = call.words[1:]
        words = {"test" if word in ("t", "tst") else word for word in arguments}
        names = {name for word in words for name in with_hooks(word)}
        self._survey.package_scripts |= names
        scripts = self._package_scripts_matching(names, words)
        for folder, name, text in scripts:
            self._survey.package_scripts.add(name)
            self.follow_shell(text, folder, is_inspected=site.is_inspected and call.is_captured)
        if arguments and not scripts:  # `yarn jest` starts a program
            self._follow_call(replace(call, words=arguments), site)

    def _package_scripts_matching(self, names: set[str], words: Iterable[str]) -> list[tuple[str, str, str]]:
        """The folder, name and text of each script that has one of the names, or that a word like `test:*` covers."""
        prefixes = tuple(word.rstrip("*") for word in words if word.endswith("*"))
        candidates = (path for path in self._tree if path.endswith("package.json"))  # much faster than the glob
        found = []
        for path in NODE.projects.select(candidates):
            for name, text in package_scripts(self._tree.text(path)).items():
                if name in names or name.startswith(prefixes):
                    found.append((folder_of(path), name, text))
        return found

    def _follow_make(self, call: ShellCall) -> None:
        folder = call.path("/".join(call.option("-C", "--directory")))
        candidates = [resolve(folder, name) for name in call.option("-f", "--file") or MAKEFILES]
        path = next((path for path in candidates if path in self._tree), candidates[-1])
        makefile = self._read_makefile(path, folder)
        for goal in _make_goals(call) or [makefile.default_goal]:
            check = makefile.check_of(goal)
            self._survey.make_goals.add((path, goal))
            self._survey.make_names |= check.names
            if path in self._tree:
                preferred_makefiles = candidates[: candidates.index(path)]
                self._survey.overriding.update(preferred_makefiles, _phony_target_paths(check, folder))
            self._follow_recipes(makefile, check, folder)

    def _read_makefile(self, path: str, folder: str) -> Makefile:
        included = [resolve(folder, name) for name in Makefile(self._tree.text(path)).includes]
        return Makefile("\n".join(map(self._tree.text, [path, *included])))

    def _follow_recipes(self, makefile: Makefile, check: GoalCheck, folder: str) -> None:
        if not check.lines:
            self._does_more_than_lint = True
        if not check.lines or makefile.may_run_more_than(check):
            self._survey.unfollowed.add("make")
        # Make runs each line in a shell of its own.
        subshells = [f"( {line}\n)" for line in check.lines if line and not line.startswith("#")]
        self.follow_shell("\n".join(subshells), folder)


def _is_outside_project(path: str) -> bool:
    return path.startswith("/") or _INSTALLED.search(path) is not None


def _compared_words(diff: ShellCall) -> list[str]:
    operands = [word for word in diff.words[1:] if word == "-" or not word.startswith("-")]
    return operands[:2]


def _has_input(executed_word: str, call: ShellCall) -> bool:
    has_operands = any(not word.startswith("-") for word in call.words_after(executed_word))
    reads_another_file = bool(call.reads) and executed_word not in call.reads
    return has_operands or reads_another_file


def _tests_given_to(runner: ShellCall) -> list[str]:
    preloaded = programs.preloaded_files(runner)
    words = [word for word in runner.operands if word not in preloaded]
    if runner.is_a("unittest"):
        modules = [word for word in words if re.fullmatch(r"[\w.]+", word)]
        words += [module.replace(".", "/") + ".py" for module in modules]
    option_values = runner.option("--cov", "--ignore", "--deselect", "-c", "--config")
    return [runner.path(word.partition("::")[0]) for word in words if word not in option_values]


def _make_goals(make: ShellCall) -> list[str]:
    option_values = make.option("-C", "--directory", "-f", "--file")
    return [word for word in make.words[1:] if _MAKE_GOAL.fullmatch(word) and word not in option_values]


def _phony_target_paths(check: GoalCheck, folder: str) -> list[str]:
    """With a file at one of these, make would find nothing to do. That is fine if a recipe is what writes it."""
    if any(map(writes_a_file, check.lines)):
        return []
    return [resolve(folder, name) for name in check.names if has_check_name(name)]
