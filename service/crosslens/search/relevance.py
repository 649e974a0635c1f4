"""Makes every `relevance`, by joining the probabilities of a query's parts.

A thing is there if it is seen or labelled, and the query's logic joins its things. A sentence must
also fit as a whole. The calibrated curves are in `crosslens_models.relevance`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple, cast

import numpy as np
from more_itertools import map_reduce

from crosslens.collection.encodings import Encodings
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.search.corpus import Candidate, Corpus
from crosslens.search.faces import relations_by_faces
from crosslens.search.keywords import without_things
from crosslens.search.labels import Evidence, Labels
from crosslens.search.queries import Comparison, EncodedQuery
from crosslens.search.schemas import SearchOptions
from crosslens_errors import InputError
from crosslens_models.bundle import Bundle, RerankScores
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.matchers.region_match import part_curve, part_score
from crosslens_models.relevance import Curve, either, logic_holds, logit, shift_logits

LIKELY = 0.5  # From here on, a hit more likely matches than not.
_UNUSUAL_WORDS_LOGITS = 2.0  # A sentence fits an item better if it has the words that aren't seen.
_MIN_GAIN = 0.2  # What labels add to a sentence's things must be worth a pass of the text tower.
_PLAINLY_ABSENT, _HARDLY_IN_DOUBT = 0.2, 0.7
_TYPICAL_OF = 10
_ImageOf = Callable[[int], ImageEncoding]  # It takes the number of a hit.


class Joined(NamedTuple):
    relevance: np.ndarray  # (images,)
    chances: np.ndarray  # (images, things): the probability that each thing is there.


def join(
    bundle: Bundle,
    text: TextEncoding,
    pairs: RerankScores,
    size_shift: float = 0,
    evidence: Sequence[Evidence] | None = None,
    trusts_names: bool = False,
    typical: Encoding | None = None,
) -> Joined:
    """Return the relevance of images to one text. The bundle must be calibrated.

    The `size_shift` lowers what is seen, and never a label. With `trusts_names`, a name counts as
    there, if the text says anything else that can be checked. A `typical` text shifts the curve in
    the place of this one.
    """
    parsed, curve = text.parsed or ParsedQuery(""), bundle.curve("reranked")
    assert curve is not None
    is_visible = np.array([thing.is_visible for thing in parsed.things], bool)
    is_wanted = np.array([thing.wanted for thing in parsed.things], bool)
    nouns, attributes = (values[:, : len(is_visible)] for values in (pairs.nouns, pairs.attributes))
    nouns = shift_logits(nouns * is_visible, size_shift * is_wanted * parsed.is_list)
    chances = nouns * attributes
    if evidence and parsed.things:
        labels = np.array([found.things for found in evidence]).transpose(2, 0, 1)
        by_parts = either(labels[1], nouns) * either(labels[2], attributes)
        # A scorer that doesn't judge the attributes on their own gives them exactly 1.
        chances = np.maximum(either(labels[0], chances), by_parts * (attributes < 1))
    elif trusts_names and ((is_visible & is_wanted).any() or not parsed.is_list):
        chances = np.where(is_wanted & ~is_visible, 1, chances)
    wanted, none_unwanted = logic_holds(parsed, chances)
    if not parsed.is_list:
        # The description covers every thing but the names.
        names, _ = logic_holds(parsed, np.where(is_visible, 1, chances))
        is_described = bool(parsed.description or not parsed.things)
        shift = size_shift + _UNUSUAL_WORDS_LOGITS * np.array(
            [found.unusual_share for found in evidence] if evidence else 0
        )
        fit = shift_logits(curve(pairs.scores, typical or text), shift)
        wanted = names * (fit if is_described else 1)
    return Joined(wanted * _conditions(parsed, none_unwanted, pairs.relations), chances)


def _conditions(
    parsed: ParsedQuery, none_unwanted: np.ndarray, relations: np.ndarray
) -> np.ndarray:
    """Return the probability that the negations and the relations hold.

    A sentence's score already counts these, so a slight doubt doesn't count a second time.
    """
    sure = 1 if parsed.is_list else _HARDLY_IN_DOUBT
    return np.asarray(np.minimum(1, none_unwanted / sure) * np.minimum(1, relations / sure))


class Rater:
    """Rates the candidates of one search. Its first call settles what depends on the collection."""

    def __init__(self, query: EncodedQuery, engine: Engine, labels: Labels | None) -> None:
        self._query, self._engine, self._labels = query, engine, labels
        self._cosine_curve, self._score_curve = _cosine_curve(query), _score_curve(query)
        self.is_calibrated = self._score_curve is not None
        self._curves_text = query.encoding  # The curves are shifted by this text or image.
        self._size = 0
        self._size_shift: float | None = None

    def start(self, nearest: Sequence[Candidate], corpus: Corpus) -> None:
        query, curve = self._query, self._score_curve
        self._size = corpus.size() if curve and query.rerank else 0
        if curve and query.is_image_to_text:
            # A typical text stands for all, so that a higher score always means more.
            texts = corpus.encodings([hit.sha256 for hit in nearest[:_TYPICAL_OF]]).items
            by_shift = sorted(texts, key=lambda text: float(curve.logit(0, text)))
            self._curves_text = by_shift[len(by_shift) // 2] if by_shift else query.encoding

    def of_cosines(self, cosines: Sequence[float]) -> np.ndarray:
        """Return the relevance of items that the reranker doesn't see and no label speaks for."""
        curve, query = self._cosine_curve, self._query
        if not (curve and self.is_calibrated) or query.is_deep:
            return np.zeros(len(cosines))
        return curve(cosines, self._curves_text)

    def by_cosine(self, hits: Sequence[Candidate]) -> list[Candidate]:
        cosines = [hit.score for hit in hits]
        relevance = self.of_cosines(cosines)
        return self._rated(hits, np.array(cosines), relevance, relevance, None, reranked=False)

    def rerank(self, hits: Sequence[Candidate], encodings: Encodings) -> list[Candidate]:
        """Views with the same content are scored once, which makes their tie exact."""
        query, bundle, asked = self._query, self._query.bundle, self._query.encoding
        rows, items = np.array([encodings.row_of[hit.sha256] for hit in hits]), encodings.items
        images, texts = cast(Sequence[ImageEncoding], items), cast(Sequence[TextEncoding], items)
        if query.target == "texts" and not query.interpret:
            texts = list(map(bundle.literal, texts))
        if isinstance(asked, TextEncoding) and query.target == "images":
            return self._images_by_text(hits, asked, images, rows)
        relevance, chances = np.zeros(len(items)), None
        if isinstance(asked, TextEncoding):
            scores = bundle.compare_texts(asked, texts)
            if curve := self._score_curve:
                relevance = curve(scores, asked)
                relevance = shift_logits(relevance, self._settle_shift(curve, lambda: relevance))
        elif query.comparison is Comparison.BY_REGION:
            scores = np.array([part_score(cast(ImageEncoding, asked), image) for image in images])
            relevance = self._score_curve(scores, asked) if self._score_curve else relevance
        else:
            pairs = self._engine.rerank(bundle, [cast(ImageEncoding, asked)], texts)
            scores = pairs.scores[0]
            if self.is_calibrated:
                # An image can't be checked for the names in a stored caption.
                is_search = not query.is_match
                typical = self._curves_text if is_search else None
                joined = [
                    join(bundle, text, pairs.of_text(n), trusts_names=is_search, typical=typical)
                    for n, text in enumerate(texts)
                ]
                relevance = np.concatenate([pair.relevance for pair in joined])
                chances = [joined[row].chances[0].tolist() for row in rows]
        return self._rated(hits, scores[rows], relevance[rows], relevance[rows], chances)

    def _images_by_text(
        self,
        hits: Sequence[Candidate],
        text: TextEncoding,
        images: Sequence[ImageEncoding],
        rows: np.ndarray,
    ) -> list[Candidate]:
        bundle, labels = self._query.bundle, self._labels
        if (subject := self._query.subject) and text.parsed:
            of_images = subject.scores(images, text.parsed.things)
        else:
            of_images = self._engine.rerank(bundle, images, [text]).of_text(0)
        pairs = RerankScores(*(values[rows] for values in of_images))
        if not self.is_calibrated:
            unknown = np.zeros(len(hits))
            return self._rated(hits, pairs.scores, unknown, unknown, None)
        curve = bundle.curve("things" if text.is_list else "reranked")
        shift = self._settle_shift(curve, lambda: join(bundle, text, of_images).relevance)
        seen = labelled = join(bundle, text, pairs, shift)
        if labels and labels.has_any:
            found = labels.read(hit.item_pk for hit in hits)
            evidence = [found.get(hit.item_pk, labels.no_evidence) for hit in hits]

            def image_of(hit: int) -> ImageEncoding:
                return images[int(rows[hit])]

            if text.parsed and text.parsed.relations:
                seen_boxes = partial(self._seen_boxes, text, image_of)
                relations = relations_by_faces(text.parsed, evidence, pairs.relations, seen_boxes)
                pairs = pairs._replace(relations=relations)
                seen = join(bundle, text, pairs, shift)
            labelled = join(bundle, text, pairs, shift, evidence)
            if text.parsed and text.parsed.things and not text.is_list:
                labelled = self._with_labelled_things(
                    text.parsed, pairs, seen, labelled, labels, image_of
                )
        chances = labelled.chances.tolist()
        return self._rated(hits, pairs.scores, seen.relevance, labelled.relevance, chances)

    def _seen_boxes(
        self, text: TextEncoding, image_of: _ImageOf, row: int
    ) -> list[Sequence[float]]:
        attention = self._engine.attention(self._query.bundle, image_of(row), text)
        return [box for box, _ in attention.found_things or ()]

    def _with_labelled_things(
        self,
        parsed: ParsedQuery,
        pairs: RerankScores,
        seen: Joined,
        labelled: Joined,
        labels: Labels,
        image_of: _ImageOf,
    ) -> Joined:
        """Add the case that a sentence's things are there only by their labels.

        The description's fit then says nothing, since the text tower reads "Rose" as a flower. So
        the rest of the description must fit instead.
        """
        things, bundle = parsed.things, self._query.bundle
        is_described = np.array([thing.wanted and thing.is_visible for thing in things])
        groups = np.array([thing.group for thing in things])

        def all_there(which: np.ndarray, chances: np.ndarray) -> np.ndarray:
            """Return the probability of these things, or of their alternatives."""
            of_groups = np.isin(groups, groups[which & is_described])
            return logic_holds(parsed, np.where(of_groups, chances, 1))[0]

        is_apart = (labelled.chances - seen.chances >= _MIN_GAIN) & [t.wanted for t in things]
        is_apart &= np.isin(groups, groups[is_described])
        with_labels, without = (logic_holds(parsed, pair.chances)[0] for pair in (labelled, seen))
        gain = np.zeros(len(without))
        gaining = np.flatnonzero(is_apart.any(1) & (with_labels - without >= _MIN_GAIN)).tolist()
        for apart, rows in map_reduce(gaining, lambda row: tuple(groups[is_apart[row]])).items():
            which = np.isin(groups, apart)
            gain[rows] = (all_there(which, labelled.chances) - all_there(which, seen.chances))[rows]
            if rest := without_things(parsed.description, compress(things, which)):
                (text,) = self._engine.encode_texts(bundle, [rest], Priority.SEARCH, use="query")
                of_rest = self._engine.rerank(bundle, list(map(image_of, rows)), [text])
                gain[rows] *= join(bundle, text, of_rest.of_text(0)).relevance
        # A description forgives one absent thing, but not one that the user tags items with.
        tagged = all_there(np.array(labels.is_tag), labelled.chances)
        described = labelled.relevance * np.minimum(1, tagged / _PLAINLY_ABSENT)
        # The names, the negations and the relations must hold either way.
        names, none_unwanted = logic_holds(parsed, np.where(is_described, 1, labelled.chances))
        at_most = names * _conditions(parsed, none_unwanted, pairs.relations)
        return labelled._replace(relevance=described + (at_most - described) * gain)

    def _settle_shift(self, curve: Curve | None, relevance: Callable[[], np.ndarray]) -> float:
        """Return how far the collection's size lowers the logits."""
        if self._size_shift is None:
            self._size_shift = curve.size_shift(self._size, relevance()) if curve else 0
        return self._size_shift

    def _rated(
        self,
        hits: Sequence[Candidate],
        scores: np.ndarray,
        seen: np.ndarray,
        labelled: np.ndarray,
        chances: Sequence[Sequence[float]] | None,
        reranked: bool = True,
    ) -> list[Candidate]:
        """Add the evidence for the whole query, and give each hit its score and its place."""
        labels, scores = self._labels, scores.astype(float)
        found = labels.read(hit.item_pk for hit in hits) if labels else {}
        evidence = [found.get(hit.item_pk, _NO_EVIDENCE) for hit in hits]
        # A label that made a thing likelier mustn't count again for the whole query.
        whole = either([of_item.whole for of_item in evidence], np.minimum(seen, labelled))
        relevance = np.maximum(labelled, whole)
        if labels and labels.requires_quotes:
            relevance *= [of_item.has_quotes or of_item.is_id for of_item in evidence]
        shown = scores
        if curve := self._score_curve:
            # A score moves as far as its relevance is from what the score alone would give.
            alone = shift_logits(curve(scores, self._curves_text), self._size_shift or 0)
            shown = scores + (logit(relevance) - logit(alone)) / curve.slope
        columns = zip(
            hits, evidence, relevance.tolist(), scores.tolist(), shown.tolist(), strict=True
        )
        return [
            Candidate(
                *(hit.sha256, hit.item_pk, hit.id, score, hit.prefilter_score, reranked),
                relevance=value,
                chances=chances[row] if chances else (),
                merit=(value, of_item.is_id, of_item.whole, reranked, raw, hit.prefilter_score),
                reranker_score=raw if reranked else None,
            )
            for row, (hit, of_item, value, raw, score) in enumerate(columns)
        ]


_NO_EVIDENCE = Evidence(())


def choose_cut_off(query: EncodedQuery, options: SearchOptions, is_sorted: bool) -> float | None:
    """Return the `min_relevance` to apply. Sorting implies one, where relevance is calibrated."""
    is_calibrated = bool(query.factors or _score_curve(query))
    if options.min_relevance and not is_calibrated:
        raise InputError(
            f"The model {query.bundle.name!r} has no calibrated relevance. Leave out min_relevance."
        )
    is_implied = is_sorted and is_calibrated and options.min_relevance is None
    return LIKELY if is_implied else options.min_relevance


def _cosine_curve(query: EncodedQuery) -> Curve | None:
    if query.comparison is Comparison.BY_VECTOR:
        return query.curve
    is_cross_modal = query.comparison is Comparison.CROSS_MODAL
    return query.bundle.curve("plain" if is_cross_modal else query.target)


def _score_curve(query: EncodedQuery) -> Curve | None:
    if not query.rerank:
        return _cosine_curve(query)
    if query.comparison is Comparison.BY_REGION:
        of_images = query.bundle.curve("images")
        return of_images and part_curve(of_images, query.bundle.finds_things)
    is_cross_modal = query.comparison is Comparison.CROSS_MODAL
    return query.bundle.curve("reranked" if is_cross_modal else "reranked_texts")
