"""A batch is the padded tensors of several items, which a model takes in one pass."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from crosslens_errors import EncodingError
from crosslens_models.encodings import ArrayRecord, ImageStack

Batch = dict[str, Tensor]

# The arrays whose first axis varies, and the name of each one's mask in a batch.
_MASKS = {
    "features": "region_mask",
    "regions": "region_mask",
    "region_vectors": "region_vector_mask",
    "words": "word_mask",
    "token_ids": "token_mask",
}
# These arrays take no part in scoring, so a batch leaves them out unless it is asked for them.
_NOT_SCORED = frozenset(["boxes", "scores", "labels", "spans", "truncated", "reading", "probes"])


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory, a copy to the GPU doesn't make the host wait."""
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )


def finite(tensor: Tensor) -> Tensor:
    """Return a model's output, or refuse it before it can be cached, stored or served."""
    if not tensor.isfinite().all():
        raise EncodingError(
            "The model gave numbers that aren't finite for this input. Try --precision float32."
        )
    return tensor


def _stacked(records: Sequence[ArrayRecord], name: str) -> tuple[np.ndarray, list[int]]:
    """Return the arrays of one name, padded with zeros to one shape, and their own lengths."""
    if isinstance(records, ImageStack):
        stacked = records.arrays[name]
        return stacked, [*stacked.shape[1:2]] * len(records)
    arrays = [getattr(record, name) for record in records]
    shapes = {array.shape for array in arrays}
    if len(shapes) == 1:
        stacked = np.array(arrays)
    else:
        stacked = np.zeros((len(arrays), *np.max(list(shapes), 0)), arrays[0].dtype)
        for row, array in zip(stacked, arrays, strict=True):
            row[tuple(map(slice, array.shape))] = array
    return stacked, [len(array) for array in arrays if array.ndim]


def collate(
    records: Sequence[ArrayRecord], device: torch.device, also: Sequence[str] = ()
) -> Batch:
    """Stack the arrays of each name. Floats become float32."""
    batch = {}
    for name in records[0].arrays().keys() - (_NOT_SCORED - set(also)):
        stacked, lengths = _stacked(records, name)
        if name in _MASKS:
            mask = np.arange(stacked.shape[1]) < np.array(lengths)[:, None]
            batch[_MASKS[name]] = to_device(torch.from_numpy(mask), device)
        tensor = to_device(torch.from_numpy(stacked), device)
        batch[name] = tensor.float() if tensor.is_floating_point() else tensor
    return batch


def unbatch(encoded: Batch, storage: str) -> list[dict[str, np.ndarray]]:
    """Return each row's arrays, without padding, in the type that they are stored in."""
    parts = "regions" if "regions" in encoded else "words"
    masked = [name for name in (parts, "region_vectors") if name in encoded]
    lengths = {name: encoded.pop(_MASKS[name]).sum(1).tolist() for name in masked}
    dtype = torch.float32 if storage == "float32" else torch.float16
    stored = {name: t.to(dtype) if t.is_floating_point() else t for name, t in encoded.items()}
    if storage == "int8":
        peaks = encoded[parts].abs().amax(-1, keepdim=True).clamp_min(1e-12)
        stored[parts] = (encoded[parts] / peaks * 127).round().to(torch.int8)
    arrays = {name: tensor.cpu() for name, tensor in stored.items()}
    ragged_axes = {parts: 1, "region_vectors": 1, "weights": 1, "gram": 2}

    def cut(name: str, row: int) -> np.ndarray:
        length = lengths.get(name, lengths[parts])[row]
        unpadded = arrays[name][row][(slice(length),) * ragged_axes.get(name, 0)]
        return np.array(finite(unpadded).numpy())

    return [{name: cut(name, row) for name in arrays} for row in range(len(lengths[parts]))]


def select(batch: Batch, rows: Tensor | slice) -> Batch:
    return {name: tensor[rows] for name, tensor in batch.items()}


def all_pairs(images: Batch, texts: Batch) -> tuple[Batch, Batch]:
    """Give both batches the leading dimensions that broadcast to (images, texts)."""
    return (
        {name: tensor[:, None] for name, tensor in images.items()},
        {name: tensor[None] for name, tensor in texts.items()},
    )


def masked_mean(items: Tensor, mask: Tensor) -> Tensor:
    """Average items (batch, n, ...) over n, where the mask (batch, n) is true."""
    weights = (mask / mask.sum(1, keepdim=True)).to(items)
    return torch.einsum("bn,bn...->b...", weights, items)
