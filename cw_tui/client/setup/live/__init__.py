"""`cw doctor --live`: one real turn for each agent, and one notice through each channel."""
