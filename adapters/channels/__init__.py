"""Ways in that serve any agent."""
