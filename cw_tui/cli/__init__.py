"""The command line, with a folder for each group of `cw --help`. A command parses, calls `client` and prints."""
