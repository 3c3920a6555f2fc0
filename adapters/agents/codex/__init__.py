"""The Codex CLI: headless, or joined while it is open."""
