"""The state machines of the engine. Each is a table, and the engine performs its effects."""
