"""Settings: their models, and where they are read from."""
