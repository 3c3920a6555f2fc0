"""Whipping, pausing, stopping, accepting and rewinding."""
