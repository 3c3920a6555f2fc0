"""How the facts are worded and coloured: pure functions from the store's records to text."""
