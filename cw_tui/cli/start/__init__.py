"""The commands that start a run or a project."""
