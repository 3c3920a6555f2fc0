"""What cw knows about each language's test runners and linters. To add one, see docs/contributing.md."""
