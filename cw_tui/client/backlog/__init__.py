"""What the owner sees of a backlog, and does with it."""
