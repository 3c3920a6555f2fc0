"""Working copies of a project, for proofs and for worktrees."""
