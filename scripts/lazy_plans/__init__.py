"""Plan runs with lazy agents, for the screenshots."""
