"""Agents in reserve. Only a run with `agent.fallback` imports this."""
