"""The agent of a replay: replay_agent.py LOG COMMITS WHIP. It logs each turn as a line of JSON."""

import json
import os
import sys
from pathlib import Path

from replay_upstream import Upstream  # beside this script; a PYTHONPATH would reach the project's checks too


def main() -> None:
    log, commits, whip = sys.argv[1:]
    task = int(os.environ["CW_TASK"])
    upstream = Upstream(Path.cwd(), commits.split())
    conflicts = [path for path in upstream.files_of(task) if _has_markers(Path(path))]
    if conflicts:
        upstream.resolve(conflicts, {task, *upstream.landed()})
        action = "resolved"
    elif upstream.is_untouched():
        upstream.apply(task, upstream.landed())
        action = "applied"
    else:
        action = "insisted"
    with open(log, "a", encoding="utf-8") as file:
        file.write(json.dumps({"task": task, "action": action, "whip": whip}) + "\n")
    print("The task needs this change, and it is complete.\n\n<!-- CW:DONE -->")


def _has_markers(path: Path) -> bool:
    return path.is_file() and b"\n>>>>>>> " in path.read_bytes()


if __name__ == "__main__":
    main()
