"""A match ranks the given texts by one image, as a search would. It stores nothing."""

from collections.abc import Sequence
from dataclasses import replace

from more_itertools import flatten

from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import Candidate, InMemoryCorpus
from crosslens.search.explain import explain_hit, interpretation
from crosslens.search.presenting import within_budget
from crosslens.search.queries import Comparison, encoded_query
from crosslens.search.ranking import Limits, rank
from crosslens.search.schemas import Match, SearchOptions
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import ImageEncoding, TextEncoding


def match(
    engine: Engine,
    bundle: Bundle,
    image: ImageEncoding,
    texts: Sequence[str],
    encodings: Sequence[TextEncoding],
    explain: bool = False,
    interpret: bool = True,
) -> list[Match]:
    """Return a match for each text, in the order of the texts."""
    options = SearchOptions(target="texts", interpret=interpret)
    query = encoded_query(bundle, image, Comparison.CROSS_MODAL, options)
    query = replace(query, is_match=True)
    corpus, limits = InMemoryCorpus(encodings, texts), Limits(len(texts), len(texts))

    def as_match(hit: Candidate) -> Match:
        text, encoding = texts[hit.item_pk], encodings[hit.item_pk]
        return Match(
            text=text,
            score=hit.score if hit.reranker_score is None else hit.reranker_score,
            prefilter_score=hit.prefilter_score,
            relevance=hit.relevance,
            truncated=encoding.truncated,
            interpretation=interpretation(encoding.parsed, text) if interpret else [],
            **(dict(explain_hit(query, encoding, text, hit.chances, engine)) if explain else {}),
        )

    hits = list(flatten(rank(query, limits, corpus, engine, Stopwatch())))
    matches = within_budget(map(as_match, hits), explain)
    by_row = {hit.item_pk: result for hit, result in zip(hits, matches, strict=True)}
    return [by_row[row] for row in range(len(texts))]
