"""The panel: a Textual client of the store.

`feed` reads the status, `render` turns it into text, and `main_screen` and `dialogs` show it.
`keys` declares every key.
"""
