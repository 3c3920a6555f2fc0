"""Runs inside a verify command, on the project's Python from 3.8, so it imports only the standard library."""
