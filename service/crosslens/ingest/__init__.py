"""Adds, changes and deletes items. The slow work comes first, then one short write."""
