"""`cw room` and `cw service`."""
