"""A real tmux on a private socket."""

import subprocess

from tests.lab.waiting import until


class Tmux:
    def __init__(self, socket, env, cwd, command, size):
        self.socket = socket
        self.env = env
        width, height = size
        self("-f", "/dev/null", "new-session", "-d", "-x", width, "-y", height, "-c", cwd, *command)
        self.pane = self("display-message", "-p", "#{pane_id}").strip()

    def __call__(self, *arguments):
        argv = ["tmux", "-u", "-S", str(self.socket), *map(str, arguments)]
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, check=True).stdout

    def screen(self, *, colours=False):
        flags = "-pe" if colours else "-p"
        return self("capture-pane", flags, "-t", self.pane)

    def title(self):
        return self("display-message", "-p", "-t", self.pane, "#{pane_title}")

    def press(self, *keys):
        self("send-keys", "-t", self.pane, *keys)

    def type(self, text):
        self("send-keys", "-t", self.pane, "-l", "--", text)

    def enter(self, line):
        self.type(line)
        self.press("Enter")

    def resize(self, width, height):
        self("resize-window", "-t", self.pane, "-x", width, "-y", height)

    def until(self, text):
        until(lambda: text in self.screen(), explain=lambda: f"{text!r} is not in\n{self.screen()}")

    def close(self):
        subprocess.run(["tmux", "-S", str(self.socket), "kill-server"], env=self.env, capture_output=True)
