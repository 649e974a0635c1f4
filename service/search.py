"""A search from end to end: encode, filter, rank, narrow, and describe one page."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from index.catalogue import Reader
from index.filtered import Filtered
from index.filters import check_field, compile_filter
from index.records import ImageItem, Item, TextItem
from index.schema import Kind
from models.batches import Arrays
from models.errors import InputError
from models.region_match import best_region
from models.relevance import Curve
from service.collection import Collection
from service.encoder import Encoder
from service.explain import describe_regions, explain
from service.queries import ImageQuery, TextQuery, encode_texts
from service.ranking import Ranked, Reranker, Stopwatch, cross_attention, rank
from service.search_schemas import Explained, Hit, Match, MatchResults, SearchOptions, SearchResults

DEFAULT_SORT_RELEVANCE = 0.5


def search(
    collection: Collection, query: TextQuery | ImageQuery, options: SearchOptions, where: Any = None
) -> SearchResults:
    timed = Stopwatch()
    with timed("total"):
        plan = _Search(collection, query, options)
        condition = None if where in (None, {}) else compile_filter(where, options.target)
        with timed("encode"):
            plan.arrays = query.encode(collection)
        prefilter = collection.followers[options.target].current()
        with collection.read() as reader:
            plan.items = _StoredItems(collection.encoder, reader, options.target)
            narrowed = prefilter if condition is None else Filtered(prefilter, reader, condition)
            nearest = partial(narrowed.search, plan.arrays["vector"])
            ranked = rank(nearest, plan.items, plan.reranker(), options.candidates, timed)
            hits = [plan.describe(hit) for hit in plan.page(ranked)]
    for stage, milliseconds in timed.milliseconds.items():
        collection.metrics.stages.labels(stage).observe(milliseconds / 1000)
    truncated = bool(plan.arrays.get("truncated", False))
    return SearchResults(results=hits, truncated=truncated, timings_ms=timed.milliseconds)


class _StoredItems:
    """The catalogue as `rank` sees it. Remembers what it has read."""

    def __init__(self, encoder: Encoder, reader: Reader, kind: Kind) -> None:
        self._encoder, self._reader, self._kind = encoder, reader, kind
        self._type: type[Item] = ImageItem if kind == "images" else TextItem
        self._encodings: dict[str, Arrays] = {}
        self.records: dict[int, Item] = {}

    def ids(self, pks: list[int]) -> dict[int, str]:
        found = self._reader.by_pk(self._type, pks)
        self.records |= found
        return {pk: item.id for pk, item in found.items()}

    def arrays(self, pks: list[int]) -> list[Arrays]:
        hashes = [self.records[pk].sha256 for pk in pks]
        if missing := [sha256 for sha256 in hashes if sha256 not in self._encodings]:
            self._encodings |= self._encoder.candidates(self._reader, self._kind, missing)
        return [self._encodings[sha256] for sha256 in hashes]

    def value(self, pk: int, name: str) -> Any:
        item = self.records[pk]
        if isinstance(item, TextItem) and name == "image_id":
            return item.image_id
        if isinstance(item, TextItem) and item.image_pk and not name.startswith(("metadata", "id")):
            item = self._reader.get(ImageItem, pk=item.image_pk) or item
        if name == "date":
            return item.value("exif.date") or item.value("file.modified")
        return item.value(name)


class _Search:
    arrays: Arrays
    items: _StoredItems

    def __init__(
        self, collection: Collection, query: TextQuery | ImageQuery, options: SearchOptions
    ) -> None:
        self.collection, self.query, self.options = collection, query, options
        self.crosses = query.kind != options.target
        self.by_region = (
            isinstance(query, ImageQuery) and query.box is not None and not self.crosses
        )
        curves = {} if self.by_region else collection.bundle.relevance
        self.plain_curve = curves.get("plain" if self.crosses else options.target)
        self.reranked_curve = curves.get("reranked")
        self.sort = None if options.sort in (None, "", "relevance") else options.sort
        self.threshold = options.min_relevance
        if self.sort and self.threshold is None and self.plain_curve:
            self.threshold = DEFAULT_SORT_RELEVANCE
        self._check()

    def _check(self) -> None:
        options, settings = self.options, self.collection.settings
        for name, value, limit, setting in (
            ("offset + k", options.offset + options.k, settings.max_results, "RESULTS"),
            ("candidates", options.candidates, settings.max_candidates, "CANDIDATES"),
        ):
            if value > limit:
                raise InputError(
                    f"{name} is over {limit:,}. Lower it, or raise CROSSLENS_MAX_{setting}."
                )
        for field in (options.group_by, self.sort and self.sort.removeprefix("-")):
            if field is not None and field != "date":
                check_field(field, options.target)
        if self.threshold and self.plain_curve is None:
            cause = (
                "A search by box"
                if self.by_region
                else f"The model {self.collection.bundle.name!r}"
            )
            raise InputError(f"{cause} has no calibrated relevance. Leave out min_relevance.")

    def reranker(self) -> Reranker | None:
        if not self.options.rerank or not (self.crosses or self.by_region):
            return None
        if self.by_region:
            return lambda images: np.array([self._region_score(image) for image in images])
        score = cross_attention(self.collection.bundle, self.arrays, self.options.target)
        return lambda candidates: self.collection.encoder.queue.call(lambda: score(candidates))

    def _region_score(self, image: Arrays) -> float:
        whole = float(self.arrays["vector"].astype(np.float32) @ image["vector"].astype(np.float32))
        return whole + best_region(self.arrays, image)[1]

    def relevance(self, hit: Ranked) -> float | None:
        curve = self.reranked_curve if hit.reranked else self.plain_curve
        if curve is None or self.by_region:
            return None
        text = (
            self.arrays
            if self.query.kind == "texts" or not self.crosses
            else self.items.arrays([hit.pk])[0]
        )
        return _rounded(curve, hit.score, text)

    def page(self, ranked: Iterator[Ranked]) -> list[Ranked]:
        options = self.options
        if self.threshold:
            ranked = self._relevant(ranked, self.threshold)
        if options.group_by:
            ranked = self._first_of_each(ranked, options.group_by)
        if self.sort:
            # With no relevance to go by, the candidates are the relevant hits.
            limit = (
                self.collection.settings.max_results
                if self.threshold is not None
                else options.candidates
            )
            ranked = self._sorted(list(islice(ranked, limit)), self.sort)
        return list(islice(ranked, options.offset, options.offset + options.k))

    def _relevant(self, ranked: Iterator[Ranked], threshold: float) -> Iterator[Ranked]:
        """Ends at the first irrelevant hit past the reranked ones, since the rest score lower."""
        for hit in ranked:
            if (self.relevance(hit) or 0) >= threshold:
                yield hit
            elif not hit.reranked:
                return

    def _first_of_each(self, ranked: Iterator[Ranked], field: str) -> Iterator[Ranked]:
        seen = set()
        for hit in ranked:
            value = self.items.value(hit.pk, field)
            group = json.dumps(value, sort_keys=True)
            if value is None or group not in seen:
                seen.add(group)
                yield hit

    def _sorted(self, hits: list[Ranked], sort: str) -> Iterator[Ranked]:
        """Numbers, then strings. Hits without either come last, and ties keep their rank."""
        values = {hit.pk: self.items.value(hit.pk, sort.removeprefix("-")) for hit in hits}
        for kind in (int | float, str):
            typed = [hit for hit in hits if isinstance(values[hit.pk], kind)]
            yield from sorted(typed, key=lambda hit: values[hit.pk], reverse=sort.startswith("-"))
        yield from (hit for hit in hits if not isinstance(values[hit.pk], int | float | str))

    def describe(self, hit: Ranked) -> Hit:
        item, bundle = self.items.records[hit.pk], self.collection.bundle
        details: dict[str, Any] = {}
        if isinstance(item, ImageItem):
            details["name"] = item.name
        elif isinstance(item, TextItem):
            details |= {"text": item.text, "image_id": item.image_id}
        if self.by_region:
            (image,) = self.items.arrays([hit.pk])
            details["box"] = describe_regions(bundle, image)[best_region(self.arrays, image)[0]][
                "box"
            ]
        if self.options.explain and self.crosses:
            (own,) = self.items.arrays([hit.pk])
            if isinstance(self.query, TextQuery):
                details |= dict(_explain(self.collection, own, self.arrays, self.query.text))
            else:
                details |= dict(_explain(self.collection, self.arrays, own, details["text"]))
        return Hit(
            id=hit.id,
            score=hit.score,
            prefilter_score=hit.prefilter_score,
            reranked=hit.reranked,
            relevance=self.relevance(hit),
            metadata=item.metadata,
            **details,
        )


def _rounded(curve: Curve, score: float, text: Arrays) -> float:
    return round(curve(score, text), 4)


def _explain(collection: Collection, image: Arrays, text: Arrays, original: str) -> Explained:
    return collection.encoder.queue.call(lambda: explain(collection.bundle, image, text, original))


def match(
    collection: Collection, query: ImageQuery, texts: Sequence[str], explained: bool
) -> MatchResults:
    """Score one image against the given texts, and store nothing."""
    if len(texts) > (limit := collection.settings.max_match_texts):
        raise InputError(
            f"A match takes {limit:,} texts. Split it, or raise CROSSLENS_MAX_MATCH_TEXTS."
        )
    bundle, image = collection.bundle, query.encode(collection)
    encoded, curve = encode_texts(collection, texts), bundle.relevance.get("reranked")
    scores = collection.encoder.queue.call(lambda: cross_attention(bundle, image, "texts")(encoded))
    results = [
        Match(
            text=original,
            score=score,
            prefilter_score=float(image["vector"].astype(np.float64) @ text["vector"]),
            relevance=_rounded(curve, score, text) if curve else None,
            truncated=bool(text["truncated"]),
            **(dict(_explain(collection, image, text, original)) if explained else {}),
        )
        for original, text, score in zip(texts, encoded, scores.tolist(), strict=True)
    ]
    return MatchResults(results=results)
