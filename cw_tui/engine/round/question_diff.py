"""The diff that the owner sees beside a question."""

from __future__ import annotations

import difflib
import hashlib
from collections.abc import Sequence

from adapters.git.checkpoints import Checkpoints
from cw_tui.core.plan.contract import Contract
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import listed

DIFF_LIMIT = 20_000
FILES_IN_A_DIFF = 20


def contract_diff(contract: Contract, plan: Plan, name: str) -> str:
    return "".join(difflib.unified_diff(contract.lines, Contract.of(plan).lines, f"a/{name}", f"b/{name}", n=1))


async def fitted(diff: str, paths: Sequence[str], checkpoints: Checkpoints, old: str, new: str) -> str:
    """A diff that is cut ends with a checksum, so that it differs whenever the whole would."""
    if len(diff) <= DIFF_LIMIT and len(paths) <= FILES_IN_A_DIFF:
        return diff
    changed = await checkpoints.changed_entries(old, new)
    whole = ascii([diff, [changed.get(path) for path in paths]])
    checksum = hashlib.sha256(whole.encode()).hexdigest()[:12]
    files = f" Its files: {listed(paths, 200, ', ')}." if paths else ""
    return f"{diff[:DIFF_LIMIT]}\n[The diff is cut here (checksum {checksum}).{files}]\n"
