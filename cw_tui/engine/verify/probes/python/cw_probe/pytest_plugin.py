"""Reads pytest. The plugin is registered directly, so no option that turns plugins off can break the command."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

import pluggy

from .report import FAILED, PASSED, SKIPPED, VARIABLE, Report, Request, exception_line, is_python_test_file

if TYPE_CHECKING:
    from collections.abc import Generator

_FOR_WORKERS = "CW_RESULTS_FOR_XDIST"
_TESTS_FAILED = 1
_RUNS_NO_TESTS = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan", "cacheshow")

hook = pluggy.HookimplMarker("pytest")


def hook_pytest(module: Any) -> None:
    usual = module.get_config

    def get_config(*arguments: Any, **options: Any) -> Any:
        config = usual(*arguments, **options)
        if VARIABLE in os.environ:
            config.pluginmanager.register(Recorder(), "cw-results")
        elif _FOR_WORKERS in os.environ:
            config.pluginmanager.register(Worker(Request(os.environ.pop(_FOR_WORKERS))), "cw-results")
        return config

    module.get_config = get_config


class Recorder:
    def __init__(self) -> None:
        self._report: Report | None = None
        self._session: Any = None
        self._failed_reports = 0
        self._has_left_early = False
        self._files: dict[str, str] = {}
        self._running: dict[tuple[str, int], list[Any]] = {}
        self._finished: list[list[Any]] = []

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        """The first moment at which the project's code runs."""
        self._report = report = Report.begin()
        outcome = yield
        error = outcome.excinfo[1] if outcome.excinfo else None
        if report and isinstance(error, Exception):
            conftest = getattr(error, "path", None)
            cause = error.__cause__ or error
            place = report.request.relative(os.path.dirname(str(conftest))) if conftest else ""
            report.add_error(place, f"{type(cause).__name__}: {cause}")
            report.finish()
            if report.is_excused():
                _exit_with_zero(outcome, error)

    @hook(hookwrapper=True, trylast=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        outcome = yield
        is_bad_usage = outcome.excinfo and isinstance(outcome.excinfo[1], Exception)
        if self._report and is_bad_usage and not self._report.errors:
            self._report.withdraw()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        report = self._report
        if report:
            _apply(report.request, config)
        outcome = yield
        if not report or (outcome.excinfo and not isinstance(outcome.excinfo[1], Exception)):
            return
        if not self._session or any(getattr(config.option, name, None) for name in _RUNS_NO_TESTS):
            report.withdraw()
            return
        for phases in (*self._finished, *self._running.values()):
            self._add_test(report, phases)
        report.is_complete = not (outcome.excinfo or self._has_left_early)
        report.finish()
        if not outcome.excinfo:
            is_about_tests = outcome.get_result() == _TESTS_FAILED
            has_other_failures = self._session.testsfailed > self._failed_reports  # as pytest-cov's threshold is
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
        if not self._failed_reports or (self._report and self._report.request.runs_past_failures):
            self._has_left_early = True

    def pytest_internalerror(self) -> None:
        self._has_left_early = True

    def pytest_collectreport(self, report: Any) -> None:
        if self._report and report.failed:
            self._failed_reports += 1
            self._report.add_error(self._file_of(self._report, report.nodeid), _message(report))
        elif self._report and report.skipped:
            file = self._file_of(self._report, report.nodeid)
            self._report.add_test(file, SKIPPED, file, "", "")

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failed_reports += report.failed
        key = (report.nodeid, id(getattr(report, "node", None)))  # xdist's worker
        if report.outcome == "rerun" or report.when == "setup":
            self._running[key] = []
        if report.outcome != "rerun":
            self._running.setdefault(key, []).append(report)
        if report.when == "teardown" and report.outcome != "rerun":
            self._finished.append(self._running.pop(key))

    def _add_test(self, report: Report, phases: list[Any]) -> None:
        outcome = _outcome(phases)
        if outcome is None:
            return
        nodeid = phases[0].nodeid
        file = self._file_of(report, nodeid)
        inner = nodeid.partition("::")[2]
        message = next((_message(phase) for phase in phases if phase.failed), "")
        report.add_test(f"{file}::{inner}" if inner else file, outcome, file, _name(nodeid), message)
        is_example = file.endswith(".py") and str(phases[0].location[2]).startswith("[doctest]")
        is_unseen = file not in report.test_files
        if is_unseen and not is_example and is_python_test_file(file, self._session.config.getini("python_files")):
            report.test_files.add(file)

    def _file_of(self, report: Report, nodeid: str) -> str:
        path = nodeid.partition("::")[0]
        if path not in self._files:
            self._files[path] = report.request.relative(_absolute(path, self._session.config))
        return self._files[path]


class Worker:
    """Each of xdist's workers reads the options and collects the tests anew."""

    def __init__(self, request: Request) -> None:
        self._request = request

    @hook(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        _apply(self._request, config)


class Selection:
    def __init__(self, request: Request) -> None:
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
        items[:] = [item for item in items if self._request.selects(self._file_of(item), _name(item.nodeid))]

    def _file_of(self, node: Any) -> str:
        return self._request.relative(str(getattr(node, "path", None) or node.fspath))


def _apply(request: Request, config: Any) -> None:
    if request.runs_past_failures:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
    if request.only is not None:
        config.pluginmanager.register(Selection(request), "cw-selection")


def _exit_with_zero(outcome: Any, error: Exception) -> None:
    if hasattr(outcome, "force_exception"):  # pluggy 1.1
        print(f"Could not load a conftest: {error}")
        outcome.force_exception(SystemExit(0))


def _absolute(path: str, config: Any) -> str:
    """An id begins at pytest's root folder or, for a test outside that, at an argument."""
    root = str(getattr(config, "rootpath", None) or config.rootdir)
    start = str(config.invocation_params.dir)
    arguments = [os.path.join(start, argument.partition("::")[0]) for argument in config.args]
    candidates = [os.path.normpath(os.path.join(folder, path)) for folder in (root, *arguments)]
    return next(filter(os.path.isfile if path else os.path.exists, candidates), candidates[0])


def _name(nodeid: str) -> str:
    return re.split(r"[\[@]", nodeid.partition("::")[2])[0].rpartition("::")[2]


def _outcome(phases: list[Any]) -> str | None:
    """None for an attempt that has no outcome, as one that is tried again."""
    if any(phase.failed for phase in phases):
        return FAILED
    own = [phase for phase in phases if not hasattr(phase, "context")]  # a subtest has one
    if any(phase.skipped or hasattr(phase, "wasxfail") for phase in own):
        return SKIPPED
    return PASSED if any(phase.when == "call" for phase in phases) else None


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(crash.message if crash else report.longrepr)
    marked = re.findall(r"(?m)^E +(\w[\w.]*(?:Error|Exception)\b.*)", text) or re.findall(r"(?m)^E +(.+)", text)
    if marked:
        return str(marked[-1] if report.when == "collect" else marked[0])
    if text.startswith("assert "):
        return f"AssertionError: {text}"
    return text if crash else exception_line(text)
