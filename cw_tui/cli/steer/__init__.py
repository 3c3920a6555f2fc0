"""The commands that change the course of a run."""
