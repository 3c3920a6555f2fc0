"""What opens over the panel. Each is imported when its key is pressed."""
