"""Decisions, with no I/O and no clock: facts and the time go in, a verdict and the next step come out."""
