"""A key that is declared in keys.py must have a method that handles it."""

import importlib
import pkgutil

from cw_tui.tui import dialogs, keys, screens
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.dialogs.form import Form
from cw_tui.tui.main_screen.run_actions import RunActions
from cw_tui.tui.main_screen.screen import MainScreen
from cw_tui.tui.main_screen.tab_pages import PAGES
from cw_tui.tui.overview.app import OverviewApp


def handles(owner, action):
    name = action.partition("(")[0]
    return hasattr(owner, f"action_{name}")


def subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from subclasses(subclass)


def test_every_key_of_the_main_screen_has_exactly_one_method():
    for action in keys.MAIN:
        assert RunActions.handles(action) != handles(MainScreen, action), action


def test_every_key_of_a_dialog_and_of_the_project_list_has_its_method():
    for package in (dialogs, screens):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    with_keys = [screen for screen in (OverviewApp, *subclasses(Dialog)) if "BINDINGS" in vars(screen)]
    assert Form in with_keys
    for screen in with_keys:
        for binding in screen.BINDINGS:
            assert handles(screen, binding.action), f"{screen.__name__} does not handle {binding.action}"


def test_every_tab_has_its_page():
    assert [tab.label for tab in keys.TABS] == list(PAGES)
