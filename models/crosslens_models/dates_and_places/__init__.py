"""Reads the dates and places that a query names. `mentions.py` is the way in."""
