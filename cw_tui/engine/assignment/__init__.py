"""An assignment: a plan or a poke, with all that is remembered about it."""
