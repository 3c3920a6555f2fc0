"""What an assignment last showed. It is stored, so that a card can be derived before any round of a new engine."""

from __future__ import annotations

from cw_tui.engine.proof.stored import Stored
from cw_tui.store import assignments
from cw_tui.store.database import Store


class Overview(Stored):
    """Each field is explained in `Card`, where `questions` is called `weakened`."""

    adapter: str = ""
    fallback: str = ""
    channel: str = ""
    session: str | None = None
    cwd: str = ""
    branch: str | None = None
    plan: str | None = None
    title: str = ""
    task: str = ""
    task_id: str | None = None
    tasks: dict[str, int] = {"done": 0, "total": 0}
    verdict: dict[str, str | float] | None = None
    evidence: str | None = None
    questions: list[str] = []
    verify: list[dict[str, str | list[bool] | dict[str, int]]] = []
    last_whip: str | None = None
    gist: str = ""
    has_cost: bool = False
    """Whether the agent's cost can be known at all."""
    has_tokens: bool = False
    turn_started_at: float | None = None
    """Of the latest turn, also once it has ended."""
    owners_turn: str | None = None
    """That turn's id, if cw did not start it."""
    active_at: float | None = None
    output: str | None = None
    transcript: str | None = None
    pane: list[str] | None = None
    process: list[int | float] | None = None
    report_file: str = ""

    @classmethod
    def load(cls, store: Store, run: int, key: str) -> Overview:
        return cls.model_validate(assignments.load(store, run, key, "overview") or {})
