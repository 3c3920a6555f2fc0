"""Claude Code's permission rules: those that cw gives a headless turn, and the one that would allow a refused call."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from adapters.agents.claude.options import ClaudeOptions
from adapters.agents.claude.records import describe_call
from adapters.agents.claude.transcript import owners_permission_mode
from adapters.agents.contract import Context, Dispatch
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.shell_commands import (
    is_launcher,
    is_open_ended,
    program_of,
    runner_of,
    simple_commands,
    without_assignments,
)
from adapters.agents.support.texts import whole_line

BYPASS = "bypassPermissions"

_ALLOW_HOOK = Path(__file__).with_name("allow_hook.py")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*\"""")
# Groups, substitutions, variables, control flow and `source`: Claude Code refuses these whatever its rules say.
_UNCHECKABLE = re.compile(r"[({`$]|(?:^|[;&|\n])\s*(?:\.|source|eval|if|for|while|until|case)\s")
_GIT_READS = ("status", "diff", "log", "show")
# Claude Code allows these without a rule, so none of them is why a command was refused.
_HARMLESS = {"cd", "ls", "cat", "head", "tail", "grep", "wc", "echo", "pwd", "true"}
_EDITING_TOOLS = ("Write", "Edit", "NotebookEdit")


def flags_for(dispatch: Dispatch, options: ClaudeOptions, context: Context, transcript: Path | None) -> list[str]:
    """A resumed conversation remembers none of these flags, so without them the owner's settings decide. Blocks."""
    flags = []
    mode = _permission_mode(dispatch, options, context, transcript)
    if mode is not None:
        flags.append(f"--permission-mode={mode}")
    # Rules go in settings, because --allowedTools splits a rule at commas and spaces.
    if options.allowed_tools:
        flags += ["--settings", json.dumps({"permissions": {"allow": options.allowed_tools}})]
    elif options.allowed_tools is None and not dispatch.is_mention:
        flags += ["--settings", json.dumps(_default_settings(context.verify, context.cwd))]
    return flags


def mode_for_whips(options: ClaudeOptions, context: Context) -> str:
    return BYPASS if context.skips_approvals and not _has_owners_mode(options) else options.permission_mode


def _has_owners_mode(options: ClaudeOptions) -> bool:
    return "permission_mode" in options.model_fields_set


def _permission_mode(
    dispatch: Dispatch, options: ClaudeOptions, context: Context, transcript: Path | None
) -> str | None:
    if _has_owners_mode(options) or not dispatch.is_mention:
        return mode_for_whips(options, context)
    if transcript and owners_permission_mode(transcript) == "plan":
        return "plan"
    return None


def _default_settings(verify: Sequence[str], cwd: Path) -> Json:
    # Claude Code knows by itself which git commands only read, but not with an option before the verb.
    gits = ("git --no-pager", "git -C .", f"git -C {_escaped(shlex.quote(str(cwd)))}")
    reads = [f"Bash({git} {verb} *)" for git in gits for verb in _GIT_READS]
    writes = [f"Bash({git} * --output*)" for git in gits]
    settings: Json = {"permissions": {"allow": [*rules_for(verify), *reads], "ask": writes}}
    need_hook = [command.strip() for command in verify if _is_uncheckable(command) or "*" in command]
    if need_hook:
        hook = {"type": "command", "command": shlex.join([sys.executable, "-I", "-S", str(_ALLOW_HOOK), *need_hook])}
        settings["hooks"] = {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}
    return settings


def rules_for(commands: Sequence[str]) -> list[str]:
    """Claude Code checks each part of a compound command by itself."""
    rules = []
    for command in commands:
        parts = list(simple_commands(command))
        is_whole = len(parts) == 1
        rules.append(f"Bash({_escaped(command.strip())})")
        for words in parts:
            rules += _rules_for_part(words, is_whole=is_whole)
            rules += _rules_for_part(without_assignments(words), is_whole=is_whole)
    return list(dict.fromkeys(rules))


def describe_defaults(verify: Sequence[str]) -> list[str]:
    """What the default settings allow, for the start of a run."""
    if not verify:
        return ["read-only git"]
    with_any_arguments = [rule for rule in rules_for(verify) if rule.endswith(" *)")]
    return ["the verify commands", *with_any_arguments, "read-only git"]


def explain_refusal(denial: Json, *, has_own_rules: bool) -> str:
    """What was refused and how to allow it, for an entry of a result's `permission_denials`."""
    tool = lenient_json.text(denial, "tool_name")
    arguments = lenient_json.table(denial, "tool_input")
    refused = f"Claude Code was refused {describe_call(tool, arguments)}."
    if tool == "Bash" and _is_uncheckable(lenient_json.text(arguments, "command")):
        return f"{refused} It cannot check such a command, so no narrow rule in agent.options.allowed_tools allows it."
    rules = " and ".join(f'"{whole_line(rule)}"' for rule in _rules_to_allow(tool, arguments))
    place = "agent.options.allowed_tools"
    if not has_own_rules:
        place = f"permissions.allow in Claude Code's settings, or to {place}, which replaces cw's own rules"
    return f"{refused} To allow it, add {rules} to {place}."


def _rules_to_allow(tool: str, arguments: Json) -> list[str]:
    path = lenient_json.text(arguments, "file_path")
    if tool in _EDITING_TOOLS and path:
        return [f"Edit(/{_escaped(path)})"]
    if tool != "Bash":
        return [tool]
    command = lenient_json.text(arguments, "command")
    rules = []
    for words in simple_commands(command):
        if program_of(words) not in _HARMLESS:
            rules += _rules_for_part(words, is_whole=False)
    return list(dict.fromkeys(rules)) or [f"Bash({_escaped(command)})"]


def _rules_for_part(words: Sequence[str], *, is_whole: bool) -> list[str]:
    """No rule, or one. A rule that ends in ` *` also matches with no further argument."""
    runner = runner_of(words)
    if runner:
        return [f"Bash({_escaped(' '.join(runner))} *)"]
    if is_open_ended(words):
        return []
    command = _escaped(" ".join(words))
    could_name_a_program_next = is_launcher(program_of(words)) and words[-1].startswith("-")
    # One part of several gets no further arguments either: it may be a chore such as `rm -r build`.
    if could_name_a_program_next or not is_whole:
        return [f"Bash({command})"]
    return [f"Bash({command} *)"]


def _is_uncheckable(command: str) -> bool:
    return bool(_UNCHECKABLE.search(_QUOTED.sub("", command)))


def _escaped(text: str) -> str:
    return re.sub(r"([\\()*])", r"\\\1", text)
