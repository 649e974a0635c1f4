"""Measurements, each run as `python -m benchmarks.NAME --help`. docs/figures.md has the results."""
