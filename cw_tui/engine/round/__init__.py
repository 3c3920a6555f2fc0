"""One round: the evidence, and the verdict on it."""
