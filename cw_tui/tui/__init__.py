"""The panel: a Textual client of the store."""
