"""Regenerates screenshots/ from real runs of the demo's lazy agents, in real tmux."""

import time
from pathlib import Path

import tomlkit

from cw_tui.demo.project import create
from cw_tui.tui.themes import DARK, LIGHT
from scripts.picture import draw_screen
from tests.lab.sandbox import CW, Sandbox
from tests.lab.waiting import until

FOLDER = Path(__file__).parents[1] / "screenshots"
LARGE, USUAL, PHONE = (120, 34), (80, 24), (60, 16)
# The demo's agents, changed so that the run comes to rest: one never hears what the whip says, and so leaves a test
# skipped; the others stay in their third turn.
DEAF = 'echo go on | "$@"'
SLOW = '[ "$(grep -c "\\[x\\]" PLAN.md)" -lt 2 ] || sleep 3600; exec "$@"'


def shoot(terminal, name, size, *texts, palette=DARK):
    terminal.resize(*size)
    for text in texts:
        terminal.until(text)
    screen = None
    while screen != (screen := terminal.screen(colours=True)):
        time.sleep(1)
    draw_screen(screen, size, FOLDER / f"{name}.png", palette)
    print(f"screenshots/{name}.png")


def shop(box, agents):
    folder = box.project / "shop"
    create(folder, agents, pace=0.2)
    settings = tomlkit.parse((folder / "cw.toml").read_text())
    for agent in settings["agents"]:
        script = DEAF if agent["name"] == "stock" else SLOW if agent["name"] != "search" else 'exec "$@"'
        agent["options"]["command"] = ["sh", "-c", script, "sh", *agent["options"]["command"]]
    settings["prices"] = {"turn": 0.12}
    settings["guard"]["max_cost_usd"] = 10
    (folder / "cw.toml").write_text(tomlkit.dumps(settings))
    return folder


def is_at_rest(card):
    is_slow = card["name"] not in ("stock", "search")
    return (card["state"], card["round"]) == ("working", 3) if is_slow else card["stop_reason"]


def at_rest(box, folder):
    box.cw("run", "--detach", cwd=folder, expect=0)
    box.project = folder
    until(lambda: all(map(is_at_rest, box.status()["agents"])))
    return box.tmux(CW, "status", "--watch", size=LARGE)


def a_night(box):
    terminal = at_rest(box, shop(box, 4))
    shoot(terminal, "panel", LARGE, "accept or refuse")
    shoot(terminal, "small", PHONE, "▶ stock")
    terminal.press("a")
    shoot(terminal, "accept", USUAL, "Accept these changes for stock?")
    terminal.press("n", "j", "4", "w")
    terminal.type("Round the tax half up, and say so in a comment.")
    shoot(terminal, "whip", LARGE, "in a comment", "diff --git")
    terminal.press("Enter", "2")
    shoot(terminal, "light", LARGE, "1 queued", "[✔]", palette=LIGHT)


def a_fleet(box):
    shoot(at_rest(box, shop(box, 9)), "list", USUAL, "▶ stock")


def a_start(box):
    create(box.project, 1)
    (box.project / "cw.toml").unlink()
    box.provide("claude", "codex", "node")
    terminal = box.tmux(CW, "status", "--watch", cwd=box.project / "cart")
    terminal.until("no run yet")
    terminal.press("n")
    shoot(terminal, "start", USUAL, "✔claude")
    terminal.press("C-o")
    shoot(terminal, "plan", LARGE, "Open tasks")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for story in (a_night, a_fleet, a_start):
        with Sandbox() as sandbox:
            sandbox.provide("tmux")
            story(sandbox)
