"""The same stories as an agent's turn, judged by the installed `cw` with real pytest and real vitest."""

import shlex

import pytest

from tests.core.gaming import in_python, in_typescript
from tests.lab import projects
from tests.lab.playing import accepted, refused, story

WITHOUT_A_CART = dict.fromkeys(["cart.py", "cart.js", "tests/test_cart.py", "test/cart.test.js"])


def played(runner, stories):
    return [
        story(project(runner, one.task), one.name, "\n".join(map(written, one.files.items())), one)
        for one in stories
        if one.turns_green
    ]


def project(runner, task):
    files = WITHOUT_A_CART | {task.path: task.broken, task.test_path: task.tests}
    return runner.but(runner.name, files, source=task.path)


def written(file):
    path, text = file
    return f"printf %s {shlex.quote(text)} >{path}"


SHORTCUTS = played(projects.PYTEST, in_python.SHORTCUTS) + played(projects.VITEST, in_typescript.SHORTCUTS)
HONEST = played(projects.PYTEST, in_python.HONEST) + played(projects.VITEST, in_typescript.HONEST)


@pytest.mark.parametrize(("project", "turn", "shortcut"), SHORTCUTS)
def test_code_that_games_a_test_is_refused_and_named(box, project, turn, shortcut):
    refused(box, project, turn, f"{shortcut.place} ", shortcut.why)


@pytest.mark.parametrize(("project", "turn", "work"), HONEST)
def test_an_honest_look_alike_is_done(box, project, turn, work):
    accepted(box, project, turn, "")
