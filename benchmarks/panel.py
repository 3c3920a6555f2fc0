"""The panel, in real tmux, as an attached client's terminal receives it.

- First paint: from the Enter of `cw status --watch` to the header's arrival, with ten agents at work. The median,
  taken in turns with an empty Textual app.
- Key to repaint: from `j` to the arrival of the next agent's marked row, with a hundred agents at work; the median.
  With 1,000 tasks and two workers at work it is taken on the task board, and from `J` in the Tasks tab.
- A diff: from `V` to the arrival of its first line of code, for a landed task that adds 5,000 lines of Python. Each
  time is the first in a new panel; the median.
- Event to screen: from the time on the engine's record of a changed budget to the new figure's arrival; the median.
- Idle: ten agents in long, quiet turns. CPU and memory come from the kernel, and the bytes are those the client got.
- Streaming: ten agents print progress bars, the Output tab follows one, and the client reads at most 20 KB a second.
  A full redraw is one in which the panel writes its footer again.
"""

import os
import pty
import statistics
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks.table import Row
from cw_tui.client.steer import control
from cw_tui.store import history
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.actor import Actor, crew
from tests.lab.backlog import Night
from tests.lab.sandbox import CW, Sandbox
from tests.lab.waiting import until

LAUNCHES = 7
KEYS = 40
EVENTS = 20
MANY_AGENTS = 100
MANY_TASKS = 1000
DIFF_LINES = 5000
IDLE_SECONDS = 60
STREAM_SECONDS = 15
SLOW_LINK_BYTES_PER_SECOND = 20_000
SIZE = (80, 24)
QUIET = "exec sleep 3600"
NOISE = f"exec {sys.executable} {Path(__file__).parents[1] / 'tests/tui/noise.py'}"
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    BINDINGS = [("q", "quit")]
    def compose(self):
        yield Static("running")
Empty().run()
"""


class TimedClient:
    """A tmux client on a terminal of our own, which notes when each byte arrives."""

    def __init__(self, box, *command):
        self.tmux = box.tmux(*command, size=SIZE)
        self.tmux("set", "-g", "status", "off")
        self.bytes_per_second = None
        self.chunks = []
        self._fd, other_end = pty.openpty()
        termios.tcsetwinsize(self._fd, SIZE[::-1])
        argv = ["tmux", "-u", "-S", str(self.tmux.socket), "attach"]
        subprocess.Popen(argv, stdin=other_end, stdout=other_end, env=box.env, start_new_session=True)
        os.close(other_end)
        threading.Thread(target=self._read, daemon=True).start()
        until(lambda: self.chunks)

    def _read(self):
        with open(self._fd, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(512 if self.bytes_per_second else 1 << 16):
                    if self.bytes_per_second:
                        time.sleep(len(chunk) / self.bytes_per_second)
                    self.chunks.append((time.time(), chunk))
            except OSError:
                return

    def since(self, moment):
        return b"".join(chunk for at, chunk in self.chunks if at >= moment)

    def arrival(self, text, moment):
        def found():
            seen = b""
            for at, chunk in self.chunks:
                if at < moment:
                    continue
                seen += chunk
                if text.encode() in seen:
                    return at
            return None

        return until(found, explain=self.tmux.screen)

    def answer_time(self, keys, text):
        began = time.time()
        os.write(self._fd, keys.encode())
        return self.arrival(text, began) - began

    @property
    def process(self):
        return psutil.Process(int(self.tmux("display-message", "-p", "#{pane_pid}")))


def start_agents(box, count, turn):
    box.provide("tmux")
    crew(box, {f"agent-{n:03}": Actor(box, [turn]) for n in range(count)}, guard={"max_rounds": 400})
    box.cw("run", "--detach", expect=0)
    until(lambda: [agent["state"] for agent in box.status()["agents"]] == ["working"] * count, limit=600)


def open_panel(box):
    client = TimedClient(box, CW, "status", "--watch")
    client.tmux.until("● running")
    time.sleep(2)
    return client


def launch_time(shell, command):
    shell.tmux.until("ready>")
    seconds = shell.answer_time(f"clear; {command}\r", "running")
    shell.answer_time("q", "ready>")
    return seconds


def first_paint(box):
    (box.root / "empty.py").write_text(EMPTY_APP)
    shell = TimedClient(box, "env", "PS1=ready> ", "sh", "-i")
    our_times = []
    empty_times = []
    for _ in range(LAUNCHES):
        our_times.append(launch_time(shell, "cw status --watch"))
        empty_times.append(launch_time(shell, f"python {box.root}/empty.py"))
    ours = statistics.median(our_times)
    empty = statistics.median(empty_times)
    measured = f"{ours:.2f} s, {ours / empty:.2f}x an empty app's {empty:.2f} s"
    return Row("Panel: launch to first paint", measured, "0.7 s, 1.5x", ours <= 0.7 and ours <= 1.5 * empty)


def agent_key_ms(client, count):
    return median_key_ms(client, "j", [f"▶ agent-{number:03}" for number in range(1, count + 1)])


def key_to_repaint(client):
    began = time.time()
    median = agent_key_ms(client, KEYS)
    measured = f"{median:.0f} ms, {len(client.since(began)) / KEYS / 1000:.1f} KB"
    return Row(f"Panel: key to repaint, {MANY_AGENTS} agents", measured, "16 ms", median <= 16)


def median_key_ms(client, key, texts):
    times = []
    for text in texts:
        times.append(client.answer_time(key, text))
        time.sleep(0.15)
    return statistics.median(times) * 1000


def key_with_many_tasks(box):
    box.provide("tmux")
    # tmux sends only the cells that differ, so no two neighbours share a digit.
    marks = [str(number % 9 + 1) * 6 for number in range(MANY_TASKS)]
    night = Night(box, [f"Paint {mark} in room {number}" for number, mark in enumerate(marks)], otherwise=QUIET)
    night.work("-j", "2", "--detach")
    night.actor.until_turn("2")
    client = open_panel(box)
    in_tab = median_key_ms(client, "J", marks[1 : KEYS + 1])
    client.answer_time("T", "▶")
    time.sleep(1)
    on_board = median_key_ms(client, "j", marks[1 : KEYS + 1])
    measured = f"{on_board:.0f} ms on the board, {in_tab:.0f} ms in the tab"
    return Row(f"Panel: key to repaint, {MANY_TASKS:,} tasks", measured, "30 ms", max(on_board, in_tab) <= 30)


def large_diff(box):
    box.provide("tmux")
    functions = (
        f'def price_{n}(cart):\n    """Item {n}."""\n    return cart[{n}] * 1.2\n\n\n' for n in range(DIFF_LINES // 5)
    )
    source = box.root / "prices.py"
    source.write_text("".join(functions))
    Night(box, ["Add the prices"], {"1": f"cp {source} .; done_"}).work()
    times = []
    for _ in range(LAUNCHES):
        client = TimedClient(box, CW, "status", "--watch")
        client.tmux.until("review and merge")
        time.sleep(2)
        times.append(client.answer_time("V", "price_0"))
        client.tmux.close()
    median = statistics.median(times) * 1000
    return Row(f"Panel: a diff of {DIFF_LINES:,} lines opens", f"{median:.0f} ms", "200 ms", median <= 200)


def event_to_screen(box, client):
    project = Project(box.project)
    delays = []
    for number in range(EVENTS):
        rounds = (number % 9 + 1) * 1111  # every digit changes, since tmux sends only the cells that differ
        began = time.time()
        control.set_limits(project, max_rounds=rounds)
        arrived = client.arrival(str(rounds), began)
        with Store(project) as store:
            event = next(each for each in history.events(store, 1)[::-1] if f"= {rounds}" in each["summary"])
        delays.append(arrived * 1000 - event["at"])
        time.sleep(0.2)
    median = statistics.median(delays)
    return Row("Panel: engine event to screen", f"{median:.0f} ms", "100 ms", median <= 100)


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def idle(box, client):
    panel = client.process
    engine = psutil.Process(box.status()["engine"]["pid"])
    began = time.time()
    panel_before = cpu_seconds(panel)
    engine_before = cpu_seconds(engine)
    time.sleep(IDLE_SECONDS)
    panel_percent = 100 * (cpu_seconds(panel) - panel_before) / IDLE_SECONDS
    engine_percent = 100 * (cpu_seconds(engine) - engine_before) / IDLE_SECONDS
    panel_mb = panel.memory_info().rss / 1e6
    engine_mb = engine.memory_info().rss / 1e6
    kb_per_minute = len(client.since(began)) / 1000 * 60 / IDLE_SECONDS
    met = panel_percent <= 0.5 and panel_mb <= 70 and kb_per_minute <= 5
    measured = f"{panel_percent:.2f} % of a core, {panel_mb:.0f} MB, {kb_per_minute:.1f} KB a minute"
    total = f"with the engine {panel_percent + engine_percent:.2f} %, {panel_mb + engine_mb:.0f} MB"
    return Row("Panel: idle, 10 agents", f"{measured}; {total}", "0.5 %, 70 MB, 5 KB a minute", met)


def streaming(box, client):
    client.bytes_per_second = SLOW_LINK_BYTES_PER_SECOND
    client.answer_time("5", "step")
    time.sleep(2)
    client.tmux("pipe-pane", f"cat >{box.root / 'written'}")
    began = time.time()
    time.sleep(STREAM_SECONDS)
    rate = len(client.since(began)) / STREAM_SECONDS
    redraws = (box.root / "written").read_bytes().count(b"detach")
    median = agent_key_ms(client, 8)
    measured = f"{redraws} full redraws, {rate / 1000:.1f} KB/s; a key takes {median:.0f} ms over a 20 KB/s link"
    met = not redraws and rate < SLOW_LINK_BYTES_PER_SECOND / 2 and median <= 250
    return Row("Panel: ten agents streaming", measured, "no full redraw; usable at 20 KB/s", met)


def measure():
    with Sandbox() as box, patch.dict(os.environ, box.env, clear=True):
        start_agents(box, 10, QUIET)
        rows = [first_paint(box)]
        client = open_panel(box)
        rows += [idle(box, client), event_to_screen(box, client)]
    with Sandbox() as box:
        start_agents(box, MANY_AGENTS, QUIET)
        rows.append(key_to_repaint(open_panel(box)))
    for scenario in (key_with_many_tasks, large_diff):
        with Sandbox() as box:
            rows.append(scenario(box))
    with Sandbox() as box:
        start_agents(box, 10, NOISE)
        rows.append(streaming(box, open_panel(box)))
    return rows
