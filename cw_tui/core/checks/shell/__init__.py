"""Reading shell text: which programs it starts, and what those programs do with their arguments."""
