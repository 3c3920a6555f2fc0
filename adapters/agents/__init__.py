"""The agent contract, and a module or folder for each agent."""
