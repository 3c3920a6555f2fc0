"""Ending `cw ui` while a tab's panel is still starting."""

import os
import signal

import psutil
import pytest

from cw_tui.store.project import Project
from tests.lab.waiting import LIMIT, until
from tests.tui.web.browser import UPGRADE, Ui


def open_tab(box, ui):
    panel = f"/{ui.token}/panel/{Project(box.project).state_dir.name}"
    assert ui.status_of(panel, Origin=f"http://{ui.address}", **UPGRADE) == 101


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_server_ends_although_a_tab_has_only_just_connected(box, number):
    ui = Ui(box)

    open_tab(box, ui)
    ui.process.send_signal(number)

    assert ui.process.wait(LIMIT) == 0
    assert ui.process.output().endswith("runs keep going.\n")


def test_ctrl_c_in_the_terminal_ends_a_panel_that_is_still_loading_without_a_traceback(box):
    ui = Ui(box)
    open_tab(box, ui)
    (panel,) = until(ui.panels)
    until(lambda: "cw_tui.tui.web.panel_process" in panel.cmdline())

    os.killpg(ui.process.pid, signal.SIGINT)

    assert ui.process.wait(LIMIT) == 0
    assert ui.process.output().endswith("runs keep going.\n")
    assert not psutil.pid_exists(panel.pid)
