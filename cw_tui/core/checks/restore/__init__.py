"""Restoring the baseline's check around the agent's work, for a proof run. Start reading at `decision`."""
