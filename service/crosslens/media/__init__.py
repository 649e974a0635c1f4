"""Decodes images and videos, and reads their dates, places and descriptions."""
