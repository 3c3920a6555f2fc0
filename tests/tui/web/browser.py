"""A `cw ui`, and a browser's tab that shows it."""

import http.client
import re
from contextlib import closing
from urllib.parse import urlsplit

import psutil

from tests.lab.waiting import LIMIT, until

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
WITH_TERMINAL = """async () => {{
    if (document.readyState !== "complete") return null;
    const {{ terminal }} = await import(`/${{document.body.dataset.token}}/assets/terminal.js`);
    if (!terminal) return null;
    const buffer = terminal.buffer.active;
    const rows = Array.from({{ length: terminal.rows }}, (_, y) => buffer.getLine(buffer.viewportY + y));
    {}
}}"""


class Ui:
    def __init__(self, box, *flags, process=None):
        self.process = process or box.start_cw("ui", "--port", "0", *flags)
        self.url = until(lambda: re.search(r"(http://\S+)\n", self.process.output()), explain=self.process.output)[1]
        self.address = urlsplit(self.url).netloc
        self.token = self.url.partition("token=")[2]

    def status_of(self, path, **headers):
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    def panels(self):
        return psutil.Process(self.process.pid).children()


class Tab:
    def __init__(self, page):
        self.page = page
        self.requests = []
        self.faults = []
        page.set_default_timeout(LIMIT * 1000)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda websocket: self.requests.append(websocket.url))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))

    def run(self, script):
        """The script has `terminal` and its `rows`. They are drawn on a canvas, so the document holds no text."""
        return self.page.evaluate(WITH_TERMINAL.format(script))

    def screen(self):
        return "\n".join(self.run("return rows.map((row) => row.translateToString(true));") or [])

    def until(self, *texts):
        until(lambda: all(text in self.screen() for text in texts), explain=self._explain)

    def until_gone(self, text):
        until(lambda: text not in self.screen(), explain=self._explain)

    def until_open(self):
        self.page.locator("[data-state=open]").wait_for()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text)

    def click(self, text):
        self.page.mouse.click(*self.point_at(*self.cell_of(text)))

    def tap(self, text):
        self.page.touchscreen.tap(*self.point_at(*self.cell_of(text)))

    def cell_of(self, text):
        """The column and row at which the text first stands."""
        self.until(text)
        return next((line.index(text), row) for row, line in enumerate(self.screen().split("\n")) if text in line)

    def point_at(self, column, row):
        box = self.page.locator(".xterm-screen").bounding_box()
        columns, rows = self.run("return [terminal.cols, terminal.rows];")
        x = box["x"] + (column + 0.25) * box["width"] / columns
        y = box["y"] + (row + 0.5) * box["height"] / rows
        return x, y

    def _explain(self):
        return f"{self.faults}\n{self.screen()}"
