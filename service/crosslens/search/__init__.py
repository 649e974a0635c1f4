"""Searching. `steps` has the five steps, and each step has a module."""
