"""Which values are secret, and finding them in a text."""
