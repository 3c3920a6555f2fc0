"""The commands that show a run, or what one would do."""
