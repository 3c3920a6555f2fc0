"""Preparing a run, a goal, a poke or a new project, and starting the engine."""
