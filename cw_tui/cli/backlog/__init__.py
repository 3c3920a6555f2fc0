"""The commands for the morning after a backlog run."""
