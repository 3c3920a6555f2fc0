"""One SQLite file a project. The light commands import this package, so it stays cheap to import."""
