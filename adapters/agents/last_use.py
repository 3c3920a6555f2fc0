"""When the owner last prompted a conversation. Each of cw's own prompts has a tag, which tells the two apart."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from adapters.agents.claude.transcript import prompt_of
from adapters.agents.contract import Session
from adapters.agents.dsh.frames import FrameTail
from adapters.agents.opencode.store import OpencodeStore
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
from adapters.agents.support.transcript import epoch, tags_in, text_of
from adapters.tail import backwards

_TYPED_OR_SENT = ("", "human", "sdk", "peer")
"""Claude Code's `turnOrigin`, unless it has continued by itself."""


class Prompt(NamedTuple):
    text: str
    at: float


def owner_used_at(adapter: str, session: Session) -> float:
    """0 if only cw has prompted it. Where the records cannot tell, all of it counts as the owner's. Blocks."""
    read_prompts = _NEWEST_FIRST.get(adapter)
    has_later_whip = False
    for prompt in read_prompts(session) if read_prompts else ():
        if not tags_in(prompt.text):
            return prompt.at if has_later_whip else session.updated_at
        has_later_whip = True
    return 0 if has_later_whip else session.updated_at


def _claude_prompts(session: Session) -> Iterator[Prompt]:
    for _, record in backwards(session.path or "", lambda line: b'"user"' in line and b'"tool_result"' not in line):
        text = prompt_of(record)
        if text is not None and lenient_json.text(record, "turnOrigin") in _TYPED_OR_SENT:
            yield Prompt(text, _time_of(record))


def _codex_prompts(session: Session) -> Iterator[Prompt]:
    for _, record in backwards(session.path or "", lambda line: b'"UserMessage"' in line or b'"HookPrompt"' in line):
        match record:
            case {"payload": {"item": {"type": "UserMessage", "content": content}}}:
                yield Prompt(text_of(content), _time_of(record))
            case {"payload": {"item": {"type": "HookPrompt", "fragments": fragments}}}:
                yield Prompt(text_of(fragments), _time_of(record))


def _opencode_prompts(session: Session) -> Iterator[Prompt]:
    with contextlib.closing(OpencodeStore(os.environ)) as store:
        return map(Prompt._make, store.prompts(session.id))


def _dsh_prompts(session: Session) -> Iterator[Prompt]:
    records = FrameTail(Path(session.path or ""), lambda line: b'"user/message"' in line).read()
    prompts = [
        Prompt(text_of(lenient_json.field(record, "data", "content")), lenient_json.number(record, "time") / 1000)
        for record in records
        if lenient_json.text(record, "data", "source", "kind") == "user"
    ]
    return reversed(prompts)


def _time_of(record: Json) -> float:
    with contextlib.suppress(*SHAPE_ERRORS):
        return epoch(record["timestamp"])
    return 0


_NEWEST_FIRST: dict[str, Callable[[Session], Iterator[Prompt]]] = {
    "claude": _claude_prompts,
    "codex": _codex_prompts,
    "opencode": _opencode_prompts,
    "dsh": _dsh_prompts,
}
