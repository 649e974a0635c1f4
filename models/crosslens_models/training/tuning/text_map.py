"""Learns a linear map that brings each description nearer to its own photo.

Only the text side changes, so the photos' stored vectors stay valid.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder

_RIVALS = 1000  # A caption competes only within its block of so many photos.
_SCALE, _STEPS = 70.0, 25
# The penalty is shared among all the photos, so a few of them move the map only a little.
_PENALTY = 16.0
_BIAS_SIZE = 0.3


class _Block(NamedTuple):
    photos: Tensor
    descriptions: Tensor
    owners: Tensor
    scores: Tensor  # Without the map: (photos, descriptions).


def require_tunable(bundle: Bundle) -> ThingTextEncoder:
    if not isinstance(bundle.text_encoder, ThingTextEncoder):
        raise InputError(
            f"The model {bundle.name!r} isn't of the default's kind, and can't be tuned. Start "
            "from default, or use `crosslens train`."
        )
    return bundle.text_encoder


def _with_map(base: Bundle, name: str, tuning: nn.Linear | None) -> Bundle:
    old = require_tunable(base)
    words = ThingTextEncoder(old.config.model_copy(update={"is_tuned": bool(tuning)}), base.runtime)
    kept = {key: own for key, own in old.state_dict().items() if not key.startswith("tuning.")}
    words.load_state_dict(kept | (tuning.state_dict(prefix="tuning.") if tuning else {}))
    parts = base.detector, base.image_encoder, words, base.scorer
    return Bundle(name, *parts, base.relevance).to(base.device)


def _block(bundle: Bundle, dataset: Dataset, cache: FeatureCache) -> _Block:
    images = cache.encoded_images(dataset, bundle)
    texts = cache.encoded_texts(dataset.texts, bundle)
    vectors = [own.vector for own in images], [own.description for own in texts]
    photos, descriptions = (torch.from_numpy(np.array(own)).float() for own in vectors)
    scores = torch.from_numpy(bundle.score(images, texts))
    found = photos, descriptions, torch.tensor(dataset.owners), scores
    return _Block(*(own.to(bundle.device) for own in found))


def _loss(block: _Block, added: Tensor) -> Tensor:
    """Summed over the photos: of finding each by its captions, and its captions by it."""
    logits = _SCALE * (block.scores + block.photos @ added.T)
    is_own = torch.arange(len(logits), device=logits.device)[:, None] == block.owners
    by_text = logits.log_softmax(0)[is_own].mean() * len(logits)
    by_photo = logits.log_softmax(1).masked_fill(~is_own, -torch.inf).logsumexp(1).sum()
    return -(by_text + by_photo) / 2


def _fit(blocks: Sequence[_Block]) -> nn.Linear:
    usual = torch.cat([own.descriptions for own in blocks]).mean(0)
    photos, width = sum(len(own.photos) for own in blocks), len(usual)
    weights = usual.new_zeros(width, width + 1, requires_grad=True)

    def loss() -> Tensor:
        weights.grad = None
        torch.autograd.backward(total := _PENALTY * weights.square().sum() / photos)
        for block in blocks:  # One at a time, which bounds the memory.
            added = (block.descriptions - usual) @ weights[:, :-1].T + _BIAS_SIZE * weights[:, -1]
            torch.autograd.backward(part := _loss(block, added) / photos)
            total = total.detach() + part.detach()
        return total

    torch.optim.LBFGS([weights], max_iter=_STEPS, line_search_fn="strong_wolfe").step(loss)
    tuning, found = nn.Linear(width, width), weights.detach()
    bias = _BIAS_SIZE * found[:, -1] - found[:, :-1] @ usual
    tuning.load_state_dict({"weight": found[:, :-1].half(), "bias": bias.half()})  # As it is saved.
    return tuning


def tuned(base: Bundle, name: str, dataset: Dataset, cache: FeatureCache) -> Bundle:
    """A base that has been tuned before loses its old map."""
    plain, count = _with_map(base, name, None), -(-len(dataset) // _RIVALS)
    blocks = [
        _block(plain, dataset.subset(range(first, len(dataset), count)), cache)
        for first in with_progress(range(count), "Scoring")
    ]
    return _with_map(base, name, _fit(blocks))
