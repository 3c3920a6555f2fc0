"""What the contract suite needs."""
