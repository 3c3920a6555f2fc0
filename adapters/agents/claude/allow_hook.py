"""A PreToolUse hook that allows the commands in its arguments. Started as `python -I -S allow_hook.py COMMAND...`."""

import json
import re
import sys

# What a model often adds to a command to shorten its output.
_SHORTENED_OUTPUT = re.compile(r"(?: 2>&1)?(?: \| (?:head|tail)(?: -n)? -?\d+)?")


def is_allowed(requested: str, allowed: str) -> bool:
    if not requested.startswith(allowed):
        return False
    return bool(_SHORTENED_OUTPUT.fullmatch(requested.removeprefix(allowed)))


def main() -> None:
    requested = json.loads(sys.stdin.buffer.read())["tool_input"]["command"].strip()
    if any(is_allowed(requested, allowed) for allowed in sys.argv[1:]):
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}))


if __name__ == "__main__":
    main()
