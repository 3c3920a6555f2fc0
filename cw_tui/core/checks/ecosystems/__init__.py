"""What cw knows about each language's test runners and linters.

To add a test runner, extend the entry of its language. A new language gets a module here and a place in `registry`.
`entry` explains the fields.
"""
