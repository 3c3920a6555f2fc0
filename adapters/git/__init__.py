"""Git: a private store of checkpoints, facts about the user's repository, and worktrees."""
