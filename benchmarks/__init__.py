"""Run a benchmark as `python -m benchmarks.NAME --help`. The results are in docs/figures.md."""
