"""Learning what the verify commands rest on, and which part of each only lints."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from cw_tui.core.checks.discover.findings import Survey
from cw_tui.core.checks.discover.names import checks
from cw_tui.core.checks.discover.steps import chained_steps
from cw_tui.core.checks.discover.tracing import Tracer
from cw_tui.core.checks.ecosystems import CARGO, ECOSYSTEMS, PYTHON, SETUP
from cw_tui.core.checks.tree import Tree, resolve

_PREPARES = re.compile(r"(?:cd|export|set|source|\.)(?:\s|$)|\w+=\S*$")
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def survey(commands: Sequence[str], tree: Tree, ran: Collection[str] = ()) -> Survey:
    found = Survey(list(commands))
    for command in commands:
        tracer = Tracer(tree, found)
        tracer.shell(command, "")
        found.linting[command], found.testing[command] = _divided(command, tree) if tracer.lints else ("", command)
        if tracer.lints and _traced(found.testing[command], tree).lints:
            found.lints_inside.add(command)
    found.scripts -= found.product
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
    """A command's linting and its testing. Both get the steps that prepare the shell."""
    steps = chained_steps(command)
    preparing = [step for step in steps if len(steps) > 1 and _PREPARES.match(step)]
    linting = []
    for number, step in enumerate(steps):
        moves = [earlier for earlier in steps[:number] if earlier.startswith("cd ")]
        if step not in preparing and _traced(" && ".join([*moves, step]), tree).only_lints:
            linting.append(step)
    if not linting:
        return "", command
    testing = [step for step in steps if step not in linting]
    with_preparing = " && ".join(step for step in steps if step in linting or step in preparing)
    return with_preparing, " && ".join(testing) if testing != preparing else ""


def _traced(command: str, tree: Tree) -> Tracer:
    tracer = Tracer(tree, Survey())
    tracer.shell(command, "")
    return tracer
