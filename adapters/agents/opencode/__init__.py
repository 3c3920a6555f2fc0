"""opencode: its SQLite store, its headless turns and its server."""
