"""An engine that supervises nothing makes way for another. Its turns survive, as after any exit."""

from __future__ import annotations

from cw_tui.store import commands
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.waiting import wait_for

HAND_OVER_SECONDS = 30


def ask_engine_to_leave(store: Store) -> bool:
    """Blocks until it has left. False if it refuses, as one that supervises does, or does not answer."""
    asked = commands.send(store, "hand-over", None)
    lock = engine_lock(store.project)

    def has_refused() -> bool:
        reply = commands.reply_to(store, asked)
        return reply is not None and reply.refused

    wait_for(store.project, lambda: has_refused() or not lock.is_held(), HAND_OVER_SECONDS)
    commands.withdraw(store, asked)
    return not lock.is_held()
