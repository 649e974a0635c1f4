"""Keeps the catalogue in line with folders of photos."""
