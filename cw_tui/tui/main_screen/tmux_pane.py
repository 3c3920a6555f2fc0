"""Taking the owner to the tmux pane in which an agent runs."""

from __future__ import annotations

import os
import shlex
import subprocess

from textual.app import App, SuspendNotSupported

from adapters.errors import Problem

TMUX_SECONDS = 5


def go_to_pane(app: App[None], socket: str, pane: str) -> str:
    """Returns what to tell the owner."""
    tmux = ["tmux", "-S", socket]
    _select_pane(tmux, pane)
    if not app.is_web and _runs_inside_tmux_server(socket):
        # With no client attached there is none to switch, and selecting the pane was all there is to do.
        subprocess.run([*tmux, "switch-client", "-t", pane], capture_output=True, check=False)
        return "The panel is still open here."
    _attach(app, [*tmux, "attach-session", "-t", pane])
    return "Back from the agent's pane."


def _select_pane(tmux: list[str], pane: str) -> None:
    argv = [*tmux, "select-window", "-t", pane, ";", "select-pane", "-t", pane]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=TMUX_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise Problem(f"tmux did not answer within {TMUX_SECONDS} s. Try it by hand.") from None
    if done.returncode:
        raise Problem(f"Cannot go to the agent's pane: {done.stderr.strip()}. `cw sessions` shows where it is now.")


def _runs_inside_tmux_server(socket: str) -> bool:
    own_socket = os.environ.get("TMUX", "").rsplit(",", 2)[0]  # TMUX is "socket,pid,session"
    return bool(own_socket) and os.path.realpath(own_socket) == os.path.realpath(socket)


def _attach(app: App[None], argv: list[str]) -> None:
    env = dict(os.environ)
    env.pop("TMUX", None)  # with it, tmux refuses to attach from inside another server
    try:
        with app.suspend():
            subprocess.run(argv, env=env, check=False)
    except SuspendNotSupported:
        raise Problem(f"This screen is no terminal. In one, run: {shlex.join(argv)}") from None
