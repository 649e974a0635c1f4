"""Measures a model with the same search code that the server runs."""
