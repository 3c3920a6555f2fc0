"""Reads unittest, and the runners that build on its TextTestRunner, as Django's does."""

from __future__ import annotations

import functools
import os
import re
import sys
import unittest
from typing import TYPE_CHECKING, Any, NamedTuple

from .report import FAILED, PASSED, SKIPPED, ProbeRequest, RunnerReport, exception_line, is_python_test_file

if TYPE_CHECKING:
    from collections.abc import Callable


class _DescribedTest(NamedTuple):
    file: str
    title: str
    name: str
    is_doctest: bool = False


class _UnittestRun:
    """From the loading of the tests, which runs the project's code, until the outermost runner returns."""

    current: _UnittestRun | None = None

    def __init__(self, report: RunnerReport) -> None:
        self.report = report
        self.is_loading = True
        self.started: dict[int, list[_DescribedTest]] = {}
        """The tests that have started, by the id of the result that they report to."""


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
    """Replaces a method with `wrapper`, whose first argument is the original method."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, method)


def _begin_run() -> _UnittestRun | None:
    report = RunnerReport.begin()
    if not report:
        return None
    _UnittestRun.current = _UnittestRun(report)
    return _UnittestRun.current


def _load(original: Any, *arguments: Any, **options: Any) -> Any:
    run = _begin_run()
    try:
        return original(*arguments, **options)
    except Exception as error:
        if run:
            _UnittestRun.current = None
            run.report.add_error("", f"{type(error).__name__}: {error}")
            run.report.finish()
        raise


def _should_load_past_failures() -> bool:
    run = _UnittestRun.current
    return run is not None and run.is_loading and run.report.request.runs_past_failures


def _load_for_django(original: Any, runner: Any, *arguments: Any, **options: Any) -> Any:
    def build_suite() -> Any:
        if _should_load_past_failures():
            runner.failfast = False  # its parallel suite keeps a copy
        return original(runner, *arguments, **options)

    return _load(build_suite)


def _load_by_name(original: Any, loader: Any, name: str, *arguments: Any, **options: Any) -> Any:
    """unittest itself continues only after an ImportError."""
    try:
        return original(loader, name, *arguments, **options)
    except Exception:
        if not _should_load_past_failures():
            raise
        return sys.modules["unittest.loader"]._make_failed_import_test(name, loader.suiteClass)[0]


def _run_with_any_runner(original: Any, *arguments: Any, **options: Any) -> Any:
    is_outermost = _UnittestRun.current is None or _UnittestRun.current.is_loading
    try:
        return original(*arguments, **options)
    finally:
        if is_outermost:
            _withdraw_if_unread(is_exiting=isinstance(sys.exc_info()[1], SystemExit))


def _withdraw_if_unread(*, is_exiting: bool) -> None:
    """A run that still seems to be loading had a runner that cw cannot read, unless it exited before any test."""
    run = _UnittestRun.current
    if run is None or not run.is_loading:
        return
    has_exited_while_loading = is_exiting and not run.started
    if not has_exited_while_loading:
        _UnittestRun.current = None
        run.report.withdraw()


def _start_test(original: Any, result: Any, test: Any) -> Any:
    run = _UnittestRun.current
    if run and isinstance(test, unittest.TestCase):
        run.started.setdefault(id(result), []).append(_describe(test, run.report.request))
    return original(result, test)


def _run(original: Any, runner: Any, test: Any) -> Any:
    run = _UnittestRun.current or _begin_run()
    if not run or not run.is_loading:
        return original(runner, test)
    run.is_loading = False
    report = run.report
    if report.request.runs_past_failures:
        runner.failfast = False
    if report.request.only is not None:
        _select(test, report.request)
    result = original(runner, test)
    _UnittestRun.current = None
    _record(report, run.started.get(id(result), []), result)
    report.finish()
    if report.is_excused():
        _make_successful(result)
    return result


def _make_successful(result: Any) -> None:
    """Every caller takes its exit code from these."""
    result.failures = []
    result.errors = []
    result.unexpectedSuccesses = []
    result.testsRun = result.testsRun or 1


def _select(suite: Any, request: ProbeRequest) -> None:
    def is_wanted(test: Any) -> bool:
        if not isinstance(test, unittest.TestCase) or _is_from_the_loader(test):
            return True
        described = _describe(test, request)
        return request.selects(described.file, described.name)

    if isinstance(suite, unittest.TestSuite) and hasattr(suite, "_tests"):
        suite._tests = list(filter(is_wanted, suite._tests))
        for child in suite._tests:
            _select(child, request)


def _record(report: RunnerReport, started: list[_DescribedTest], result: Any) -> None:
    request = report.request
    outcomes = {test: (PASSED, "") for test in started if test.title}
    for test in _skipped_tests(result):
        outcomes[_describe(test, request)] = (SKIPPED, "")
    for test, message in reversed(_failures(result)):  # so that a test's first failure wins
        if _is_a_test(test):
            outcomes[_describe(test, request)] = (FAILED, message)
        else:
            report.add_error(_place_of_error(test, request), message)
    for test, (outcome, message) in outcomes.items():
        report.add_test(f"{test.file}::{test.title}", outcome, test.file, test.name, message)
    files = {test.file for test in outcomes if not test.is_doctest}
    report.test_files.update(filter(is_python_test_file, files))


def _skipped_tests(result: Any) -> list[Any]:
    """A skipped subtest, which has a `test_case`, does not skip its test."""
    skipped = [test for test, _ in (*result.skipped, *result.expectedFailures)]
    return [test for test in skipped if _is_a_test(test) and not hasattr(test, "test_case")]


def _failures(result: Any) -> list[tuple[Any, str]]:
    """Each with its message. A subtest's failure is that of its test."""
    surprises = [(test, "Unexpected success") for test in result.unexpectedSuccesses]
    failures = [*result.failures, *result.errors, *surprises]
    return [(getattr(test, "test_case", test), exception_line(traceback)) for test, traceback in failures]


def _is_from_the_loader(test: Any) -> bool:
    return type(test).__module__ == "unittest.loader"


def _is_a_test(test: Any) -> bool:
    return isinstance(test, unittest.TestCase) and not _is_from_the_loader(test)


def _describe(test: Any, request: ProbeRequest) -> _DescribedTest:
    if _is_from_the_loader(test):
        return _DescribedTest("", "", "")
    doctest = getattr(test, "_dt_test", None)
    if doctest:
        return _DescribedTest(request.relative(doctest.filename or "."), doctest.name, doctest.name, is_doctest=True)
    function = getattr(test, "_testFunc", None)
    if function:
        return _DescribedTest(_file_of(function.__module__, request), function.__name__, function.__name__)
    name = getattr(test, "_testMethodName", "runTest")
    return _DescribedTest(_file_of(type(test).__module__, request), f"{type(test).__name__}::{name}", name)


def _place_of_error(test: Any, request: ProbeRequest) -> str:
    """It is a module that did not load, or a hook such as `tearDownClass (tests.test_cart.Cart)`."""
    hook = re.search(r"\((.+)\)", getattr(test, "description", ""))
    dotted = hook[1] if hook else getattr(test, "_testMethodName", "")
    while dotted:
        file = _file_of(dotted, request)
        if file:
            return file
        dotted = dotted.rpartition(".")[0]
    return ""


def _file_of(module: str, request: ProbeRequest) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    if loaded:
        return request.relative(loaded)
    # Of a module that was named to it and did not load, unittest keeps only the last part of the name.
    named = [re.sub(r"\.py$", "", argument).replace("/", ".") for argument in sys.argv[1:]]
    full_name = next((name for name in named if name.endswith(f".{module}")), module)
    for folder in sys.path:
        path = os.path.join(folder, *full_name.split("."))
        for candidate in (f"{path}.py", path):
            if os.path.exists(candidate):
                return request.relative(candidate)
    return ""
