"""Trains, tunes and calibrates models. Serving needs none of it."""
