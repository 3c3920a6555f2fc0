"""An offline project with lazy agents."""
