"""Backs up, checks and reindexes a collection, and tends it while it serves."""
