"""The judges that need I/O, and how they combine with the rules."""
