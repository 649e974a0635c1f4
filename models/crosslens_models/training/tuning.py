"""Tunes a finished model on a user's captioned photos: a linear map of the texts, and a curve.

The map brings each description nearer to its photo. The photos' stored vectors stay valid.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
import torch
from torch import Tensor, nn

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.relevance import Curve
from crosslens_models.text import normalise
from crosslens_models.training.calibration import MATCH_WEIGHT, MIN_EXAMPLES, Example, fit_logistic

SCALE = 70.0  # It turns scores into the logits of a softmax.
_BLOCK_PHOTOS = 1000  # A caption competes only within its block of so many photos.
# The penalty is shared among all the photos, so a few of them move the map only a little.
_MAP_PENALTY = 16.0
_BIAS_SCALE = 0.3
_COMMON_SHARE = 0.2  # A word of more than this share of the photos says little about any.
_CURVE_PENALTY = 1e-3  # A few examples may be separable, and would then give a step.


class _Block(NamedTuple):
    photos: Tensor
    descriptions: Tensor
    owners: Tensor
    scores: Tensor  # (photos, descriptions), without the map.


def require_tunable(bundle: Bundle) -> ThingTextEncoder:
    if not isinstance(bundle.text_encoder, ThingTextEncoder):
        raise InputError(
            f"The model {bundle.name!r} isn't of the default's kind, and can't be tuned. Start "
            "from default, or use `crosslens train`."
        )
    return bundle.text_encoder


def _with_map(base: Bundle, name: str, text_map: nn.Linear | None) -> Bundle:
    old = require_tunable(base)
    config = old.config.model_copy(update={"is_tuned": text_map is not None})
    encoder = ThingTextEncoder(config, base.runtime)
    kept = {key: value for key, value in old.state_dict().items() if not key.startswith("tuning.")}
    encoder.load_state_dict(kept | (text_map.state_dict(prefix="tuning.") if text_map else {}))
    parts = base.detector, base.image_encoder, encoder, base.scorer
    return Bundle(name, *parts, base.relevance).to(base.device)


def _score_block(bundle: Bundle, dataset: Dataset, cache: FeatureCache) -> _Block:
    images = cache.encoded_images(dataset, bundle)
    texts = cache.encoded_texts(dataset.texts, bundle)
    device = bundle.device
    return _Block(
        photos=torch.tensor(np.array([image.vector for image in images])).to(device).float(),
        descriptions=torch.tensor(np.array([text.description for text in texts]))
        .to(device)
        .float(),
        owners=torch.tensor(dataset.owners, device=device),
        scores=torch.tensor(bundle.score(images, texts), device=device),
    )


def _loss(block: _Block, added: Tensor) -> Tensor:
    """Return the loss of finding each photo by its captions and the reverse, summed over photos."""
    logits = SCALE * (block.scores + block.photos @ added.T)
    matches = torch.arange(len(logits), device=logits.device)[:, None] == block.owners
    by_text = logits.log_softmax(0)[matches].mean() * len(logits)
    by_photo = logits.log_softmax(1).masked_fill(~matches, -torch.inf).logsumexp(1).sum()
    return -(by_text + by_photo) / 2


def _fit(blocks: Sequence[_Block], steps: int) -> nn.Linear:
    mean = torch.cat([block.descriptions for block in blocks]).mean(0)
    photos, width = sum(len(block.photos) for block in blocks), len(mean)
    weights = mean.new_zeros(width, width + 1, requires_grad=True)  # The last column is the bias.

    def loss() -> Tensor:
        weights.grad = None
        total = _MAP_PENALTY * weights.square().sum() / photos
        total.backward()
        for block in blocks:  # One backward pass for each block bounds the memory.
            added = (block.descriptions - mean) @ weights[:, :-1].T + _BIAS_SCALE * weights[:, -1]
            block_loss = _loss(block, added) / photos
            block_loss.backward()
            total = total.detach() + block_loss.detach()
        return total

    torch.optim.LBFGS([weights], max_iter=steps, line_search_fn="strong_wolfe").step(loss)
    text_map, matrix = nn.Linear(width, width), weights.detach()[:, :-1]
    bias = _BIAS_SCALE * weights.detach()[:, -1] - matrix @ mean
    text_map.load_state_dict({"weight": matrix.half(), "bias": bias.half()})  # It is saved so.
    return text_map


def fit_text_map(
    base: Bundle, name: str, datasets: Sequence[Dataset], cache: FeatureCache, steps: int = 25
) -> Bundle:
    """Return the base with a new text map, which replaces any that it had."""
    plain, parts = _with_map(base, name, None), list[Dataset]()
    for dataset in datasets:
        count = -(-len(dataset) // _BLOCK_PHOTOS)
        parts += [dataset.subset(range(first, len(dataset), count)) for first in range(count)]
    blocks = [_score_block(plain, part, cache) for part in with_progress(parts, "Scoring")]
    return _with_map(base, name, _fit(blocks, steps))


def _words(captions: Sequence[str]) -> set[str]:
    """
    >>> sorted(_words(["Red T-shirt", "红鞋"]))
    ['red', 'shirt', 't', '红', '鞋']
    """
    return set(regex.findall(r"\p{Han}|\w+", " ".join(normalise(text).text for text in captions)))


def relevance_examples(
    bundle: Bundle, held_out: Dataset, distractors: Dataset, cache: FeatureCache
) -> list[Example]:
    """Score each held-out photo's first caption with that photo, and with the best wrong one.

    No list can know a user's subjects. So a photo is wrong if it has no rare word of the query.
    """
    images = [*cache.encoded_images(held_out, bundle), *cache.encoded_images(distractors, bundle)]
    words_of = [_words(captions) for captions in (*held_out.captions, *distractors.captions)]
    counts = Counter(word for words in words_of for word in words)
    queries = [captions[0] for captions in held_out.captions]
    texts, examples = cache.encoded_texts(queries, bundle), []
    for photo, (text, scores) in enumerate(zip(texts, bundle.score(images, texts).T, strict=True)):
        rare = {w for w in _words([queries[photo]]) if counts[w] <= _COMMON_SHARE * len(images)}
        is_wrong = np.array([not rare & words for words in words_of])
        if rare and is_wrong.any() and not text.is_list:  # A list's relevance needs no curve.
            examples.append(Example("reranked", True, float(scores[photo]), text, photo))
            examples.append(Example("reranked", False, float(scores[is_wrong].max()), text, photo))
    return examples


def adjust_curve(curve: Curve, examples: Sequence[Example]) -> Curve | None:
    """Stretch and shift the curve to fit the examples, or return None if they don't allow it.

    A few hundred titles are too few to fit its other terms.
    """
    if len(examples) < 2 * MIN_EXAMPLES:
        return None
    logits = torch.tensor([[float(curve.logit(e.score, e.query))] for e in examples]).double()
    labels = torch.tensor([example.is_match for example in examples]).double()
    weights = (1 + (MATCH_WEIGHT - 1) * labels) / len(examples)
    (stretch,), shift = fit_logistic(logits, labels, weights, _CURVE_PENALTY)
    if stretch <= 0:
        return None
    terms = {name: stretch * value for name, value in curve}
    terms["bias"] += shift
    return Curve(**{name: round(value, 3) for name, value in terms.items()})
