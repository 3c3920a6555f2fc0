"""What the command line and the panel do to a project from outside its engine. The folders match those of `cli`."""
