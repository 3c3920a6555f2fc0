"""Reads pytest. The plugin is registered directly, so no option that turns plugins off can break the command."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

import pluggy

from .report import (
    FAILED,
    FOLDER_VARIABLE,
    PASSED,
    SKIPPED,
    ProbeRequest,
    RunnerReport,
    exception_line,
    is_python_test_file,
)

if TYPE_CHECKING:
    from collections.abc import Generator

_FOR_WORKERS = "CW_RESULTS_FOR_XDIST"
_TESTS_FAILED = 1
_RUNS_NO_TESTS = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan", "cacheshow")
# In a traceback, pytest puts an E before the lines of the error.
_MARKED_EXCEPTION = re.compile(r"(?m)^E +(\w[\w.]*(?:Error|Exception)\b.*)")
_MARKED_LINE = re.compile(r"(?m)^E +(.+)")

hook = pluggy.HookimplMarker("pytest")


def hook_pytest(module: Any) -> None:
    original = module.get_config

    def get_config(*arguments: Any, **options: Any) -> Any:
        config = original(*arguments, **options)
        if FOLDER_VARIABLE in os.environ:
            config.pluginmanager.register(RecorderPlugin(), "cw-results")
        elif _FOR_WORKERS in os.environ:
            config.pluginmanager.register(XdistWorkerPlugin(ProbeRequest(os.environ.pop(_FOR_WORKERS))), "cw-results")
        return config

    module.get_config = get_config


class RecorderPlugin:
    """In pytest's hooks, `report` is pytest's own, on one phase of a test: setup, call or teardown."""

    def __init__(self) -> None:
        self._report: RunnerReport | None = None
        self._session: Any = None
        self._failure_count = 0
        self._has_exited_early = False
        self._files: dict[str, str] = {}
        self._running: dict[tuple[str, int], list[Any]] = {}
        """The phases so far, by the test and by xdist's worker."""
        self._finished: list[list[Any]] = []

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        """The first moment at which the project's code runs."""
        report = RunnerReport.begin()
        self._report = report
        outcome = yield
        error = _raised_by(outcome)
        if report and isinstance(error, Exception):
            _add_conftest_error(report, error)
            report.finish()
            if report.is_excused():
                _exit_with_zero(outcome, error)

    @hook(hookwrapper=True, trylast=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        outcome = yield
        is_bad_usage = isinstance(_raised_by(outcome), Exception)
        if self._report and is_bad_usage and not self._report.errors:
            self._report.withdraw()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        report = self._report
        if not report:
            yield
            return
        _apply_request(report.request, config)
        outcome = yield
        error = _raised_by(outcome)
        is_exiting = error is not None and not isinstance(error, Exception)
        if is_exiting:  # the report stays empty, which says that the runner did not finish
            return
        if self._has_run_tests(config):
            self._finish(report, outcome)
        else:
            report.withdraw()

    def _has_run_tests(self, config: Any) -> bool:
        return bool(self._session) and not any(getattr(config.option, name, None) for name in _RUNS_NO_TESTS)

    def _finish(self, report: RunnerReport, outcome: Any) -> None:
        for phases in (*self._finished, *self._running.values()):
            self._add_test(report, phases)
        has_crashed = _raised_by(outcome) is not None
        report.is_complete = not (has_crashed or self._has_exited_early)
        report.finish()
        if has_crashed:
            return
        is_about_tests = outcome.get_result() == _TESTS_FAILED
        has_other_failures = self._session.testsfailed > self._failure_count  # such as pytest-cov's threshold
        if report.is_excused(fails_otherwise=has_other_failures or not is_about_tests):
            outcome.force_result(0)

    @hook(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

    @hook(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        if self._report and self._report.request.runs_past_failures:
            os.environ[_FOR_WORKERS] = self._report.request.folder

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for `pytest.exit()`, and when pytest stops because of failures."""
        should_run_past_failures = self._report and self._report.request.runs_past_failures
        if should_run_past_failures or not self._failure_count:
            self._has_exited_early = True

    def pytest_internalerror(self) -> None:
        self._has_exited_early = True

    def pytest_collectreport(self, report: Any) -> None:
        if not self._report:
            return
        if report.failed:
            self._failure_count += 1
            self._report.add_error(self._file_of(self._report, report.nodeid), _message(report))
        elif report.skipped:
            file = self._file_of(self._report, report.nodeid)
            self._report.add_test(file, SKIPPED, file, "", "")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._failure_count += 1
        worker = getattr(report, "node", None)
        key = (report.nodeid, id(worker))
        if report.outcome == "rerun":  # only the last attempt counts
            self._running[key] = []
            return
        if report.when == "setup":
            self._running[key] = []
        self._running.setdefault(key, []).append(report)
        if report.when == "teardown":
            self._finished.append(self._running.pop(key))

    def _add_test(self, report: RunnerReport, phases: list[Any]) -> None:
        outcome = _outcome(phases)
        if outcome is None:
            return
        nodeid = phases[0].nodeid
        file = self._file_of(report, nodeid)
        title = nodeid.partition("::")[2]
        test_id = f"{file}::{title}" if title else file
        message = next((_message(phase) for phase in phases if phase.failed), "")
        report.add_test(test_id, outcome, file, _function_name(nodeid), message)
        if file not in report.test_files and self._is_in_test_file(file, phases[0]):
            report.test_files.add(file)

    def _is_in_test_file(self, file: str, phase: Any) -> bool:
        is_doctest = file.endswith(".py") and str(phase.location[2]).startswith("[doctest]")
        return not is_doctest and is_python_test_file(file, self._session.config.getini("python_files"))

    def _file_of(self, report: RunnerReport, nodeid: str) -> str:
        path = nodeid.partition("::")[0]
        if path not in self._files:
            self._files[path] = report.request.relative(_full_path(path, self._session.config))
        return self._files[path]


class XdistWorkerPlugin:
    """Each of xdist's workers reads the options and collects the tests anew."""

    def __init__(self, request: ProbeRequest) -> None:
        self._request = request

    @hook(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        _apply_request(self._request, config)


class SelectionPlugin:
    """Runs only the tests that cw has asked for."""

    def __init__(self, request: ProbeRequest) -> None:
        self._request = request

    @hook(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """A file without a selected test is not even imported."""
        from _pytest.python import Module
        from _pytest.reports import CollectReport

        names_single_tests = any("::" in argument for argument in collector.config.args)
        if names_single_tests or not isinstance(collector, Module):
            return None
        file = self._file_of(collector)
        if file in (self._request.only or ()) or file.endswith("__init__.py"):
            return None
        return CollectReport(collector.nodeid, "passed", None, [])

    @hook(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._request.selects(self._file_of(item), _function_name(item.nodeid))]

    def _file_of(self, node: Any) -> str:
        return self._request.relative(str(getattr(node, "path", None) or node.fspath))


def _apply_request(request: ProbeRequest, config: Any) -> None:
    if request.runs_past_failures:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
    if request.only is not None:
        config.pluginmanager.register(SelectionPlugin(request), "cw-selection")


def _raised_by(outcome: Any) -> BaseException | None:
    return outcome.excinfo[1] if outcome.excinfo else None


def _add_conftest_error(report: RunnerReport, error: Exception) -> None:
    conftest = getattr(error, "path", None)
    place = report.request.relative(os.path.dirname(str(conftest))) if conftest else ""
    cause = error.__cause__ or error
    report.add_error(place, f"{type(cause).__name__}: {cause}")


def _exit_with_zero(outcome: Any, error: Exception) -> None:
    if hasattr(outcome, "force_exception"):  # pluggy 1.1
        print(f"Could not load a conftest: {error}")
        outcome.force_exception(SystemExit(0))


def _full_path(path: str, config: Any) -> str:
    """An id begins at pytest's root folder or, for a test outside that, at an argument."""
    root = str(getattr(config, "rootpath", None) or config.rootdir)
    start = str(config.invocation_params.dir)
    arguments = [os.path.join(start, argument.partition("::")[0]) for argument in config.args]
    candidates = [os.path.normpath(os.path.join(folder, path)) for folder in (root, *arguments)]
    exists = os.path.isfile if path else os.path.exists
    return next(filter(exists, candidates), candidates[0])


def _function_name(nodeid: str) -> str:
    """Without its class, its `[parameters]` and xdist's `@group`."""
    title = nodeid.partition("::")[2]
    without_parameters = re.split(r"[\[@]", title)[0]
    return without_parameters.rpartition("::")[2]


def _outcome(phases: list[Any]) -> str | None:
    """None for an attempt that has no outcome, as one that is tried again."""
    if any(phase.failed for phase in phases):
        return FAILED
    if any(_skips_the_test(phase) for phase in phases):
        return SKIPPED
    if any(phase.when == "call" for phase in phases):
        return PASSED
    return None


def _skips_the_test(phase: Any) -> bool:
    is_subtest = hasattr(phase, "context")
    return not is_subtest and (phase.skipped or hasattr(phase, "wasxfail"))


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(crash.message if crash else report.longrepr)
    marked = _MARKED_EXCEPTION.findall(text) or _MARKED_LINE.findall(text)
    if marked:
        return str(marked[-1] if report.when == "collect" else marked[0])
    if text.startswith("assert "):
        return f"AssertionError: {text}"
    return text if crash else exception_line(text)
