"""A private desktop: Xvfb, a window manager, and a chat page in Chromium."""

import os
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from tests.lab.loopback import Response, WebServer
from tests.lab.waiting import until

PROGRAMS = ("Xvfb", "openbox", "xdotool", "xclip", "xprintidle", "xprop", "xwininfo", "xev", "chromium")
GREETING = "Welcome to the agent chat.\nAsk me to change the project.\nI answer below."
PAGE = Path(__file__).with_name("chat.html")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-sync",
    "--disable-component-update",
    "--password-store=basic",
    "--test-type",
    "--disable-dev-shm-usage",
    "--window-size=900,640",
    "--window-position=20,20",
]
if os.geteuid() == 0:
    CHROMIUM_FLAGS.append("--no-sandbox")


class Chat(WebServer):
    """The page's server. `agent(message)` returns the answer to each message that is sent."""

    def __init__(self):
        super().__init__()
        self.log = GREETING
        self.box = None  # the text in the page's input box
        self.sent = []
        self.agent = lambda message: "I did what you asked."

    def respond(self, request):
        if request.method == "GET":
            text = self.log if request.path == "/log" else PAGE.read_text()
            return Response(200, text.encode(), {"content-type": "text/html; charset=utf-8"})
        text = request.body.decode()
        if request.path == "/box":
            self.box = text
        else:
            self.log += f"\n{text}\n{self.agent(text)}"
            self.sent.append(text)
        return Response(200)


class Desk:
    def __init__(self, box):
        self.box = box
        self.chat = Chat()
        # No socket file: /tmp is shared with other network namespaces, where the same display number may be in use.
        options = "-displayfd 3 -nolisten tcp -nolisten unix -noreset -s 0 -screen 0 1280x720x24"
        server = box.start("sh", "-c", f'exec Xvfb {options} 3>"$0"', box.root / "display")
        number = until(lambda: box.read(box.root / "display").strip(), explain=server.output)
        box.env["DISPLAY"] = f":{number}"
        box.start("openbox", "--startup", f"touch {box.root / 'managed'}")
        until((box.root / "managed").exists)

    def close(self):
        self.chat.close()

    def open_chat(self, *quirks, **values):
        query = urlencode(dict.fromkeys(quirks, "") | values)
        profile = self.box.root / "browser"
        flags = [*CHROMIUM_FLAGS, f"--user-data-dir={profile}", f"--app={self.chat.url}/?{query}"]
        self.browser = self.box.start("chromium", *flags)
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
