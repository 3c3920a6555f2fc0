"""The main screen: the agents, the tabs of the selected one, and what each key does."""
