"""The command line: a module for each command or family, imported only when it is called."""
