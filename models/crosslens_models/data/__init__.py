"""Data sets and their cached features, for training and evaluation."""
