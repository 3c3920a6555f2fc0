"""Regenerates screenshots/ from real runs of lazy agents, in real tmux."""

import time
from pathlib import Path

import tomlkit

from cw_tui.tui.themes import DARK, LIGHT
from scripts.lazy_plans.project import create
from scripts.picture import draw_screen
from scripts.shop_night import start_night
from tests.lab.sandbox import CW, Sandbox
from tests.lab.waiting import until

FOLDER = Path(__file__).parents[1] / "screenshots"
LARGE = (120, 34)
SHORT = (120, 20)
USUAL = (80, 24)
PHONE = (60, 16)
# Each agent runs through a shell script, so that the run comes to rest. `stock` never hears what the whip says,
# and so leaves a test skipped; `search` finishes; the others stay in their third turn.
WRAPPERS = {"stock": 'echo go on | "$@"', "search": 'exec "$@"'}
STAYS_IN_THIRD_TURN = '[ "$(grep -c "\\[x\\]" PLAN.md)" -lt 2 ] || sleep 3600; exec "$@"'


def still_screen(terminal):
    screen = terminal.screen(colours=True)
    while True:
        time.sleep(1)
        previous = screen
        screen = terminal.screen(colours=True)
        if screen == previous:
            return screen


def shoot(terminal, name, size, *texts, palette=DARK):
    terminal.resize(*size)
    for text in texts:
        terminal.until(text)
    draw_screen(still_screen(terminal), size, FOLDER / f"{name}.png", palette)
    print(f"screenshots/{name}.png")


def create_shop(box, agents):
    folder = box.project / "shop"
    create(folder, agents)
    settings = tomlkit.parse((folder / "cw.toml").read_text())
    for agent in settings["agents"]:
        script = WRAPPERS.get(agent["name"], STAYS_IN_THIRD_TURN)
        agent["options"]["command"] = ["sh", "-c", script, "sh", *agent["options"]["command"]]
    settings["prices"] = {"turn": 0.12}
    settings["guard"]["max_cost_usd"] = 10
    (folder / "cw.toml").write_text(tomlkit.dumps(settings))
    return folder


def is_at_rest(card):
    if card["name"] in WRAPPERS:
        return bool(card["stop_reason"])
    return card["state"] == "working" and card["round"] == 3


def panel_of_resting_run(box, folder):
    box.cw("run", "--detach", cwd=folder, expect=0)
    box.project = folder
    until(lambda: all(map(is_at_rest, box.status()["agents"])))
    return box.tmux(CW, "status", "--watch", size=LARGE)


def shoot_cards(box):
    terminal = panel_of_resting_run(box, create_shop(box, 4))
    shoot(terminal, "panel", LARGE, "accept or refuse")
    shoot(terminal, "small", PHONE, "▶ stock")
    terminal.press("a")
    shoot(terminal, "accept", USUAL, "Accept these changes for stock?")
    terminal.press("n", "j", "4", "w")
    terminal.type("Round the tax half up, and say so in a comment.")
    shoot(terminal, "whip", LARGE, "in a comment", "This round changed")
    terminal.press("Enter", "2")
    shoot(terminal, "light", LARGE, "1 queued", "[✔]", palette=LIGHT)


def shoot_list(box):
    shoot(panel_of_resting_run(box, create_shop(box, 9)), "list", USUAL, "▶ stock")


def shoot_start_form(box):
    create(box.project, 1)
    (box.project / "cw.toml").unlink()
    box.provide("claude", "codex", "node")
    terminal = box.tmux(CW, "status", "--watch", cwd=box.project / "cart")
    terminal.until("no run yet")
    terminal.press("n")
    shoot(terminal, "start", USUAL, "✔claude")
    terminal.press("C-o")
    shoot(terminal, "plan", LARGE, "Open tasks")


def shoot_backlog(box):
    start_night(box)
    terminal = box.tmux(CW, "status", "--watch", size=LARGE)
    shoot(terminal, "backlog", SHORT, "Edit page.py", "Write test_cents.py")
    terminal.press("T", "j", "j", "j", "j")
    shoot(terminal, "tasks", USUAL, "Needed by")
    terminal.press("q", "I", "j")
    shoot(terminal, "inbox", SHORT, "== 120")
    terminal.press("Enter")
    shoot(terminal, "review", LARGE, "The agent's summary")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for shoot_series in (shoot_cards, shoot_list, shoot_start_form, shoot_backlog):
        with Sandbox() as sandbox:
            sandbox.provide("tmux")
            shoot_series(sandbox)
