"""Decides how many threads a process computes with, and tells the libraries that have pools."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from loky import cpu_count
from threadpoolctl import ThreadpoolController, threadpool_limits

from crosslens_errors import InputError


@cache
def thread_count() -> int:
    """Return CROSSLENS_THREADS, or the cores that the affinity and a container's quota allow."""
    asked = os.environ.get("CROSSLENS_THREADS", "").strip()
    if not asked:
        return cpu_count(only_physical_cores=True)
    if not (asked.isdecimal() and len(asked) < 5 and int(asked)):
        raise InputError(f"CROSSLENS_THREADS is {asked!r}. Give a whole number from 1 to 9999.")
    return int(asked)


def limit_threads() -> None:
    """Call this before torch, FAISS and OpenCV are imported, since they read their limits then."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        if os.environ.get("CROSSLENS_THREADS") or not os.environ.get(name):
            os.environ[name] = str(thread_count())
    # An idle OpenMP thread would spin for many milliseconds, on a core that a tower needs next.
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    threadpool_limits(thread_count(), "blas")  # numpy has been imported already.


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep this thread's calls of torch on it. Other threads keep their pools."""
    import torch

    torch.get_num_threads()  # A thread's first call sets its limit, which would undo this one.
    with _openmp().limit(limits=1):
        yield
