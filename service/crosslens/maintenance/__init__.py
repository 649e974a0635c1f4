"""Backs up, checks, reindexes and backfills a collection."""
