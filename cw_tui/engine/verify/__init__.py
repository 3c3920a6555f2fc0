"""Running the verify commands."""
