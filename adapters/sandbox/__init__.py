"""Confining a command with bubblewrap, on Linux."""
