"""`cw ui`: its guards over plain HTTP, and the page in real Chromium."""

import http.client
import re
import signal
import socket
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from adapters.text import plain
from cw_tui.store.project import Project
from tests.lab import places
from tests.lab.actor import job
from tests.lab.sandbox import locate
from tests.lab.waiting import until

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


class Ui:
    def __init__(self, box, *flags, cwd=None):
        self.process = box.start_cw("ui", "--port", "0", *flags, cwd=cwd)
        self.url = until(lambda: re.search(r"(http://\S+)\n", self.process.output()), explain=self.process.output)[1]
        self.address, self.token = urlsplit(self.url).netloc, self.url.partition("token=")[2]

    def status_of(self, path, **headers):
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    def panels(self):
        return psutil.Process(self.process.pid).children()


class Tab:
    """The terminal is drawn on a canvas, so its text is read from the WebSocket."""

    def __init__(self, page):
        self.page, self.requests, self.faults, self.drawn = page, [], [], b""
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", self._follow)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))

    def _follow(self, websocket):
        self.requests.append(websocket.url)
        websocket.on("framereceived", self._draw)

    def _draw(self, frame):
        self.drawn += frame if isinstance(frame, bytes) else b""

    def until(self, text):
        def shown():
            self.page.wait_for_timeout(1)  # Playwright delivers events only during a call
            return plain(self.drawn.decode(errors="replace").replace("\r", ""))

        until(lambda: text in shown(), explain=lambda: (self.faults, shown()[-2000:]))


@pytest.fixture
def tab():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=locate("chromium")) as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.set_default_timeout(90_000)
        yield Tab(page)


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
    tab.page.locator("#opening").wait_for(state="hidden")


@pytest.mark.programs("chromium")
def test_the_owner_steers_a_run_and_picks_another_project_with_nothing_from_the_internet(box, tab):
    places.out_of_rounds(box, "<i>other")
    actor = job(box, ["hold; finish paint", "finish sweep"])
    box.cw("run", "--detach", expect=0)
    actor.until_turn(1)
    ui, page = Ui(box), tab.page

    page.goto(ui.url)
    tab.until("Timeline")
    tab.drawn = b""
    page.keyboard.press("w")
    tab.until("send")
    assert max(map(int, re.findall(rb"\x1b\[(\d+);\d+H", tab.drawn))) > 24, "the panel fills the window"
    page.keyboard.type("Use green.")
    page.keyboard.press("Enter")
    until(lambda: box.agent()["queued"] == 1)

    other = page.locator("option", has_text="<i>other · ▲ max-rounds")
    page.select_option("#project", other.get_attribute("value"))
    tab.until("<i>other")
    page.locator("#opening").wait_for(state="hidden")
    page.keyboard.press("q")
    page.get_by_text("The panel is closed").wait_for()
    tab.drawn = b""
    page.get_by_text("Open it again").click()
    tab.until("Timeline")

    # The terminal reports its loss of focus even to a panel that has closed.
    assert [fault for fault in tab.faults if "CLOSED state" not in fault] == []
    assert {urlsplit(url).netloc for url in tab.requests if not url.startswith("data:")} == {ui.address}
    page.close()
    until(lambda: not ui.panels())
    ui.process.terminate()
    ui.process.wait()
    actor.release()
    box.until_state("done")
    assert "Use green." in actor.whips[1]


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
