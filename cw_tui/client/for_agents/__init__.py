"""Answering the hooks and the MCP tools that an agent calls."""
