"""The operating system's service managers."""
