"""A backlog run: handing out tasks, verifying each in a workspace, and landing it on the branch."""
