"""Shows why an image and a text matched: what was understood, and where it was found."""

from typing import Any

import numpy as np

from crosslens.inference.engine import Engine
from crosslens.search.schemas import (
    Alignment,
    AttendedRegion,
    AttendedWord,
    Explained,
    FoundThing,
    Part,
    RegionAlignment,
)
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.text import Span

_BEST_REGIONS, _BEST_WORDS = 5, 3


def describe_regions(bundle: Bundle, image: ImageEncoding) -> list[dict[str, Any]]:
    """The fields of a `Region`, for each of the image's."""
    described, boxes, scores, labels = [], image.boxes, image.scores, image.labels
    for index in range(len(image.regions)):
        label, attribute = (None, None) if labels is None else bundle.label(labels[index])
        box = None if boxes is None else [round(side, 4) for side in boxes[index].tolist()]
        score = None if scores is None else round(float(scores[index]), 4)
        described.append({"box": box, "score": score, "label": label, "attribute": attribute})
    return described


def interpretation(text: TextEncoding, original: str) -> list[Part]:
    if text.parsed is None:
        return []

    def part(span: Span, role: str, **more: Any) -> Part:
        return Part(text=original[slice(*span)], span=list(span), role=role, **more)

    things = [
        part(own.span, "wanted", phrase=own.phrase, group=own.group)
        if own.wanted
        else part(own.span, "unwanted", phrase=own.phrase)
        for own in text.parsed.things
    ]
    return things + [
        part(own.span, own.direction, subject=own.subject, other=own.other)
        for own in text.parsed.relations
    ]


def _best(weights: np.ndarray, count: int) -> list[tuple[int, float]]:
    order = np.argsort(-weights, kind="stable")[:count].tolist()
    return [(index, round(float(weights[index]), 4)) for index in order]


def explain(
    engine: Engine, bundle: Bundle, image: ImageEncoding, text: TextEncoding, original: str
) -> Explained:
    attention, regions = engine.attention(bundle, image, text), describe_regions(bundle, image)
    shown = [index for index, (start, end) in enumerate(text.spans) if start < end]  # No markers.
    words = [
        {"text": original[start:end], "span": [start, end]} for start, end in text.spans.tolist()
    ]
    alignments = [
        Alignment(
            **words[word],
            importance=None if text.weights is None else round(float(text.weights[word]), 4),
            regions=[
                AttendedRegion(**regions[index], index=index, weight=weight)
                for index, weight in _best(attention.word_to_regions[word].numpy(), _BEST_REGIONS)
            ],
        )
        for word in shown
    ]
    if attention.found_things is not None:
        things = [
            FoundThing(**dict(part), box=[round(side, 4) for side in box], chance=round(chance, 4))
            for (box, chance), part in zip(
                attention.found_things, interpretation(text, original), strict=False
            )
        ]
        return Explained(things=things, alignments=alignments)
    if attention.region_to_words is None:
        return Explained(alignments=alignments)
    region_alignments = [
        RegionAlignment(
            **regions[index],
            index=index,
            words=[
                AttendedWord(**words[shown[at]], weight=w)
                for at, w in _best(row[shown], _BEST_WORDS)
            ],
        )
        for index, row in enumerate(attention.region_to_words.numpy())
    ]
    return Explained(alignments=alignments, region_alignments=region_alignments)
