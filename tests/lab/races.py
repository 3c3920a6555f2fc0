"""A pytest plugin for `@pytest.mark.races("why")`: that test gets a second try, and its first failure is printed."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "races(reason): may lose a race inside a real program, so it is tried twice")
    config.option.rerun_show_tracebacks = True


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("flaky"):
            raise pytest.UsageError(f'{item.nodeid}: use races("why"), not flaky')
        races = item.get_closest_marker("races")
        if not races:
            continue
        if not any(races.args):
            raise pytest.UsageError(f'{item.nodeid}: give the reason, as in races("why")')
        if not item.get_closest_marker("programs"):
            raise pytest.UsageError(f"{item.nodeid}: only a test of real programs may race; fix a race in cw")
        item.add_marker(pytest.mark.flaky(reruns=1))
