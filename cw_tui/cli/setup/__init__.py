"""The commands that check and set up a machine or a project."""
