"""Checking a machine and a project, and installing what an agent needs."""
