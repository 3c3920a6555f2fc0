"""Claude Code: headless, or joined while it is open."""
