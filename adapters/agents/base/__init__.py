"""Base classes for the built-in adapters."""
