"""What cw has sent to the reply topic and read there. It holds for the project, whichever run is going."""

from __future__ import annotations

import json
from typing import Any

from cw_tui.store.database import Store, to_json


def load(store: Store) -> dict[str, Any]:
    row = store.one("SELECT record FROM reply_topic")
    record: dict[str, Any] = json.loads(row["record"]) if row else {}
    return record


def save(store: Store, record: dict[str, Any]) -> None:
    with store.transaction(ring=False) as db:
        db.execute("INSERT OR REPLACE INTO reply_topic VALUES (1, ?)", (to_json(record),))
