"""The commands that search, list, export, import and label items."""
