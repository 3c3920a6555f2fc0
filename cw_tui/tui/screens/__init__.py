"""The screens that cover the panel: each is a list, above what there is to read about the selected entry."""
