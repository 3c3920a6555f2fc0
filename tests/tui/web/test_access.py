"""Who may reach `cw ui`, over plain HTTP and in real Chromium."""

import re
import signal
import socket
from pathlib import Path

import psutil
import pytest

from cw_tui.store.project import Project
from tests.lab.waiting import until
from tests.tui.web.browser import UPGRADE, Ui


def test_every_request_needs_the_token_a_loopback_host_and_the_pages_own_origin(box):
    ui = Ui(box)
    own, panel = f"http://{ui.address}", f"panel/{Project(box.project).state_dir.name}"

    assert len(ui.token) >= 32
    for path in ("/", "/?token=", "/?token=wrong", "/?token=%E5%AE%8C", "/wrong/projects", "/wrong/assets/page.js"):
        assert ui.status_of(path) == 401, path
    assert ui.status_of(f"/wrong/{panel}?token={ui.token}", Origin=own, **UPGRADE) == 401
    for path, headers in {f"/?token={ui.token}": {}, f"/{ui.token}/{panel}": UPGRADE}.items():
        for name in ("other.example", "127.0.0.1.other.example"):
            assert ui.status_of(path, Host=name, Origin=f"http://{name}", **headers) == 403
        for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
            assert ui.status_of(path, Origin=origin, **headers) == 403
    assert ui.status_of(f"/{ui.token}/{panel}", **UPGRADE) == 403
    for path in (f"/{ui.token}/assets/..%2Fserver.py", f"/?token={ui.token}&project=/tmp"):
        assert ui.status_of(path) == 404
    assert ui.panels() == []

    assert ui.status_of(f"/?token={ui.token}", Host="localhost:9000") == 200, "as through ssh -L"
    assert ui.status_of(f"/{ui.token}/{panel}", Origin=own, **UPGRADE) == 101
    listening = [each for each in psutil.Process(ui.process.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    ui.process.send_signal(signal.SIGINT)
    assert ui.process.wait() == 0 and "Traceback" not in ui.process.output()


def test_what_is_not_loopback_a_port_or_a_token_is_refused(box):
    assert "ssh -L" in box.cw("ui", "--host", "0.0.0.0", expect=2).stderr
    assert "no port 70000" in box.cw("web", "--port", "70000", expect=2).stderr
    assert "--token may hold" in box.cw("ui", "--token", "", expect=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in box.cw("ui", "--port", taken.getsockname()[1], expect=1).stderr


def test_the_browser_gets_a_private_page_and_no_token_on_its_command_line(box):
    box.env["BROWSER"] = str(box.write("browser", '#!/bin/sh\necho "$1" >> opened\n', executable=True))

    Ui(box, "--no-open")
    ui = Ui(box, "--token", "my-own")

    (opened,) = until(lambda: box.read("opened")).split()
    page = Path(opened.removeprefix("file://"))
    assert "my-own" not in opened and f"http://{ui.address}/?token=my-own" in page.read_text()
    assert page.parent.stat().st_mode & 0o077 == 0
    ui.process.terminate()
    until(lambda: not page.exists())


@pytest.mark.programs("chromium")
def test_the_private_page_leads_to_the_panel(box, tab):
    box.env["BROWSER"] = str(box.write("browser", '#!/bin/sh\necho "$1" > opened\n', executable=True))
    ui = Ui(box)

    tab.page.goto(until(lambda: box.read("opened")).strip())

    tab.page.wait_for_url(ui.url)
    tab.until_open()


@pytest.mark.programs("chromium")
def test_another_page_on_this_machine_cannot_open_the_panel_even_with_the_token(box, tab):
    ui, neighbour = Ui(box), box.start("python", "-u", "-m", "http.server", "--bind", "127.0.0.1", "0")
    tab.page.goto(until(lambda: re.search(r"http://[\d.:]+/", neighbour.output()))[0])
    address = f"ws://{ui.address}/{ui.token}/panel/{Project(box.project).state_dir.name}"
    connect = """address => new Promise(tell => Object.assign(
        new WebSocket(address), {onopen: () => tell("open"), onerror: () => tell("refused")}))"""

    assert tab.page.evaluate(connect, address) == "refused"
    tab.page.goto(ui.url)
    assert tab.page.evaluate(connect, address) == "open"
