"""Python: pytest, unittest, tox, nox and the linters."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest, SummaryFormat
from cw_tui.core.checks.globs import Globs

CONFTEST = Globs("conftest.py")

PYTHON = Ecosystem(
    "python",
    code=Globs("*.{py,pyc}"),
    projects=Globs("pyproject.toml", "setup.py", "setup.cfg"),
    runners=("pytest", "py.test", "unittest"),
    test_commands=("pytest", "unittest"),
    coverage_tools=("coverage",),
    linters=("ruff", "flake8", "pylint", "black", "isort", "mypy", "pyright"),
    tests=Globs("test_*.py"),
    maybe_tests=Globs("*_test.py", "test*.py"),
    test_content=r"\bdef test_|\bTestCase\b|\bpytest\b|\bunittest\b|(?m:^assert )",
    # A test framework, or a function that ends in an assertion.
    helper_content=r"(?m)^(?:import|from) (?:pytest|unittest|hypothesis)\b|^ +assert .*\s*?(?:\n\S|\Z)",
    imports=(
        r"\bfrom (?P<module>[\w.]+) import \((?P<names>[\w\s,]+)\)",
        r"\bfrom (?P<module>[\w.]+) import (?P<names>\w[\w, ]*\b)",
        r"(?m)^(?P<module>)import (?P<names>\w[\w, ]*\b)(?!\.)",
    ),
    settings=Globs(*CONFTEST.patterns, "{,.}pytest.{ini,toml}", "tox.{ini,toml}", "noxfile.py", ".coveragerc"),
    settings_marker=r"pytest\.(?:ini|toml)\n|\[(?:tool[.:])?pytest",
    harmless_settings={
        "markers": r"\[(?:\s*(?:\"(?:\\.|[^\"\\])*+\"|'[^']*+'),?)*+\s*\]|(?!\[).*(?:\n[ \t]++(?!\w+ *=)\S.*)*",
        "asyncio_mode": "[\"']?auto[\"']?",
        "asyncio_default_fixture_loop_scope": r"[\"']?\w+[\"']?",
        "pythonpath": r"\[?(?:[\"']?(?:\./src|src|\.)/?[\"']?,? ?)+\]?",
        "addopts": r"\[?[\"']?--import-mode[= ]importlib[\"']?\]?",
    },
    loaded_files=r"\bpytest_plugins *= *([\[(][^\])]{0,2000}|.*)",
    task_files={"tox": ("tox.ini",), "nox": ("noxfile.py",)},
    steering=Globs("{site,user}customize{,.py,.pyc}"),
    runner_modules=("pytest", "_pytest", "pluggy", "unittest", "doctest", "mypy", "ruff", "flake8"),
    manifests=(
        Manifest(
            Globs("pyproject.toml"),
            "toml",
            ("tool.{pytest,coverage,tox,poe}", "tool.pdm.scripts"),
            harmless_in=("tool.pytest", "tool.pytest.ini_options"),
        ),
        Manifest(Globs("setup.cfg"), "ini", ("tool:pytest", "coverage:*", "tox:*", "testenv*")),
    ),
    dependencies=Globs("site-packages"),
    caches=Globs("__pycache__", ".tox", ".nox"),
    path_lists=Globs("requirements*.{txt,in}", "Pipfile", "uv.toml"),
    env={"PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1", "PIP_DRY_RUN": "1"},
    summaries=(
        SummaryFormat(
            r"(?:=+ )?(?:\d+ [a-z]|no tests ran).* in \d+\.\d+s\b|SUBFAIL",
            r"(\d+) (?:passed|failed|xpassed)",
            "^SUBFAIL",
        ),
        SummaryFormat(
            r"Ran \d+ tests? in |(?:OK|FAILED) \(|ERROR: .*\._FailedTest",
            r"Ran (\d+)",
            r"(?:skipped|expected failures)=(\d+)|\._FailedTest",
            lines_per_run=2,
        ),
    ),
    too_few_tests=(
        r"^Coverage failure: ",
        r"^FAIL Required test coverage",
        r"^(?:=+ )?(?:no tests ran|\d+ deselected) in ",
    ),
    failure_lines=(
        r"(?:FAILED|ERROR|SUBFAILED\S*) ([^\s(]\S*\.\w+(?:::.+?)?)(?: - .*)?$",
        r"ERROR: (\S+) \(unittest\.loader\.",
        r"(?:FAIL|ERROR): (\w+) \((?:\w+\.)*?([A-Z]\w*)[\w.]*\)",
        r"(?:FAIL|ERROR): (\w+) \([\w.]+\)",
    ),
)
