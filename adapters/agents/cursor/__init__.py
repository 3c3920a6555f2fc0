"""Cursor: its editor and its command-line agent. Written from documents and notes, and unverified."""
