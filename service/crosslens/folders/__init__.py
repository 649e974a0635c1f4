"""Keeps the catalogue in sync with folders of photos."""
