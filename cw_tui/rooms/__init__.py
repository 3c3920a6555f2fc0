"""Rooms: a listener that hands messages to an agent or a command, and a small host."""
