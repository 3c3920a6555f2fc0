"""Finding a project's verify commands by reading its files. Nothing is run."""
