"""Moved to `check_guard.py`. Only `benchmarks/guard.py` still imports this name."""

from cw_tui.engine.proof.check_guard import TestGuard

__all__ = ["TestGuard"]
