"""Fits the probability that a thing is there: for any noun, a taught name or an attribute."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import torch
import torch.nn.functional as F
from more_itertools import sliced
from torch import Tensor

from crosslens_models.data.objects import Objects
from crosslens_models.data.subjects import is_held_out_name
from crosslens_models.matchers.things.image_encoder import INT8_SCALE
from crosslens_models.matchers.things.modifiers import Split
from crosslens_models.matchers.things.scorer import (
    THING_SCALE,
    Evidence,
    ThingScorer,
    attend,
    box_features,
)
from crosslens_models.matchers.things.vocabulary import Vocabulary
from crosslens_models.tensors import Batch
from crosslens_models.training.losses import minimise
from crosslens_models.training.relatives import Relatives
from crosslens_models.training.vocabulary import table_only

Mentions = Sequence[Sequence[Sequence[Split]]]  # Each photo's captions have their wanted things.
_PEOPLE_SHARE = 0.54  # So many of COCO's photos show people.
_TRAINED_DECAY = 30  # A name that has been trained before is held so many times as firmly.
_LEAST_NOUNS, _ROWS_AT_ONCE = 20, 100
_ATTRIBUTE_WEIGHTS = 0.7, 1.0  # A curve starts here, and stays near if it has few examples.


def rounded(values: Tensor) -> tuple[float, ...]:
    return tuple(round(value, 3) for value in values.tolist())


def _rows(vocabulary: Vocabulary, splits: Sequence[Split]) -> Batch:
    return vocabulary.sought(splits, None, table_only)._asdict()


@torch.no_grad()
def _evidence(
    scorer: ThingScorer, vocabulary: Vocabulary, images: Batch, splits: Sequence[Split]
) -> Evidence:
    """Return the evidence for each thing in each photo: (photos, things, ...)."""
    parts = []
    for some in sliced(splits, _ROWS_AT_ONCE):
        rows = _rows(vocabulary, some)
        nouns, attended = attend(images["regions"], rows["words"][:, 1:2])
        parts.append(scorer.evidence(images, rows, nouns[..., 0, :], attended))
    return Evidence(*(torch.cat(tensors, 1) for tensors in zip(*parts, strict=True)))


def fit_noun_bias(
    scorer: ThingScorer,
    vocabulary: Vocabulary,
    relatives: Relatives,
    images: Batch,
    mentions: Mentions,
    recall: float,
) -> None:
    """Set the bias of all nouns, so that this share of those that two captions name is found."""
    photos_of = defaultdict(list)
    for photo, captions in enumerate(mentions):
        nouns = ({relatives.singular(thing.noun) for thing in things} for things in captions)
        for noun, count in Counter(chain(*nouns)).items():
            is_untaught = noun in vocabulary and not vocabulary.taught_name(noun)
            if (
                count > 1
                and is_untaught
                and relatives.can_be_seen(noun)
                and not is_held_out_name(noun)
            ):
                photos_of[noun].append(photo)
    if len(photos_of) >= _LEAST_NOUNS:
        rows = _rows(vocabulary, list(map(Split, photos_of)))
        logits = scorer.match_regions(images, rows).logits.T
        named = torch.cat(
            [row[photos] for row, photos in zip(logits, photos_of.values(), strict=True)]
        )
        scorer.set_weights(bias=round(scorer.config.bias - named.quantile(1 - recall).item(), 3))


def _photo_weights(objects: Objects) -> Tensor:
    """Weigh photos without people up to their usual share, or a person is expected everywhere."""
    weights = torch.ones(len(objects.shown))
    if "person" in objects.classes:
        has_person = torch.from_numpy(objects.shown[:, objects.classes.index("person")])
        if _PEOPLE_SHARE < (share := has_person.float().mean()) < 1:
            weights = torch.where(
                has_person, _PEOPLE_SHARE / share, (1 - _PEOPLE_SHARE) / (1 - share)
            )
    return weights[:, None]


class NameSettings(NamedTuple):
    decay: float  # It holds a name's vector near where it stands.
    lenience: float  # This is added to the fitted logits.
    bias_decay: float = 0.3


def teach_names(
    scorer: ThingScorer,
    vocabulary: Vocabulary,
    images: Batch,
    objects: Objects,
    settings: NameSettings,
    fits_priors: bool = False,
) -> None:
    """Move each labelled name's vector and bias from where they stand. No other word changes."""
    config, names = scorer.config, list(map(Split, objects.classes))
    rows = _rows(vocabulary, names)
    with torch.no_grad():
        seen = _evidence(scorer, vocabulary, images, names)
    fixed = config.rivals * seen.rivals + config.bias + rows["biases"][:, 0] - settings.lenience
    regions, boxes = images["regions"] / INT8_SCALE, box_features(images["boxes"], images["scores"])
    fits = THING_SCALE * regions @ rows["words"][:, 1].T
    shown, photo_weights = (
        torch.from_numpy(objects.shown).to(fits),
        _photo_weights(objects).to(fits),
    )
    corrections = vocabulary.taught[list(map(vocabulary.name_row, objects.classes)), 0]
    firmness = torch.where(corrections.any(1), _TRAINED_DECAY, 1)
    steps, biases = torch.zeros_like(corrections), torch.zeros_like(fixed[0])
    priors, shared_bias = fits.new_tensor(config.presence_priors), fits.new_zeros(())

    def loss() -> Tensor:
        moved = fits + regions @ steps.T
        best = (moved + (boxes @ priors)[..., None]).logsumexp(1)
        logits = config.best_region * best + config.whole_image * moved[:, 0] + fixed
        logits = logits + biases + shared_bias
        error = F.binary_cross_entropy_with_logits(logits, shown, photo_weights, reduction="sum")
        penalties = settings.decay * steps.square().sum(1) + settings.bias_decay * biases**2
        return error + firmness.to(error) @ penalties + 0.1 * priors.square().sum()

    if fits_priors:
        minimise(loss, priors, shared_bias, biases)
        scorer.set_weights(presence_priors=rounded(priors))
    minimise(loss, steps, biases)
    vocabulary.taught[list(map(vocabulary.name_row, objects.classes)), 0] += steps / THING_SCALE
    vocabulary.biases[list(map(vocabulary.row, objects.classes))] += biases + shared_bias


def _fit_curve(
    right: Sequence[Tensor], wrong: Sequence[Tensor], lenience: float
) -> tuple[float, ...]:
    """Return the slope and the bias at which right and wrong margins weigh the same."""
    start = weights = torch.tensor(_ATTRIBUTE_WEIGHTS)
    if right and wrong:
        weights = start.clone()

        def loss() -> Tensor:
            sides = (
                F.softplus(
                    sign * (weights[0] * torch.stack(list(margins)).cpu() + weights[1])
                ).mean()
                for sign, margins in ((-1, right), (1, wrong))
            )
            return sum(sides, (weights - start).square().sum() / len(right))

        minimise(loss, weights)
    return rounded(weights + torch.tensor([0, lenience]))


def fit_attributes(
    scorer: ThingScorer, vocabulary: Vocabulary, images: Batch, mentions: Mentions, lenience: float
) -> None:
    """Fit the curves of attributes and of adjectives.

    A modifier is right where a caption gives it to the noun. It is wrong where the captions give
    that noun only other modifiers, of the same kind if it has one.
    """
    given = defaultdict[str, dict[int, set[str]]](lambda: defaultdict(set))
    splits = set[Split]()
    for photo, captions in enumerate(mentions):
        for noun, attributes, adjectives, *_ in (thing for things in captions for thing in things):
            if noun in vocabulary and not vocabulary.is_person(noun) and attributes:
                splits.update(
                    Split(noun, (a,)) for a in vocabulary.attributes.suited(attributes, False)[0]
                )
            described = Split(noun, adjectives=adjectives)
            if adjectives and all(text in vocabulary for text in described.texts()):
                splits.add(described)
            given[noun][photo].update(attributes, adjectives)
    margins = defaultdict[tuple[bool, bool], list[Tensor]](list)
    if things := sorted(splits):
        seen = _evidence(scorer, vocabulary, images, things)
        of_things = seen.adjectives + (seen.attributes * seen.has_attributes).sum(-1)
        for (noun, attributes, adjectives, *_), column in zip(things, of_things.T, strict=True):
            roles = zip(
                vocabulary.attributes.words, vocabulary.attributes.roles(attributes), strict=True
            )
            rivals, asked = {word for word, role in roles if role < 0}, {*attributes, *adjectives}
            for photo, words in given[noun].items():
                if (is_right := asked <= words) or (words & rivals if attributes else words):
                    margins[bool(attributes), is_right].append(column[photo])
    for name, is_attribute in (("attribute", True), ("adjective", False)):
        slope, bias = _fit_curve(
            margins[is_attribute, True], margins[is_attribute, False], lenience
        )
        scorer.set_weights(**{name: slope, f"{name}_bias": bias})
