"""A pytest plugin that marks as `quick` each test that asks for neither `box` nor `programs`.

`make check` runs those. A quick test that starts a process fails, so the mark stays true.

PYTEST_DONT_REWRITE, since conftest.py imports this before pytest does.
"""

import sys

import pytest

PROCESS_EVENTS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}

# What the current test has started.
started = []


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: starts no process; set by tests/lab/quick.py, never by hand")
    sys.addaudithook(_note_process)


def _note_process(event, arguments):
    if event in PROCESS_EVENTS:
        started.append(f"{event}{arguments[:2]}")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        may_start_processes = "box" in item.fixturenames or item.get_closest_marker("programs")
        if not may_start_processes:
            item.add_marker("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    started.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if started and item.get_closest_marker("quick"):
        pytest.fail(f"A test that starts a process must ask for the `box` fixture: {started[0]}", pytrace=False)
    return result
