"""Working copies of a project, for proofs, reviews and worktrees."""
