"""Every command, in the order of `cw --help`.

A command's module lies in its group's folder, and has `configure(parser)` and `main(args) -> int`. It imports slow
packages inside `main`, so that `--help` and the completion script do not wait for them.
"""

from __future__ import annotations

GROUPS = {
    "Start": {
        "work": "Hand out the tasks of a list, and land each as a verified commit on one branch.",
        "run": "Supervise the plan until it is done or a guard ends the run.",
        "do": 'Start from one sentence; the same as cw "<goal>".',
        "poke": "Keep the conversation that is open in this folder going, with no plan.",
        "init": "Create cw.toml and a PLAN.md template. Nothing is overwritten.",
        "demo": "Watch lazy agents land a task list, with no key and no network.",
    },
    "Look": {
        "status": "Show the run; --watch opens the live panel.",
        "runs": "List the kept runs, and the backups of your files.",
        "report": "Print the last report.",
        "diff": "Show what a round, a task or the whole run changed.",
        "judge": "Run the verify commands and print one verdict. Exits 0 for done, 3 for continue, else 4.",
        "watch": "A dry run: judge one round and print the whip, but send nothing.",
        "sessions": "List the agents' conversations.",
        "ui": "Serve the panel to a browser on this machine.",
    },
    "Steer": {
        "whip": "Send an agent a message of your own.",
        "pause": "Let the turn in progress end, and send no further whip.",
        "resume": "Lift a pause.",
        "stop": "End the run, and the turns that cw started.",
        "accept": "Approve a task's change, or take the plan, tests and verify commands as the baseline.",
        "rewind": "Restore the files as they were after a round.",
    },
    "Backlog": {
        "tasks": "List a backlog's tasks and their states, or show how cw reads a task file.",
        "inbox": "List all that waits for you, with the commands that settle it.",
        "answer": "Continue a parked task with your answer, or ask a landed one for a follow-up.",
        "drop": "Give a task up. If it has landed, the branch is rebuilt without it.",
        "merge": "Verify the backlog's branch with yours, merge it, and tick the tasks.",
        "pr": "Push the backlog's branch, and open a pull request through gh.",
        "clean": "Remove the workspaces and the merged branches.",
    },
    "Rooms": {
        "room": "Join a Room, read and post there, and let an agent answer its mentions.",
        "service": "Run a listener or a run under systemd or launchd.",
    },
    "Set up": {
        "doctor": "Check the agents, the plan and the settings, and say how to fix each error.",
        "adapters": "List the adapters, with their versions and usable channels.",
        "hooks": "Install or remove cw's stop hook for an agent.",
        "completion": "Print the completion script for a shell.",
        "schema": "Print the JSON Schema of cw.toml.",
        "windows": "List the visible windows, and how long keyboard and mouse have been idle.",
        "toast": "Try the desktop notification.",
        "dsh-profile": "Inspect or create the profile that dsh-jsonrpc needs.",
    },
    "Called by agents": {
        "hook": "Answer an agent's hook: JSON on stdin and stdout.",
        "mcp": "Serve the MCP mailbox on stdio.",
    },
}
FOLDERS = {
    "Start": "start",
    "Look": "look",
    "Steer": "steer",
    "Backlog": "backlog",
    "Rooms": "room",
    "Set up": "setup",
    "Called by agents": "for_agents",
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
ALIASES = {"web": "ui"}
# These read only the store, or need no project.
WITHOUT_SETTINGS = (
    "status",
    "runs",
    "report",
    "diff",
    "ui",
    "stop",
    "rewind",
    "inbox",
    "answer",
    "drop",
    "pr",
    "clean",
    "completion",
    "schema",
    "windows",
)


def module_of(command: str) -> str:
    title = next(title for title, group in GROUPS.items() if command in group)
    return f"cw_tui.cli.{FOLDERS[title]}.{command.replace('-', '_')}"
