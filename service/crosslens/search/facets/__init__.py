"""Counts the items of a search by the values of their fields."""
