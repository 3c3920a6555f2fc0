"""What the sandbox allows in a run."""
