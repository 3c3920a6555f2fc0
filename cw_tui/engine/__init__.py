"""The process that judges and dispatches."""
