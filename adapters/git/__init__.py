"""Git, as a store of checkpoints and a source of facts. The user's own repository is only ever read."""
