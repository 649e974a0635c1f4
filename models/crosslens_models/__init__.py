"""Tensors in, tensors out. Knows no HTTP and no storage."""
