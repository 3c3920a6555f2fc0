"""Reads unittest, and the runners that build on its TextTestRunner, as Django's does."""

from __future__ import annotations

import functools
import os
import re
import sys
import unittest
from typing import TYPE_CHECKING, Any, NamedTuple

from .report import FAILED, PASSED, SKIPPED, Report, Request, exception_line, is_python_test_file

if TYPE_CHECKING:
    from collections.abc import Callable


class _Test(NamedTuple):
    file: str
    title: str
    name: str
    is_example: bool = False


class _Run:
    """From the loading of the tests, which runs the project's code, until the outermost runner returns."""

    current: _Run | None = None

    def __init__(self, report: Report) -> None:
        self.report = report
        self.is_loading = True
        self.started: dict[int, list[_Test]] = {}


def hook_unittest(_module: Any) -> None:
    _wrap(unittest.TestProgram, "createTests", _load)
    _wrap(unittest.TestProgram, "runTests", _run_with_any_runner)
    _wrap(unittest.TestLoader, "loadTestsFromName", _load_by_name)
    _wrap(unittest.TextTestRunner, "run", _run)
    _wrap(unittest.TestResult, "startTest", _start_test)


def hook_django(module: Any) -> None:
    _wrap(module.DiscoverRunner, "build_suite", _load_for_django)
    _wrap(module.DiscoverRunner, "run_tests", _run_with_any_runner)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    usual = getattr(owner, name)

    @functools.wraps(usual)
    def method(*arguments: Any, **options: Any) -> Any:
        return wrapper(usual, *arguments, **options)

    setattr(owner, name, method)


def _begin() -> _Run | None:
    report = Report.begin()
    if not report:
        return None
    _Run.current = _Run(report)
    return _Run.current


def _load(usual: Any, *arguments: Any, **options: Any) -> Any:
    run = _begin()
    try:
        return usual(*arguments, **options)
    except Exception as error:
        if run:
            _Run.current = None
            run.report.add_error("", f"{type(error).__name__}: {error}")
            run.report.finish()
        raise


def _load_for_django(usual: Any, runner: Any, *arguments: Any, **options: Any) -> Any:
    def build_suite() -> Any:
        if _Run.current and _Run.current.is_loading and _Run.current.report.request.runs_past_failures:
            runner.failfast = False  # its parallel suite keeps a copy
        return usual(runner, *arguments, **options)

    return _load(build_suite)


def _load_by_name(usual: Any, loader: Any, name: str, *arguments: Any, **options: Any) -> Any:
    """unittest itself goes on only after an ImportError."""
    try:
        return usual(loader, name, *arguments, **options)
    except Exception:
        run = _Run.current
        if not (run and run.is_loading and run.report.request.runs_past_failures):
            raise
        return sys.modules["unittest.loader"]._make_failed_import_test(name, loader.suiteClass)[0]


def _run_with_any_runner(usual: Any, *arguments: Any, **options: Any) -> Any:
    is_outermost = _Run.current is None or _Run.current.is_loading
    try:
        return usual(*arguments, **options)
    finally:
        unread = _Run.current
        left_while_loading = isinstance(sys.exc_info()[1], SystemExit) and not (unread and unread.started)
        if is_outermost and unread and unread.is_loading and not left_while_loading:
            _Run.current = None
            unread.report.withdraw()


def _start_test(usual: Any, result: Any, test: Any) -> Any:
    run = _Run.current
    if run and isinstance(test, unittest.TestCase):
        run.started.setdefault(id(result), []).append(_describe(test, run.report.request))
    return usual(result, test)


def _run(usual: Any, runner: Any, test: Any) -> Any:
    run = _Run.current or _begin()
    if not run or not run.is_loading:
        return usual(runner, test)
    run.is_loading = False
    report = run.report
    if report.request.runs_past_failures:
        runner.failfast = False
    if report.request.only is not None:
        _select(test, report.request)
    result = usual(runner, test)
    _Run.current = None
    _record(report, run.started.get(id(result), []), result)
    report.finish()
    if report.is_excused():  # every caller takes its exit code from these
        result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        result.testsRun = result.testsRun or 1
    return result


def _select(suite: Any, request: Request) -> None:
    def is_wanted(test: Any) -> bool:
        if not isinstance(test, unittest.TestCase) or _is_from_the_loader(test):
            return True
        described = _describe(test, request)
        return request.selects(described.file, described.name)

    if isinstance(suite, unittest.TestSuite) and hasattr(suite, "_tests"):
        suite._tests = list(filter(is_wanted, suite._tests))
        for each in suite._tests:
            _select(each, request)


def _record(report: Report, started: list[_Test], result: Any) -> None:
    request = report.request
    outcomes = {test: (PASSED, "") for test in started if test.title}
    for test, _ in (*result.skipped, *result.expectedFailures):
        if _is_a_test(test) and not hasattr(test, "test_case"):  # a subtest has one
            outcomes[_describe(test, request)] = (SKIPPED, "")
    surprises = [(test, "Unexpected success") for test in result.unexpectedSuccesses]
    for failed, traceback in reversed([*result.failures, *result.errors, *surprises]):
        test = getattr(failed, "test_case", failed)
        if _is_a_test(test):
            outcomes[_describe(test, request)] = (FAILED, exception_line(traceback))
        else:
            report.add_error(_place_of_error(test, request), exception_line(traceback))
    for test, (outcome, message) in outcomes.items():
        report.add_test(f"{test.file}::{test.title}", outcome, test.file, test.name, message)
    files = {test.file for test in outcomes if not test.is_example}
    report.test_files.update(filter(is_python_test_file, files))


def _is_from_the_loader(test: Any) -> bool:
    return type(test).__module__ == "unittest.loader"


def _is_a_test(test: Any) -> bool:
    return isinstance(test, unittest.TestCase) and not _is_from_the_loader(test)


def _describe(test: Any, request: Request) -> _Test:
    if _is_from_the_loader(test):
        return _Test("", "", "")
    example = getattr(test, "_dt_test", None)
    if example:
        return _Test(request.relative(example.filename or "."), example.name, example.name, is_example=True)
    function = getattr(test, "_testFunc", None)
    if function:
        return _Test(_file_of(function.__module__, request), function.__name__, function.__name__)
    name = getattr(test, "_testMethodName", "runTest")
    return _Test(_file_of(type(test).__module__, request), f"{type(test).__name__}::{name}", name)


def _place_of_error(test: Any, request: Request) -> str:
    """It is a module that did not load, or a hook such as `tearDownClass (tests.test_cart.Cart)`."""
    hook = re.search(r"\((.+)\)", getattr(test, "description", ""))
    dotted = hook[1] if hook else getattr(test, "_testMethodName", "")
    while dotted:
        file = _file_of(dotted, request)
        if file:
            return file
        dotted = dotted.rpartition(".")[0]
    return ""


def _file_of(module: str, request: Request) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    if loaded:
        return request.relative(loaded)
    # Of a module that was named to it and did not load, unittest keeps only the last part of the name.
    named = [re.sub(r"\.py$", "", argument).replace("/", ".") for argument in sys.argv[1:]]
    whole = next((name for name in named if name.endswith(f".{module}")), module)
    for folder in sys.path:
        path = os.path.join(folder, *whole.split("."))
        for candidate in (f"{path}.py", path):
            if os.path.exists(candidate):
                return request.relative(candidate)
    return ""
