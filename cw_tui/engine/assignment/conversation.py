"""An assignment's conversation, as its adapter remembers it."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Callable
from typing import Any

from cw_tui.store import assignments
from cw_tui.store.database import Store

BOUND_AS = "bound as"


class ConversationMemory(UserDict[str, Any]):
    """The adapter's `context.memory`. Each change is stored at once."""

    def __init__(self, store: Store, run: int, key: str) -> None:
        self._store = store
        self._run = run
        self._key = key
        self.data = assignments.load(store, run, key, "conversation") or {}
        self.on_new_session: Callable[[str | None], None] | None = None
        """Called with the earlier id, in the transaction that stores the new one."""

    @property
    def session(self) -> str | None:
        return self.data.get("session")

    @property
    def adapter(self) -> str | None:
        """The one that it was begun with."""
        return str(self.data[BOUND_AS][0]) if BOUND_AS in self.data else None

    def __setitem__(self, name: str, value: Any) -> None:
        may_have_changed_in_place = isinstance(value, list | dict)
        if name in self.data and self.data[name] == value and not may_have_changed_in_place:
            return
        earlier = self.data.get(name)
        self.data[name] = value
        with self._store.transaction():
            self._save()
            if name == "session" and self.on_new_session:
                self.on_new_session(earlier)

    def __delitem__(self, name: str) -> None:
        del self.data[name]
        self._save()

    def _save(self) -> None:
        assignments.save(self._store, self._run, self._key, "conversation", self.data)
