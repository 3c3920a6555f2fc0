"""A worker: the loop that drives one agent through an assignment."""
