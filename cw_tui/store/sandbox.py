"""What a stored run confines."""

import json

from cw_tui.core.sandbox import NOTHING_CONFINED, Confined
from cw_tui.store.database import Store


def confined_in(store: Store, run: int) -> Confined:
    row = store.db.execute("SELECT json_extract(settings, '$.sandbox') FROM runs WHERE id = ?", (run,)).fetchone()
    table = NOTHING_CONFINED | json.loads((row and row[0]) or "{}")
    return {"checks": bool(table["checks"]), "turns": table["turns"], "network": table["network"]}
