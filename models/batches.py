"""Named arrays for one item, and the padded tensors that a batch of them makes."""

from collections.abc import Callable, Sequence
from typing import overload

import numpy as np
import torch
from torch import Tensor

Arrays = dict[str, np.ndarray]
Batch = dict[str, Tensor]

# The arrays whose first axis varies, and the name of each one's mask in a batch.
_MASKS = {
    "features": "region_mask",
    "regions": "region_mask",
    "words": "word_mask",
    "token_ids": "token_mask",
}
# What describes an item to people, and takes no part in scoring.
DESCRIPTIVE = frozenset(["boxes", "scores", "labels", "spans", "truncated"])


class LazyItems(Sequence[Arrays]):
    """Items that are read when they are asked for."""

    def __init__(self, length: int, read: Callable[[int], Arrays]) -> None:
        self._length, self._read = length, read

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Arrays: ...
    @overload
    def __getitem__(self, index: slice) -> list[Arrays]: ...
    def __getitem__(self, index: int | slice) -> Arrays | list[Arrays]:
        rows = range(self._length)[index]
        return self._read(rows) if isinstance(rows, int) else [self._read(row) for row in rows]


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory, a copy to the GPU doesn't make the host wait."""
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )


def collate(items: Sequence[Arrays], device: torch.device) -> Batch:
    """Stack arrays of one name, padded with zeros to one shape. Floats become float32."""
    batch = {}
    for name in items[0].keys() - DESCRIPTIVE:
        arrays = [item[name] for item in items]
        shapes = {array.shape for array in arrays}
        if len(shapes) == 1:
            stacked = np.stack(arrays)
        else:
            stacked = np.zeros((len(arrays), *np.max(list(shapes), 0)), arrays[0].dtype)
            for row, array in zip(stacked, arrays, strict=True):
                row[tuple(map(slice, array.shape))] = array
        if name in _MASKS:
            mask = np.arange(stacked.shape[1]) < np.array([[len(array)] for array in arrays])
            batch[_MASKS[name]] = to_device(torch.from_numpy(mask), device)
        tensor = to_device(torch.from_numpy(stacked), device)
        batch[name] = tensor.float() if tensor.is_floating_point() else tensor
    return batch


def select(batch: Batch, rows: Tensor | slice) -> Batch:
    return {name: tensor[rows] for name, tensor in batch.items()}


def crossed(images: Batch, texts: Batch) -> tuple[Batch, Batch]:
    """Give both batches the leading dimensions that broadcast to (images, texts)."""
    return (
        {name: tensor[:, None] for name, tensor in images.items()},
        {name: tensor[None] for name, tensor in texts.items()},
    )


def masked_mean(items: Tensor, mask: Tensor) -> Tensor:
    """(batch, n, ...) and (batch, n) -> (batch, ...)."""
    weights = (mask / mask.sum(1, keepdim=True)).to(items)
    return torch.einsum("bn,bn...->b...", weights, items)
