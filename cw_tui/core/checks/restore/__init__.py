"""Restoring the baseline's check around the agent's work."""
