"""Learning what the verify commands rest on, and which part of each only lints."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from cw_tui.core.checks.discover.findings import Survey
from cw_tui.core.checks.discover.tracing import Tracer
from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.python import PYTHON
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS, SETTINGS_AND_MANIFESTS
from cw_tui.core.checks.file_names import has_check_name
from cw_tui.core.checks.shell.steps import chained_steps
from cw_tui.core.checks.tree import Tree, folder_of, resolve

_PREPARES_THE_SHELL = re.compile(r"(?:cd|export|set|source|\.)(?:\s|$)|\w+=\S*$")
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTHON_FILES_SETTING = re.compile(r"(?m)^python_files *= *(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)")
_COVERAGE_THRESHOLD = re.compile(r"\b(?:coverageThreshold|thresholds)\b")
_QUOTED_FILE_OR_MODULE = re.compile(r"""["'](?:<rootDir>/)?([\w./-]+)["']""")


def survey(commands: Sequence[str], tree: Tree, ran: Collection[str] = ()) -> Survey:
    """`ran` are the files whose tests were seen to run."""
    found = Survey(list(commands))
    for command in commands:
        _add_command(found, command, tree)
    found.scripts -= found.product
    for folder in found.folders:
        for name in _PYTEST_SETTINGS:
            _add_pytest_settings(found, tree.text(resolve(folder, name)))
    for path in SETTINGS_AND_MANIFESTS.select(tree):
        found.scripts.update(_files_loaded_by(path, tree))
        if _COVERAGE_THRESHOLD.search(tree.text(path)):
            found.heeds_comments = True
    found.ran = {path for path in ran if not _is_product_with_tests(path, tree, found.doctests)}
    return found


def _trace(command: str, tree: Tree, found: Survey) -> Tracer:
    tracer = Tracer(tree, found)
    tracer.follow_shell(command, "")
    return tracer


def _add_command(found: Survey, command: str, tree: Tree) -> None:
    if not _trace(command, tree, found).lints:
        found.linting[command] = ""
        found.testing[command] = command
        return
    linting, testing = _split_off_linting(command, tree)
    found.linting[command] = linting
    found.testing[command] = testing
    if _trace(testing, tree, Survey()).lints:
        found.lints_inside.add(command)


def _split_off_linting(command: str, tree: Tree) -> tuple[str, str]:
    """A command's linting and its testing. Both get the steps that prepare the shell."""
    steps = chained_steps(command)
    preparing = list(filter(_PREPARES_THE_SHELL.match, steps)) if len(steps) > 1 else []
    linting = _linting_steps(steps, preparing, tree)
    if not linting:
        return "", command
    prepared_linting = " && ".join(step for step in steps if step in linting + preparing)
    testing = [step for step in steps if step not in linting]
    if testing == preparing:
        return prepared_linting, ""
    return prepared_linting, " && ".join(testing)


def _linting_steps(steps: list[str], preparing: list[str], tree: Tree) -> list[str]:
    linting = []
    folder_changes: list[str] = []
    for step in steps:
        in_its_folder = " && ".join([*folder_changes, step])
        if step not in preparing and _trace(in_its_folder, tree, Survey()).only_lints:
            linting.append(step)
        if step.startswith("cd "):
            folder_changes.append(step)
    return linting


def _add_pytest_settings(found: Survey, text: str) -> None:
    if "--doctest-modules" in text:
        found.doctests = True
    if "--cov" in text:
        found.heeds_comments = True
    python_files = _PYTHON_FILES_SETTING.search(text)
    if python_files:
        found.test_globs |= set(re.findall(r"[\w*?./-]+\.py", python_files[1])) - {"*.py"}


def _files_loaded_by(settings: str, tree: Tree) -> Iterator[str]:
    """The setup files and plugins that a runner's settings name."""
    text = tree.text(settings)
    for ecosystem in ECOSYSTEMS:
        for listed in re.findall(ecosystem.loaded_files, text):
            for name in _QUOTED_FILE_OR_MODULE.findall(listed):
                paths = [resolve(folder_of(settings), file) for file in _possible_files(name)]
                yield from (path for path in paths if path in tree)


def _possible_files(name: str) -> list[str]:
    files = [name, f"{name}.js", f"{name}.ts"]
    # A pytest plugin is often the product itself, so its name decides.
    if has_check_name(name) or "fixture" in name:
        files.append(name.replace(".", "/") + ".py")
    return files


def _is_product_with_tests(path: str, tree: Tree, doctests: bool) -> bool:
    """Of a file in which tests ran."""
    if path in PYTHON.code:
        return doctests and not re.search(PYTHON.test_content, tree.text(path))
    return path in CARGO.inline or "import.meta.vitest" in tree.text(path)
