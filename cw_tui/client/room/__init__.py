"""Joining, reading, listening to and hosting a Room, and running cw as a service."""
