"""Trains the `fused` model."""
