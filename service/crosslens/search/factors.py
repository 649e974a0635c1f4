"""Turns a search's terms into the factors of its relevance.

Each text is a factor, and so is each example with a box. Whole examples and vectors make one factor
together, so that "like these, and unlike that" stays one direction to look in.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from crosslens.search.keywords import Keywords, choose_keywords
from crosslens.search.queries import (
    Comparison,
    EncodedQuery,
    Factor,
    ImageQuery,
    Term,
    TextQuery,
    VectorQuery,
    comparison_of,
    encoded_query,
)
from crosslens.search.schemas import SearchOptions
from crosslens.search.terms import by_one_vector, sum_vectors, unit_vector
from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.language.changes import Change, has_negation, parse_change
from crosslens_models.language.parsed_query import ParsedQuery, Thing
from crosslens_models.matchers.bare_vectors import encoding_of, text_of
from crosslens_models.matchers.things.subjects import Attributes, Subject


class Weighted(NamedTuple):
    term: Term
    weight: float
    number: int  # This is its place among the request's terms.


@dataclass(frozen=True)
class TermEncoder:
    bundle: Bundle
    options: SearchOptions
    encode: Callable[[TextQuery | ImageQuery], Encoding]
    sample: Callable[[], np.ndarray]  # It gives vectors of the searched items.

    def query(self, terms: Sequence[Weighted]) -> EncodedQuery:
        """Return the query for one or more terms. A lone term with a positive weight is itself."""
        if len(terms) == 1 and terms[0].weight > 0:
            return self._single(terms[0].term, self._encoding(terms[0].term))
        is_summed = all(map(self._is_summed, terms))
        if is_summed or not (self.options.rerank and self._has_curves()):
            self._refuse_unread_negations(terms)
            return self._sum([(self._encoding(term), weight) for term, weight, _ in terms])
        factors = self._factors(terms)
        if len(factors) == 1 and factors[0].weight > 0 and not factors[0].text:
            return factors[0].query
        vectors, weights = zip(*((f.query.vector, f.weight) for f in factors), strict=True)
        vector = sum_vectors(vectors, weights, self.sample()).vector
        target = self.options.target
        return EncodedQuery(
            self.bundle, target, Comparison.JOINT, vector, rerank=True, factors=factors
        )

    def _has_curves(self) -> bool:
        """Without them, a model's scores are no probabilities, and can only be summed."""
        bundle, target = self.bundle, self.options.target
        compares_things = target == "texts" and bundle.finds_things
        of_texts = bundle.curve("reranked_texts") or not compares_things
        return bool(bundle.curve("reranked") and bundle.curve(target) and of_texts)

    def _encoding(self, term: Term) -> Encoding:
        if not isinstance(term, VectorQuery):
            return self.encode(term)
        sample = self.sample()
        width = sample.shape[1] if len(sample) else len(self.encode(TextQuery("a photo")).vector)
        return encoding_of(self.bundle, unit_vector(term.vector, width))

    def _single(self, term: Term, encoding: Encoding) -> EncodedQuery:
        if isinstance(term, VectorQuery):
            return self._sum([(encoding, 1)])
        comparison = comparison_of(term, self.options.target)
        return encoded_query(self.bundle, encoding, comparison, self.options)

    def _sum(self, terms: Sequence[tuple[Encoding, float]]) -> EncodedQuery:
        return by_one_vector(self.bundle, self.options.target, terms, self.sample())

    def _is_summed(self, weighted: Weighted) -> bool:
        """Whether its global vector is all that the term is compared by."""
        if isinstance(term := weighted.term, ImageQuery):
            return self.options.target == "images" and not term.box
        return isinstance(term, VectorQuery)

    def _refuse_unread_negations(self, terms: Sequence[Weighted]) -> None:
        """Beside an example, "not black" would otherwise find what is black."""
        texts = [term.text for term, *_ in terms if isinstance(term, TextQuery)]
        if self.options.interpret and len(texts) < len(terms) and any(map(has_negation, texts)):
            cause = f"The model {self.bundle.name!r}"
            raise InputError(
                f"{cause if self.options.rerank else 'A search that is not reranked'} can't read a "
                "negation beside an example. Give what you don't want as a text with a negative "
                'weight, or set "interpret": false.'
            )

    def _factors(self, terms: Sequence[Weighted]) -> list[Factor]:
        if not self.bundle.finds_things:
            self._refuse_unread_negations(terms)
        others = [(w, self._encoding(w.term)) for w in terms if not isinstance(w.term, TextQuery)]
        texts = [(w, w.term.text) for w in terms if isinstance(w.term, TextQuery)]
        examples = [e for w, e in others if w.weight > 0 and isinstance(e, ImageEncoding)]
        is_change = bool(examples) and self.options.interpret
        changes = [self._change(text) if is_change else Change((), text) for _, text in texts]
        subject = None
        if any(change.attributes for change in changes):
            subject = Subject(self.bundle, examples)
        if is_change:
            others = [(w, self._neutralised(encoding, changes)) for w, encoding in others]
        factors = self._example_factors(others, subject)
        for ((_, weight, number), text), change in zip(texts, changes, strict=True):
            if change.attributes:
                query = self._of_attributes(change.attributes, subject)
                factors.append(Factor(query, weight, (number,), text))
            if change.rest:
                query = self._single(rest := TextQuery(change.rest), self.encode(rest))
                factors.append(Factor(query, weight, (number,), change.rest, is_change))
        return factors

    def _change(self, text: str) -> Change:
        """Only an image has regions in which to judge an attribute that has no noun."""
        if self.options.target == "texts":
            return parse_change(text, ())
        attributes = Attributes(self.bundle)
        change = parse_change(text, attributes.words)
        if change.attributes or not change.rest:
            return change
        foreign = attributes.translate(cast(TextEncoding, self.encode(TextQuery(change.rest))))
        return Change(foreign, "") if foreign else change

    def _neutralised(self, example: Encoding, changes: Sequence[Change]) -> Encoding:
        """Where a text names a colour, the example's own colour no longer counts."""
        is_of_images = self.options.target == "images" and isinstance(example, ImageEncoding)
        if not (is_of_images and len(self.sample())):
            return example
        named = [thing.phrase for change in changes for thing in change.attributes]
        text = " ".join([*named, *(change.rest for change in changes)])
        usual = self.sample().mean(0)
        return Attributes(self.bundle).neutralise(cast(ImageEncoding, example), text, usual)

    def _example_factors(
        self, terms: Sequence[tuple[Weighted, Encoding]], subject: Subject | None
    ) -> list[Factor]:
        summed = [(weighted, encoding) for weighted, encoding in terms if self._is_summed(weighted)]
        factors = []
        # With nothing to be like, each one that is avoided must be avoided by itself.
        if (most := max((weighted.weight for weighted, _ in summed), default=0)) > 0:
            query = self._sum([(encoding, weighted.weight) for weighted, encoding in summed])
            factors.append(Factor(query, most, tuple(weighted.number for weighted, _ in summed)))
        factors += [
            Factor(self._single(weighted.term, encoding), weighted.weight, (weighted.number,))
            for weighted, encoding in terms
            if not (most > 0 and self._is_summed(weighted))
        ]
        return [
            factor._replace(query=replace(factor.query, subject=subject))
            if factor.weight > 0
            else factor
            for factor in factors
        ]

    def _of_attributes(self, things: tuple[Thing, ...], subject: Subject | None) -> EncodedQuery:
        vector = Attributes(self.bundle).vector(things)
        text = text_of(vector, np.array([thing.span for thing in things]))
        text = replace(text, parsed=ParsedQuery("", things, is_list=True))
        return EncodedQuery(
            self.bundle, "images", Comparison.CROSS_MODAL, vector, text, True, True, subject=subject
        )


def keywords_of(factor: Factor) -> Keywords | None:
    query, subject = factor.query, factor.query.subject
    if not (factor.text and subject and query.parsed):
        return choose_keywords(factor.text, query, []) if factor.text else None
    # A label must say "blue" of the subject or of the whole item. "A blue sky" makes no bus blue.
    things = tuple(
        replace(thing, phrase=f"{thing.phrase} {subject.noun}", noun=subject.noun)
        for thing in query.parsed.things
    )
    text = replace(cast(TextEncoding, query.encoding), parsed=replace(query.parsed, things=things))
    keywords = choose_keywords("", replace(query, encoding=text), [])
    wanted = [words.modifiers for words in keywords.things if words.thing.wanted]
    return keywords._replace(terms=wanted[0] if wanted else ())  # These only retrieve.
