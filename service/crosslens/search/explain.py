"""Shows why an image and a text matched: what was understood, and where it was found."""

from typing import Any

import numpy as np

from crosslens.inference.engine import Engine
from crosslens.search.queries import EncodedQuery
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
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.text import Span

_BEST_REGIONS, _BEST_WORDS = 5, 3


def describe_regions(bundle: Bundle, image: ImageEncoding) -> list[dict[str, Any]]:
    """Return the fields of a `Region` for each of the image's regions."""
    described, boxes, scores, labels = [], image.boxes, image.scores, image.labels
    for index in range(len(image.regions)):
        label, attribute = (None, None) if labels is None else bundle.label(labels[index])
        box = None if boxes is None else [round(side, 4) for side in boxes[index].tolist()]
        score = None if scores is None else round(float(scores[index]), 4)
        described.append({"box": box, "score": score, "label": label, "attribute": attribute})
    return described


def part_of(text: str, span: Span, role: str, **fields: Any) -> Part:
    return Part(text=text[slice(*span)], span=list(span), role=role, **fields)


def interpretation(parsed: ParsedQuery | None, text: str) -> list[Part]:
    """Return the things of a parsed text, and then its relations."""
    if parsed is None:
        return []
    things = [
        part_of(text, thing.span, "wanted", phrase=thing.phrase, group=thing.group)
        if thing.wanted
        else part_of(text, thing.span, "unwanted", phrase=thing.phrase)
        for thing in parsed.things
    ]
    return things + [
        part_of(text, rel.span, rel.direction, subject=rel.subject, other=rel.other)
        for rel in parsed.relations
    ]


def explain_hit(query: EncodedQuery, hit: Encoding, original: str, engine: Engine) -> Explained:
    """Explain a hit of the other modality. `original` is the text of whichever is one."""
    image, text = (hit, query.encoding) if query.target == "images" else (query.encoding, hit)
    assert isinstance(image, ImageEncoding) and isinstance(text, TextEncoding)
    text = text if query.interpret else query.bundle.literal(text)
    return explain(engine, query.bundle, image, text, original)


def explain(
    engine: Engine, bundle: Bundle, image: ImageEncoding, text: TextEncoding, original: str
) -> Explained:
    attention, regions = engine.attention(bundle, image, text), describe_regions(bundle, image)
    # Markers such as <start> have empty spans, and aren't shown.
    shown = [index for index, (start, end) in enumerate(text.spans) if start < end]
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
        parts, things = interpretation(text.parsed, original), []
        for (box, probability), part in zip(attention.found_things, parts, strict=False):
            box = [round(side, 4) for side in box]
            things.append(FoundThing(**dict(part), box=box, chance=round(probability, 4)))
        return Explained(things=things, alignments=alignments)
    if attention.region_to_words is None:
        return Explained(alignments=alignments)
    region_alignments = [
        RegionAlignment(
            **regions[index],
            index=index,
            words=[
                AttendedWord(**words[shown[word]], weight=weight)
                for word, weight in _best(row[shown], _BEST_WORDS)
            ],
        )
        for index, row in enumerate(attention.region_to_words.numpy())
    ]
    return Explained(alignments=alignments, region_alignments=region_alignments)


def _best(weights: np.ndarray, count: int) -> list[tuple[int, float]]:
    order = np.argsort(-weights, kind="stable")[:count].tolist()
    return [(index, round(float(weights[index]), 4)) for index in order]
