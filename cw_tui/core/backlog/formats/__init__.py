"""One reader for each format of task file, and what they share."""
