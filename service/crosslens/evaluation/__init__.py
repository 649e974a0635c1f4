"""Measures a model, through the search that serves."""
