"""Keeping the states of an agent's folder, and going back to one."""
