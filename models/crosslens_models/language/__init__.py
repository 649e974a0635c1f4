"""Parses a query into the things that it names, their relations, and its date and place."""
