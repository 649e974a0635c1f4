"""Checks and times the whole GPU path."""
