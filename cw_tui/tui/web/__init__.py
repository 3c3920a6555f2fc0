"""`cw ui`: the panel in a browser."""
