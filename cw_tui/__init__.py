"""cw (Cyber Overseer): keeps coding agents working, and says done only on evidence."""

__version__ = "0.1.0"
