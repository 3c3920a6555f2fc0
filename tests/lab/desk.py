"""A private desktop: Xvfb, a window manager, and a chat page in Chromium."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

from tests.lab.waiting import until

PROGRAMS = ("Xvfb", "openbox", "xdotool", "xclip", "xprintidle", "xprop", "xwininfo", "xev", "chromium")
GREETING = "Welcome to the agent chat.\nAsk me to change the project.\nI answer below."
CHROMIUM_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"),
    *("--disable-component-update", "--password-store=basic", "--test-type", "--disable-dev-shm-usage"),
    *("--window-size=900,640", "--window-position=20,20"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)


class Chat(ThreadingHTTPServer):
    """The page's server. `agent(message)` returns the answer to each message that is sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.log, self.box, self.sent = GREETING, None, []
        self.agent = lambda message: "I did what you asked."


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(self.server.log if self.path == "/log" else (Path(__file__).parent / "chat.html").read_text())

    def do_POST(self):
        chat, text = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/box":
            chat.box = text
        else:
            chat.log += f"\n{text}\n{chat.agent(text)}"
            chat.sent.append(text)
        self._reply("")

    def _reply(self, text):
        self.send_response(200)
        self.send_header("content-type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


class Desk:
    def __init__(self, box):
        self.box, self.chat = box, Chat()
        threading.Thread(target=self.chat.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        # No socket file: /tmp is shared with other network namespaces, where the same display number may be in use.
        options = "-displayfd 3 -nolisten tcp -nolisten unix -noreset -s 0 -screen 0 1280x720x24"
        server = box.start("sh", "-c", f'exec Xvfb {options} 3>"$0"', box.root / "display")
        number = until(lambda: box.read(box.root / "display").strip(), explain=server.output)
        box.env["DISPLAY"] = f":{number}"
        box.start("openbox", "--startup", f"touch {box.root / 'managed'}")
        until((box.root / "managed").exists)

    def close(self):
        self.chat.shutdown()
        self.chat.server_close()

    def open_chat(self, *quirks, **values):
        url = f"http://127.0.0.1:{self.chat.server_port}/?{urlencode(dict.fromkeys(quirks, '') | values)}"
        self.browser = self.box.start(
            "chromium", *CHROMIUM_FLAGS, f"--user-data-dir={self.box.root / 'browser'}", f"--app={url}"
        )
        self.window = self._window("Agent chat", self.browser)
        return self.chat

    def open_notes(self, title="My notes"):
        """Another window, in front, whose `keys()` counts the keys that it was sent."""
        notes = self.box.start("xev", "-name", title, "-event", "keyboard", "-geometry", "200x200+1000+50")
        notes.window = self._window(title, notes)
        notes.keys = lambda: notes.output().count("KeyPress")
        self.activate(notes.window)
        return notes

    def xdotool(self, *arguments):
        return self.box.run("xdotool", *arguments).stdout.strip()

    def activate(self, window):
        self.xdotool("windowactivate", window)
        until(lambda: self.foreground() == window)

    def foreground(self):
        return self.xdotool("getactivewindow")

    def copy(self, content, kind="UTF8_STRING"):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["xclip", "-selection", "clipboard", "-t", kind], input=content, check=True, **quiet)
        until(lambda: self.clipboard(kind) == content)

    def clipboard(self, kind="UTF8_STRING"):
        return subprocess.run(["xclip", "-selection", "clipboard", "-o", "-t", kind], capture_output=True).stdout

    def _window(self, title, process):
        return until(lambda: self.xdotool("search", "--onlyvisible", "--name", f"^{title}$"), explain=process.output)
