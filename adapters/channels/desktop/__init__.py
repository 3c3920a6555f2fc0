"""Reaching an agent through its window, as a person would."""
