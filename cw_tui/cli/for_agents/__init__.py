"""The commands that an agent calls."""
