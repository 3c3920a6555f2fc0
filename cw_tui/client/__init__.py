"""What the command line and the panel do to a project from outside its engine."""
