"""A backlog: reading task files, the order of their tasks, and what is known about each."""
