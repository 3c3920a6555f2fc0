"""A conversation's entry in `cw sessions`, read from the two ends of its transcript alone."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from pathlib import Path

from adapters.agents.claude.processes import ClaudeProcess, live_state
from adapters.agents.claude.transcript import ClaudeTranscript, prompt_of
from adapters.agents.contract import Observation, Session, State
from adapters.agents.support import lenient_json
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json
from adapters.tail import Tail, backwards
from adapters.text import one_line

# How far a listing reads into a transcript, from either end.
SEARCHED_BYTES = 1 << 20
TURN_COUNT_BYTES = 1 << 18

_MESSAGE_OR_TITLE = re.compile(rb'"type": ?"(?:user|assistant|custom-title|ai-title)"')
_TURN_NUMBER = re.compile(rb'"turnPosition": ?\{[^}]*"turnIndex": ?(\d{1,9})')


def session_of_transcript(path: Path, process: ClaudeProcess | None) -> Session | None:
    """None for a file that shows no conversation. `process` is the one that has it open."""
    status = path.stat()
    first_prompt = _first_prompt(path)
    title, last_turn = _title_and_last_turn(path)
    is_in_use = process is not None and last_turn is not None
    if first_prompt is None and not is_in_use:
        return None
    if first_prompt and not title:
        title = prompt_of(first_prompt) or ""
    recorded = replace(last_turn or Observation(State.UNKNOWN), active_at=status.st_mtime)
    return Session(
        id=path.stem,
        state=_state(recorded, process),
        cwd=process.cwd if process else lenient_json.text(first_prompt, "cwd"),
        title=one_line(title[:400], 120),
        updated_at=status.st_mtime,
        turns=_count_turns(path, status.st_size),
        size=status.st_size,
        path=str(path),
        open=process is not None,
    )


def session_without_transcript(process: ClaudeProcess) -> Session:
    state = live_state(Observation(State.IDLE), process).state
    return Session(process.session, state, process.cwd, title="", updated_at=process.changed_at, open=True)


def _state(recorded: Observation, process: ClaudeProcess | None) -> State:
    if process:
        return live_state(recorded, process).state
    return State.GONE if recorded.state is State.WORKING else recorded.state


def _first_prompt(path: Path) -> Json | None:
    """It has the folder that the conversation began in. Later records follow the agent's `cd`."""
    head = Tail(path, wanted=lambda line: b'"user"' in line)
    for record in head.read():
        if prompt_of(record) is not None:
            return record
        if head.offset > SEARCHED_BYTES:
            break
    return None


def _title_and_last_turn(path: Path) -> tuple[str, Observation | None]:
    title = ""
    for _, record in backwards(path, _MESSAGE_OR_TITLE.search, SEARCHED_BYTES):
        if not title:
            title = lenient_json.text(record.get("customTitle") or record.get("aiTitle"))
        last_turn = _state_after(path, record)
        if last_turn:
            return title, last_turn
    return title, None


def _state_after(path: Path, record: Json) -> Observation | None:
    """None for a record that leaves the state as it was."""
    reader = ClaudeTranscript(path, since=float("inf"))
    before = reader.last_turn
    with contextlib.suppress(*SHAPE_ERRORS):
        reader.apply(record)
    return None if reader.last_turn is before else reader.last_turn


def _count_turns(path: Path, size: int) -> int | None:
    """Each prompt has its number. None if the last one is further back than a listing reads."""
    with open(path, "rb", buffering=0) as file:
        file.seek(max(0, size - TURN_COUNT_BYTES))
        end = file.read(TURN_COUNT_BYTES)
    # This cannot match a message's own text, where the quotes would be escaped.
    found = _TURN_NUMBER.match(end, end.rfind(b'"turnPosition"'))
    return int(found[1]) if found else None
