"""The test guard: a green result is earned again, in a scratch copy, with the check as it was."""
