"""Sizes a GPU's batches by the memory that is free, since other programs may share the card."""

from typing import NamedTuple

_MEGABYTE = 1024**2
_WEIGHTS = 1024 * _MEGABYTE  # Both towers, and the scratch memory of cuBLAS and FAISS.
_SHARE = 0.5  # The rest is for FAISS's vectors, and for searches that run between two layers.
# A layer's widest step holds about ten times its states in float32. That is 18 MB for a picture of
# 576 patches, and 2 MB for a text. These leave a margin for the allocator.
_IMAGE, _TEXT = 32 * _MEGABYTE, 4 * _MEGABYTE
_MOST_IMAGES, _MOST_TEXTS = 64, 32  # A search may have to wait for a whole batch.


class BatchSizes(NamedTuple):
    images: int
    texts: int


def batch_sizes(free_bytes: int) -> BatchSizes:
    """Return the sizes for a card that has so much free before the models are loaded.

    >>> [tuple(batch_sizes(int(gigabytes * 1024**3))) for gigabytes in (0.5, 1.5, 2, 4, 80)]
    [(1, 1), (8, 32), (16, 32), (48, 32), (64, 32)]
    """
    room = int(_SHARE * (free_bytes - _WEIGHTS))
    return BatchSizes(
        max(1, min(room // _IMAGE, _MOST_IMAGES)), max(1, min(room // _TEXT, _MOST_TEXTS))
    )
