"""Channels that work for any agent: a tmux pane, and a desktop window."""
