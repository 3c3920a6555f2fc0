"""Reading a plan, and holding it to its contract."""
