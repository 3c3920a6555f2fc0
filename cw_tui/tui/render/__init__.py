"""Wording and colours: pure functions from the store's records to text."""
