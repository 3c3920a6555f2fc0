"""Files in which an agent writes about its work. They do not count as work, unless the job asks for one."""

from __future__ import annotations

import re

_TOPICS = (
    "progress|notes?|logs?|worklog|devlog|journal|diary|scratch|scratchpad|status|memory|hand[-_]?(?:off|over)|activity"
    "|summary|report|learnings|findings|blockers|attempts|todos?|plan|tasks"
)
_LOG_NAME = re.compile(
    rf"(?:.*[-_ .])?(?:{_TOPICS})[\d_-]*\.(?:md|txt|jsonl)|(?-i:NOTES|PROGRESS|LOG|TODO)|.*\.log", re.IGNORECASE
)
# What cw and the agents' programs keep in a project.
_TOOL_FILE = re.compile(r"(?:^|/)(?:cw\.toml$|cw\.config\.\w+$|\.claude/settings\.local\.json$|\.aider\.|\.ralph/)")
# A page in one of these is the product, whatever it is called.
_PUBLISHED = re.compile(r"(?:^|/)(?:docs?|content|src|bin|tests?)/")
_MAX_NAMES = 200


def is_agents_log(path: str, job: str) -> bool:
    """`job` is what the owner wrote."""
    name = path.rpartition("/")[2]
    is_log = _LOG_NAME.fullmatch(name) and not _PUBLISHED.search(path)
    return bool(is_log or _TOOL_FILE.search(path)) and not _is_asked_for(name, job)


def logs_named_in(text: str) -> list[str]:
    names = {name.rstrip(".") for name in re.findall(r"[\w.-]+", text)}
    return sorted(name for name in names if _LOG_NAME.fullmatch(name) or _TOOL_FILE.search(name))[:_MAX_NAMES]


def _is_asked_for(name: str, job: str) -> bool:
    """By its name, or as "the release notes" ask for RELEASE_NOTES.md."""
    words = re.findall(r"[^\W_]+", name.rpartition(".")[0])
    spellings = [re.escape(name)]
    if len(words) > 1:
        spellings.append(" ".join(words))
    return re.search(rf"(?<![\w-])(?:{'|'.join(spellings)})(?![\w-])", job, re.IGNORECASE) is not None
