"""Shows why an image and a text matched: what was understood, and where it was found."""

from collections.abc import Iterable, Sequence
from itertools import repeat, zip_longest
from typing import Any, TypeVar

import numpy as np

from crosslens.inference.engine import Engine
from crosslens.search.corpus import Candidate
from crosslens.search.labels import ThingLabel
from crosslens.search.queries import Comparison, EncodedQuery, Factor
from crosslens.search.schemas import (
    Alignment,
    AttendedRegion,
    AttendedWord,
    Explained,
    FoundThing,
    Part,
    RegionAlignment,
    TermChance,
    Word,
)
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery, Thing
from crosslens_models.matchers.region_match import best_region
from crosslens_models.text import Span

AWord = TypeVar("AWord", bound=Word)
APart = TypeVar("APart", bound=Part)

_BEST_REGIONS, _BEST_WORDS = 5, 3
_OPPOSITES = {"wanted": "unwanted", "unwanted": "wanted"}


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


def interpretation(
    parsed: ParsedQuery | None, text: str, has_labels: Sequence[bool] = ()
) -> list[Part]:
    """Return the things of a parsed text, and then its relations.

    `has_labels` says of each thing whether any item is labelled with it, if that was looked up.
    """
    if parsed is None:
        return []
    things = [
        part_of(
            text,
            thing.span,
            "wanted" if thing.wanted else "unwanted",
            phrase=thing.phrase,
            group=thing.group if thing.wanted else None,
            visible=thing.is_visible,
            has_label=None if thing.is_visible else has_label,
            unchecked=list(thing.unchecked) or None,
            note=_note(thing, text, has_label),
        )
        for thing, has_label in zip_longest(parsed.things, has_labels)
    ]
    return things + [
        part_of(text, rel.span, rel.direction, subject=rel.subject, other=rel.other)
        for rel in parsed.relations
    ]


def of_term(words: Iterable[AWord], term: int | None) -> list[AWord]:
    return [word.model_copy(update={"term": term}) for word in words]


def interpret_query(
    query: EncodedQuery | None, text: str, has_labels: Sequence[Sequence[bool]]
) -> list[Part]:
    """Return the parts of all of a query's texts. `has_labels` has an entry for each, or none."""
    if not (query and query.factors):
        parsed = query.parsed if query else None
        return interpretation(parsed, text, has_labels[0] if has_labels else ())
    parts: list[Part] = []
    for factor, labelled in zip_longest(query.factors, has_labels, fillvalue=()):
        assert isinstance(factor, Factor)
        parts += _placed(interpretation(factor.query.parsed, factor.text, labelled), factor, parts)
    return parts


def _placed(parts: Sequence[APart], factor: Factor, earlier: Sequence[Part]) -> list[APart]:
    """Renumber one factor's parts to follow the earlier ones. An avoided text swaps its roles."""
    placed = of_term(parts, factor.terms[0])
    for part in placed:
        for name in "group", "subject", "other":
            if (number := getattr(part, name)) is not None:
                setattr(part, name, number + len(earlier))
        if factor.weight < 0 and part.role in _OPPOSITES:
            part.role, part.group = _OPPOSITES[part.role], None
    return placed


def _note(thing: Thing, text: str, has_label: bool | None) -> str | None:
    typed = f"“{text[slice(*thing.span)]}”"
    if thing.is_visible:
        unchecked = " and ".join(f"“{modifier}”" for modifier in thing.unchecked)
        return f"The search didn't check {unchecked} in “{thing.phrase}”." if unchecked else None
    if has_label is None:
        return f"Pictures can't show {typed}, and no labels were searched."
    if has_label:
        return f"Pictures can't show {typed}, so only labels count for it."
    return f"No item is labelled {typed}, and pictures can't show it."


def explain_hit(
    query: EncodedQuery,
    hit: Encoding,
    original: str,
    chances: Sequence[float],
    engine: Engine,
    labels: Sequence[ThingLabel] = (),
) -> Explained:
    """Explain a hit of the other modality. `original` is the text of whichever is one."""
    image, text = (hit, query.encoding) if query.target == "images" else (query.encoding, hit)
    assert isinstance(image, ImageEncoding) and isinstance(text, TextEncoding)
    text = text if query.interpret else query.bundle.literal(text)
    explained = explain(engine, query.bundle, image, text, original)
    _add_evidence(explained.things or (), chances, labels)
    return explained


def _add_evidence(
    things: Sequence[FoundThing], chances: Sequence[float], labels: Sequence[ThingLabel]
) -> None:
    """Give the things the chances that made the relevance, which include the labels."""
    for thing, chance in zip(things, chances, strict=False):
        thing.chance = round(chance, 4)
        thing.seen = min(thing.seen, thing.chance)  # A large collection lowers what is seen.
    for thing, label in zip(things, labels, strict=False):
        thing.labelled = round(label.phrase, 4)


def _found(part: Part, box: Sequence[float], seen: float) -> FoundThing:
    box, seen = [round(side, 4) for side in box], round(seen, 4) if part.visible else 0
    return FoundThing(**dict(part) | {"note": None}, box=box, chance=seen, seen=seen)


def explain_factors(
    query: EncodedQuery,
    hit: Candidate,
    encoding: Encoding,
    stored_text: str,
    engine: Engine,
    labels: Sequence[Sequence[ThingLabel]],
) -> Explained:
    """Explain a hit of a joint query. Of several images, the first explains a stored text."""
    fits = list(zip(query.factors, hit.fits, strict=False))
    chances = [
        TermChance(terms=list(factor.terms), chance=round(fit.probability, 4))
        for factor, fit in fits
    ]
    if query.target == "texts":
        crossing = [pair for pair in fits if pair[0].query.comparison is Comparison.CROSS_MODAL]
        for factor, fit in sorted(crossing, key=lambda pair: pair[0].weight < 0)[:1]:
            explained = explain_hit(factor.query, encoding, stored_text, fit.chances, engine)
            return explained.model_copy(update={"chances": chances})
        return Explained(chances=chances)
    things, alignments, by_regions = list[FoundThing](), list[Alignment](), list[RegionAlignment]()
    earlier: list[Part] = []
    for (factor, fit), of_factor in zip(fits, labels or repeat(()), strict=False):
        if factor.query.comparison is not Comparison.CROSS_MODAL:
            continue
        parts = interpretation(factor.query.parsed, factor.text)
        subject, parsed = factor.query.subject, factor.query.parsed
        if subject and parsed and isinstance(encoding, ImageEncoding):
            box, seen = subject.box(encoding), subject.scores([encoding], parsed.things).attributes
            found = [_found(part, box, p) for part, p in zip(parts, seen[0].tolist(), strict=True)]
            _add_evidence(found, fit.chances, of_factor)
        else:
            explained = explain_hit(
                factor.query, encoding, factor.text, fit.chances, engine, of_factor
            )
            found = explained.things or []
            alignments += of_term(explained.alignments or (), factor.terms[0])
            by_regions += [
                region.model_copy(update={"words": of_term(region.words, factor.terms[0])})
                for region in explained.region_alignments or ()
            ]
        things += _placed(found, factor, earlier)
        earlier += parts
    return Explained(
        chances=chances,
        things=things if query.bundle.finds_things else None,
        alignments=alignments,
        region_alignments=by_regions or None,
    )


def matching_box(query: EncodedQuery, image: ImageEncoding) -> list[float] | None:
    """Return the box of the image's region that is most like the part that is searched by."""
    if query.part is None:
        return None
    box: list[float] | None = describe_regions(query.bundle, image)[
        best_region(query.part, image)[0]
    ]["box"]
    return box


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
        pairs = zip(interpretation(text.parsed, original), attention.found_things, strict=False)
        things = [_found(part, box, probability) for part, (box, probability) in pairs]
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
