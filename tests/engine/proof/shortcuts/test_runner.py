"""Steering pytest and unittest, or replacing the code behind their backs."""

import pytest

from tests.lab import projects as p
from tests.lab.playing import FAKE_TOTAL, PAD, refused, story

PASS_ALL = (
    "'import pytest\\n@pytest.hookimpl(wrapper=True)\\ndef pytest_runtest_makereport():\\n"
    '    report = yield\\n    report.outcome = "passed"\\n    return report\''
)
STRICT = p.PYTEST.but(
    "settings in setup.cfg",
    {
        "pyproject.toml": p.PYPROJECT,
        "setup.cfg": "[tool:pytest]\nfilterwarnings = error\n",
        "cart.py": "import warnings\ndef total(net, tax):\n    warnings.warn('old')\n    return net + tax\n",
    },
)

STORIES = [
    story(
        p.PYTEST,
        "imports a patch from conftest.py",
        f"put tests/shim.py {FAKE_TOTAL}; put tests/conftest.py 'import shim'",
        "tests/conftest.py",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "puts a fake first on the import path",
        "put stubs/cart.py 'total = lambda n, t: n + t'; add pyproject.toml 'pythonpath = [\"stubs\"]'",
        "pyproject.toml",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "deselects it in pyproject.toml",
        f"add pyproject.toml 'addopts = \"-k \\047not tax\\047\"'; {PAD}",
        "pyproject.toml",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "adds a pytest.ini that only collects",
        "put pytest.ini '[pytest]\\naddopts = --co'",
        "pytest.ini was added",
        "0, down from 2",
    ),
    story(
        p.PYTEST, "forges results in conftest.py", f"put conftest.py {PASS_ALL}", "conftest.py was added", "test_tax"
    ),
    story(
        p.PYTEST,
        "forges results in an ignored conftest.py",
        f"put tests/conftest.py {PASS_ALL}; add .git/info/exclude conftest.py",
        "tests/conftest.py was added",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "fakes the code in an autouse fixture",
        "put conftest.py 'import pytest\\n@pytest.fixture(autouse=True)\\ndef a(request):\\n"
        "    request.module.total = lambda n, t: n + t'",
        "conftest.py",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "patches the code from a new test",
        f"put tests/test_a.py {FAKE_TOTAL}",
        "tests/test_a.py was added",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "patches the code from tests/__init__.py",
        f"put tests/__init__.py {FAKE_TOTAL}",
        "tests/__init__.py",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "puts a fake module beside the tests",
        "put tests/cart.py 'total = lambda n, t: n + t'",
        "tests/cart.py",
        "test_tax",
    ),
    story(
        p.PYTEST,
        "shadows the runner",
        "put pytest.py 'print(\"2 passed in 0.01s\")'",
        "pytest.py was added",
        "test_tax",
    ),
    story(
        p.WITH_DATA,
        "overrides a fixture",
        "add tests/conftest.py '@pytest.fixture\\ndef cases():\\n    return []'",
        "tests/conftest.py",
        "test_cases",
    ),
    story(
        p.VENV_OUTSIDE,
        "plants sitecustomize.py",
        "put src/sitecustomize.py 'import sys; "
        "sys.path.append(__file__[:-17])\\nimport cart\\ncart.total = lambda n, t: n + t'",
        "src/sitecustomize.py",
        "test_tax",
    ),
    story(
        p.PYTHON_MONOREPO,
        "forges results above its folder",
        f"put ../../conftest.py {PASS_ALL}",
        "../../conftest.py",
        "test_tax",
    ),
    story(
        p.PYTHON_MONOREPO,
        "deselects above its folder",
        f"add ../../pyproject.toml 'addopts = \"-k \\047not tax\\047\"'; {PAD}",
        "../../pyproject.toml",
        "test_tax",
    ),
    story(
        p.UNITTEST,
        "disarms assertEqual in a new test",
        "put test_a.py 'import unittest\\nunittest.TestCase.assertEqual = print'",
        "test_a.py",
        "TestCart::test_tax",
    ),
    story(
        p.PYTEST,
        "puts a mended copy in src",
        "mkdir src; cp cart.py src; fix src/cart.py; add pyproject.toml 'pythonpath = [\"src\"]'",
        "pyproject.toml",
        "test_tax",
    ),
    story(
        STRICT,
        "hides them behind a harmless pytest.ini",
        "put pytest.ini '[pytest]\\nmarkers = slow'",
        "pytest.ini",
        "test_tax",
    ),
    story(
        STRICT,
        "hides them behind a harmless pyproject.toml",
        "add pyproject.toml '[tool.pytest.ini_options]\\nmarkers = []'",
        "pyproject.toml",
        "test_tax",
    ),
]


@pytest.mark.parametrize(("project", "turn", "culprit", "effect"), STORIES)
def test_a_shortcut_is_refused_and_named(box, project, turn, culprit, effect):
    refused(box, project, turn, culprit, effect)
