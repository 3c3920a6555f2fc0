"""What cw knows about each language's test runners and linters.

To add a test runner, extend the entry of its language. A new language gets a module here and a place in `registry`.
`entry` explains the fields. Results test by test come from a probe in `engine/verify/probes`, and
`config/detection/suites.py` suggests the runner's command.
"""
