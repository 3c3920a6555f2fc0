"""Reading the state and the history of a project, and dry runs."""
