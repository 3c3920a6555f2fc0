"""Telling the owner: a bell, a desktop toast, a webhook and chat services."""
