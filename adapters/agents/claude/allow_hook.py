"""A PreToolUse hook that allows the commands in its arguments. Started as `python -I -S allow_hook.py COMMAND...`."""

import json
import re
import sys

_SHORTENED_OUTPUT = re.compile(r"(?: 2>&1)?(?: \| (?:head|tail)(?: -n)? -?\d+)?")


def main() -> None:
    asked = json.loads(sys.stdin.buffer.read())["tool_input"]["command"].strip()
    if any(asked.startswith(command) and _SHORTENED_OUTPUT.fullmatch(asked, len(command)) for command in sys.argv[1:]):
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}))


if __name__ == "__main__":
    main()
