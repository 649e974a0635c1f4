"""Benchmarks that drive the web page in Chromium."""
