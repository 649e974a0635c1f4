"""Tunes a finished model on a user's own photos and texts."""
