"""Test whether FAISS works on a GPU, and keep a copy of an exact index there."""

import logging
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import faiss
import numpy as np

log = logging.getLogger(__name__)

MAX_RESULTS = 2048
_SCRATCH_BYTES = 256 * 1024**2  # FAISS would take up to 1.5 GiB.
_BLOCK_BYTES = 256 * 1024**2
_SELF_TEST_SECONDS = 120
_SELF_TEST = """
import sys, faiss, numpy
resources = faiss.StandardGpuResources()
resources.noTempMemory()
index = faiss.index_cpu_to_gpu(resources, int(sys.argv[1]), faiss.IndexFlatIP(8))
index.add(numpy.eye(8, dtype="float32"))
sys.exit(int(index.search(numpy.eye(8, dtype="float32")[3:4], 1)[1][0, 0] != 3))
"""


@cache
def usable_gpu(gpu: int | None) -> int | None:
    """Return the GPU if FAISS works on it. A child process tries, since a CUDA error aborts."""
    if gpu is None:
        return None
    if not hasattr(faiss, "StandardGpuResources"):
        log.warning(
            "The prefilter runs on the CPU. On Linux for x86, `python scripts/install.py --gpu` "
            "replaces faiss-cpu by faiss-gpu."
        )
        return None
    try:
        command = [sys.executable, "-c", _SELF_TEST, str(gpu)]
        subprocess.run(command, check=True, capture_output=True, timeout=_SELF_TEST_SECONDS)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        cause = (error.stderr or b"").decode(errors="replace").strip()[-300:] or "no answer"
        log.warning("The prefilter runs on the CPU, since FAISS fails on GPU %d: %s", gpu, cause)
        return None
    return gpu


class _Blocks:
    """A flat index in blocks. On a GPU each add copies a whole index, so they are kept small."""

    def __init__(self, new_block: Callable[[], faiss.Index], rows: int) -> None:
        self._new_block, self._rows = new_block, rows
        self._blocks = list[faiss.Index]()

    def add(self, vectors: np.ndarray) -> None:
        while len(vectors):
            if not self._blocks or self._blocks[-1].ntotal == self._rows:
                self._blocks.append(self._new_block())
            room = self._rows - self._blocks[-1].ntotal
            self._blocks[-1].add(vectors[:room])
            vectors = vectors[room:]

    def search(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores and rows for one query, best first."""
        results = [block.search(query, min(count, block.ntotal)) for block in self._blocks]
        scores = np.concatenate([scores[0] for scores, _ in results])
        rows = np.concatenate([rows[0] + n * self._rows for n, (_, rows) in enumerate(results)])
        order = np.argsort(-scores, kind="stable")[:count]
        return scores[order], rows[order]


@cache
def _gpu_thread(gpu: int) -> tuple[ThreadPoolExecutor, Callable[[int], faiss.Index]]:
    """Return the only thread that may use a GPU, and a factory of indexes that share scratch."""
    thread = ThreadPoolExecutor(1, "faiss-gpu")
    resources = thread.submit(faiss.StandardGpuResources).result()
    thread.submit(resources.setTempMemory, _SCRATCH_BYTES).result()
    return thread, lambda width: faiss.index_cpu_to_gpu(resources, gpu, faiss.IndexFlatIP(width))


class GpuCopy:
    def __init__(self, width: int, gpu: int) -> None:
        self._thread, new_index = _gpu_thread(gpu)
        self._blocks = _Blocks(lambda: new_index(width), _BLOCK_BYTES // (4 * width))

    def add(self, vectors: np.ndarray) -> None:
        self._thread.submit(self._blocks.add, vectors).result()

    def search(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return self._thread.submit(self._blocks.search, query, count).result()

    def release(self) -> None:
        """Free the GPU's memory, which must happen in the GPU's thread too."""
        self._thread.submit(vars(self).pop, "_blocks")
