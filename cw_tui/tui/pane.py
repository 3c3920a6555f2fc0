"""Taking the owner to the tmux pane in which an agent runs."""

from __future__ import annotations

import os
import shlex
import subprocess

from textual.app import App, SuspendNotSupported

from adapters.errors import Problem

TMUX_SECONDS = 5


def go_to_pane(app: App[None], socket: str, pane: str) -> str:
    tmux = ["tmux", "-S", socket]
    attach = [*tmux, "attach-session", "-t", pane]
    _run([*tmux, "select-window", "-t", pane, ";", "select-pane", "-t", pane])
    own_socket = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    if own_socket and not app.is_web and os.path.realpath(own_socket) == os.path.realpath(socket):
        # With no client attached there is none to switch, and selecting the pane was all there is to do.
        subprocess.run([*tmux, "switch-client", "-t", pane], capture_output=True, check=False)
        return "The panel is still open here."
    try:
        with app.suspend():
            subprocess.run(attach, env={k: v for k, v in os.environ.items() if k != "TMUX"}, check=False)
    except SuspendNotSupported:
        raise Problem(f"This screen is no terminal. In one, run: {shlex.join(attach)}") from None
    return "Back from the agent's pane."


def _run(argv: list[str]) -> None:
    try:
        done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=TMUX_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise Problem(f"tmux did not answer within {TMUX_SECONDS} s. Try it by hand.") from None
    if done.returncode:
        raise Problem(f"Cannot go to the agent's pane: {done.stderr.strip()}. `cw sessions` shows where it is now.")
