"""Judges an attribute that has no noun, such as "in blue", on whatever an example image shows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor

from crosslens_models.bundle import Bundle, RerankScores
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.language.colours import NEAREST_COLOURS
from crosslens_models.language.parsed_query import Thing
from crosslens_models.matchers.things.image_encoder import INT8_SCALE, ThingImageEncoder
from crosslens_models.matchers.things.rivals import PEOPLE_KIND, parse_kinds
from crosslens_models.matchers.things.scorer import SOFT, THING_SCALE, ThingScorer, box_features
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.matchers.things.vocabulary import NOUN_LENGTH

# An example's fit gains these logits where its subject is as plain as in the example itself, and
# this share of the difference elsewhere.
_SUBJECT_LOGITS, _SUBJECT_SHARE = 1.0, 0.6
# The scorer forgives an attribute that is in doubt. One that is asked of an example is judged more
# strictly, or the example's likeness would make up for its old colour.
_WANTED_SLOPE, _WANTED_BIAS = 1.8, -1.27
_TWIN = 0.8  # A foreign word so near to an attribute is its translation.


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _log_sum_exp(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.logaddexp.reduce(values, -1))


def _softmax(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(values - _log_sum_exp(values)[..., None]))


class Attributes:
    """The colours, materials and patterns that a bundle can judge, if it has any."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, scorer = bundle, bundle.scorer
        has_table = isinstance(scorer, ThingScorer) and scorer.config.rival_words
        kinds = parse_kinds(cast(ThingScorer, scorer).config.attributes if has_table else "")
        self._kinds = [families for kind, families in kinds.items() if kind != PEOPLE_KIND]
        known = {word: word for kind in self._kinds for family in kind for word in family}
        # Each word maps to the one that is looked for in its place.
        self.words = {word: near for word, near in NEAREST_COLOURS.items() if near in known} | known

    def translate(self, text: TextEncoding) -> tuple[Thing, ...]:
        """Return a text's things in English, if it only lists attributes in another language."""
        if not (self.words and text.parsed and text.is_list):
            return ()
        encoder, things = cast(ThingTextEncoder, self._bundle.text_encoder), []
        nouns = _array(encoder.vocabulary.rival_directions)
        for thing, vector in zip(
            text.parsed.things, text.words[1:, 1, :-1].astype(float), strict=True
        ):
            cosines = nouns @ vector / max(float(np.linalg.norm(vector)), 1e-6)
            twin = encoder.vocabulary.phrase(int(cosines.argmax()))
            is_english = not encoder.lexicon or encoder.lexicon.is_english([thing.phrase])
            if is_english or " " in thing.phrase or cosines.max() < _TWIN or twin not in self.words:
                return ()
            things.append(Thing(twin, thing.span, thing.wanted, thing.group))
        return tuple(things)

    def _named_in(self, text: str) -> list[str]:
        words = [
            self.words[word] for word in re.findall(r"\w+", text.lower()) if word in self.words
        ]
        # "Navy blue" asks for navy, and "navy" alone says so.
        return words[:1] if len(words) == 2 and words[0] in self._family(words[1]) else words

    def _family(self, word: str) -> list[str]:
        return next(family for kind in self._kinds for family in kind if word in family)

    def _steps(self, words: Sequence[str]) -> np.ndarray:
        # The scorer has the same table, but may have it on a GPU.
        table = cast(ThingTextEncoder, self._bundle.text_encoder).vocabulary.attributes
        return _array(table.steps)[list(map(table.words.index, words))]

    @property
    def _projection(self) -> np.ndarray:
        """This matrix takes a global vector to the space of the regions."""
        return _array(cast(ThingImageEncoder, self._bundle.image_encoder).project.weight)

    def _contrasts(self, thing: Thing) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return for each kind that is named the step to the thing's words, and to each rival."""
        named, contrasts = self._named_in(thing.phrase), []
        for kind in self._kinds:
            words = [word for family in kind for word in family]
            if asked := [word for word in named if word in words]:
                # "Blue" prefers blue to navy, while "not blue" denies both.
                spared = asked if thing.wanted else [w for a in asked for w in self._family(a)]
                rivals = [word for word in words if word not in spared] or words
                contrasts.append((self._steps(asked).mean(0), self._steps(rivals)))
        return contrasts

    def vector(self, things: Sequence[Thing]) -> np.ndarray:
        """Return the global vector that retrieves what has the wanted ones, and not the others."""
        steps = [
            (asked - rivals.mean(0)) * (1 if thing.wanted else -1)
            for thing in things
            for asked, rivals in self._contrasts(thing)
        ]
        vector = np.sum(steps, 0) @ self._projection
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-6))

    def probability(self, thing: Thing, regions: np.ndarray) -> np.ndarray:
        """Return how likely each of the regions (n, width) is to have the thing's attributes."""
        config, probability = cast(ThingScorer, self._bundle.scorer).config, np.ones(len(regions))
        for asked, rivals in self._contrasts(thing):
            margin = -_log_sum_exp(THING_SCALE * regions @ (rivals - asked).T)
            logits = config.attribute * margin + config.attribute_bias
            if thing.wanted:
                logits = _WANTED_SLOPE * logits + _WANTED_BIAS
            probability *= 0.5 + 0.5 * np.tanh(logits / 2)
        return probability

    def neutralise(self, example: ImageEncoding, text: str, usual: np.ndarray) -> ImageEncoding:
        """Return the example without a colour of its own, if the text names any, and so on.

        In those directions, its global vector takes the values of the `usual` one.
        """
        named, directions = set(self._named_in(text)), list[np.ndarray]()
        for kind in self._kinds:
            if any(named.intersection(family) for family in kind):
                first, *others = (self._steps(family).mean(0) for family in kind)
                directions += [(other - first) @ self._projection for other in others]
        if not directions:
            return example
        basis, vector = np.array(directions), example.vector.astype(np.float32)
        step = np.linalg.pinv(basis) @ (basis @ (usual - vector))
        regions = example.regions + INT8_SCALE * (self._projection @ step)
        return replace(example, vector=vector + step, regions=regions)


class Subject:
    """What some examples show, as a blend of the nouns that suit them best."""

    def __init__(self, bundle: Bundle, examples: Sequence[ImageEncoding]) -> None:
        self._attributes = Attributes(bundle)
        self._config = cast(ThingScorer, bundle.scorer).config
        vocabulary = cast(ThingTextEncoder, bundle.text_encoder).vocabulary
        names = list(map(vocabulary.phrase, range(vocabulary.rival_words)))
        nouns = _array(vocabulary.offsets[: len(names)] * vocabulary.scales[: len(names), None])
        whole = np.mean([example.regions[0] for example in examples], 0) / INT8_SCALE
        is_attribute = [name in self._attributes.words for name in names]
        weights = _softmax(
            np.where(is_attribute, -np.inf, SOFT * (nouns @ whole.astype(np.float32)))
        )
        lengths = np.linalg.norm(nouns[:, :-1], axis=1).clip(1e-6)
        self._vector = NOUN_LENGTH * (weights / lengths) @ nouns
        self.noun = names[int(weights.argmax())].split()[-1]
        self._in_examples = float(self._presence(examples).mean())

    def _cosines(self, image: ImageEncoding) -> np.ndarray:
        return np.asarray(image.regions @ self._vector / INT8_SCALE)

    def _presence(self, images: Sequence[ImageEncoding]) -> np.ndarray:
        config, fits = self._config, (THING_SCALE * self._cosines(image) for image in images)
        return np.array(
            [config.best_region * _log_sum_exp(fit) + config.whole_image * fit[0] for fit in fits]
        )

    def logits(self, images: Sequence[ImageEncoding]) -> np.ndarray:
        """Return what each image's fit to the examples gains from showing their subject."""
        return _SUBJECT_LOGITS + _SUBJECT_SHARE * (self._presence(images) - self._in_examples)

    def scores(self, images: Sequence[ImageEncoding], things: Sequence[Thing]) -> RerankScores:
        """Return one text's scores, if its things are attributes of the subject."""
        attended = np.array(
            [_softmax(SOFT * self._cosines(image)) @ image.regions / INT8_SCALE for image in images]
        )
        held = np.stack([self._attributes.probability(thing, attended) for thing in things], 1)
        # To a search, an attribute of exactly 1 is one that wasn't judged.
        held = held.clip(max=1 - 1e-9)
        return RerankScores(np.zeros(len(images)), np.ones_like(held), held, np.ones(len(images)))

    def box(self, image: ImageEncoding) -> list[float]:
        """Return the box of the region that most likely is the subject."""
        boxes, scores = torch.tensor(image.boxes).float(), torch.tensor(image.scores).float()
        priors = box_features(boxes, scores).numpy() @ self._config.place_priors
        logits = self._config.place * THING_SCALE * self._cosines(image) + priors
        return list(boxes[logits.argmax()].tolist())
