"""Everything that touches another program."""
