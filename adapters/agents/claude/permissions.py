"""Claude Code's permission rules: those that let it run the verify commands, and the one that a refusal lacked."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from adapters.agents.claude.records import describe_call
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.runners import (
    is_launcher,
    is_open_ended,
    program_of,
    runner_of,
    simple_commands,
    without_assignments,
)
from adapters.agents.support.texts import whole_line

_ALLOW_HOOK = Path(__file__).with_name("allow_hook.py")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*\"""")
# Groups, substitutions, variables, control flow and `source`: Claude Code refuses these whatever its rules say.
_UNCHECKABLE = re.compile(r"[({`$]|(?:^|[;&|\n])\s*(?:\.|source|eval|if|for|while|until|case)\s")
_GIT_READS = ("status", "diff", "log", "show")
# Claude Code allows these without a rule, so none of them is why a command was refused.
_HARMLESS = {"cd", "ls", "cat", "head", "tail", "grep", "wc", "echo", "pwd", "true"}
_EDITING_TOOLS = ("Write", "Edit", "NotebookEdit")


def default_settings(verify: Sequence[str], cwd: Path) -> Json:
    # Claude Code knows by itself which git commands only read, but not with an option before the verb.
    gits = ("git --no-pager", "git -C .", f"git -C {_escaped(shlex.quote(str(cwd)))}")
    reads = [f"Bash({git} {verb} *)" for git in gits for verb in _GIT_READS]
    writes = [f"Bash({git} * --output*)" for git in gits]
    settings: Json = {"permissions": {"allow": [*rules_for(verify), *reads], "ask": writes}}
    if beyond_rules := [command.strip() for command in verify if _is_beyond_rules(command) or "*" in command]:
        hook = {"type": "command", "command": shlex.join([sys.executable, "-I", "-S", str(_ALLOW_HOOK), *beyond_rules])}
        settings["hooks"] = {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}
    return settings


def rules_for(commands: Sequence[str]) -> list[str]:
    """Claude Code checks each part of a compound command by itself."""
    rules = []
    for command in commands:
        parts = list(simple_commands(command))
        rules.append(f"Bash({_escaped(command.strip())})")
        for words in parts:
            rules += _rules_for_part(words, is_whole=len(parts) == 1)
            rules += _rules_for_part(without_assignments(words), is_whole=len(parts) == 1)
    return list(dict.fromkeys(rules))


def summary(verify: Sequence[str]) -> list[str]:
    with_any_arguments = [rule for rule in rules_for(verify) if rule.endswith(" *)")]
    return ["the verify commands", *with_any_arguments] if verify else []


def refusal(denial: Json, *, has_own_rules: bool) -> str:
    """For an entry of a result's `permission_denials`."""
    tool, arguments = lenient_json.text(denial, "tool_name"), lenient_json.table(denial, "tool_input")
    refused = f"Claude Code was refused {describe_call(tool, arguments)}."
    if tool == "Bash" and _is_beyond_rules(lenient_json.text(arguments, "command")):
        return f"{refused} It cannot check such a command, so no narrow rule in agent.options.allowed_tools allows it."
    rules = " and ".join(f'"{whole_line(rule)}"' for rule in _rules_to_allow(tool, arguments))
    place = "agent.options.allowed_tools"
    if not has_own_rules:
        place = f"permissions.allow in Claude Code's settings, or to {place}, which replaces cw's own rules"
    return f"{refused} To allow it, add {rules} to {place}."


def _rules_to_allow(tool: str, arguments: Json) -> list[str]:
    if tool in _EDITING_TOOLS and (path := lenient_json.text(arguments, "file_path")):
        return [f"Edit(/{_escaped(path)})"]
    if tool != "Bash":
        return [tool]
    command = lenient_json.text(arguments, "command")
    parts = [words for words in simple_commands(command) if program_of(words) not in _HARMLESS]
    rules = [rule for words in parts for rule in _rules_for_part(words, is_whole=False)]
    return list(dict.fromkeys(rules)) or [f"Bash({_escaped(command)})"]


def _rules_for_part(words: Sequence[str], *, is_whole: bool) -> Iterator[str]:
    """A rule that ends in ` *` also matches with no further argument."""
    if runner := runner_of(words):
        yield f"Bash({_escaped(' '.join(runner))} *)"
    elif not is_open_ended(words):
        # Where it is one part of several, it may be a chore such as `rm -r build`.
        takes_more = is_whole and not (is_launcher(program_of(words)) and words[-1].startswith("-"))
        yield f"Bash({_escaped(' '.join(words))}{' *' if takes_more else ''})"


def _is_beyond_rules(command: str) -> bool:
    return bool(_UNCHECKABLE.search(_QUOTED.sub("", command)))


def _escaped(text: str) -> str:
    return re.sub(r"([\\()*])", r"\\\1", text)
