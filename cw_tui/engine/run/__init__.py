"""One run in one process: opening and closing it, its budget, and the clients' commands."""
