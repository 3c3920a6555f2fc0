"""`cw status --all --watch`: every project in one live list."""
