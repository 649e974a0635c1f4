"""Searching. Start at `steps.search`, which calls the rest in order."""
