"""Benchmarks of keywords, OCR, terms, facets, duplicates and the audit of captions."""
