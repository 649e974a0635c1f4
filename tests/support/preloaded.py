"""Imported once by the process that the tests' commands are forked from.

Importing torch takes seconds, which every restart would otherwise repeat.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # A pool of threads doesn't survive a fork.

import crosslens.api.app  # noqa: F401
