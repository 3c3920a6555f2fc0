"""The pure rules about a project's checks: which files they rest on, what they reported, and what a proof restores."""
