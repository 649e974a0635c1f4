"""Parses a query into the things that it names, and their relations."""
