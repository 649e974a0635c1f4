"""A match is a search of the given texts by one image. It stores nothing."""

from collections.abc import Sequence

from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.search.corpora.given import GivenCorpus
from crosslens.search.corpora.stored import StoredCorpus
from crosslens.search.explain import interpretation
from crosslens.search.queries import ImageQuery, Request
from crosslens.search.schemas import Match, MatchResults, SearchOptions
from crosslens.search.steps import search
from crosslens.settings import UNLIMITED, Settings
from crosslens_errors import InputError
from crosslens_index.catalogue.records import TextItem
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import ImageEncoding, TextEncoding


def match(
    query: ImageQuery,
    texts: Sequence[str],
    explain: bool,
    interpret: bool,
    corpus: StoredCorpus,
    engine: Engine,
    settings: Settings,
) -> MatchResults:
    if len(texts) > (limit := settings.max_match_texts):
        raise InputError(
            f"A match takes {limit:,} texts. Split it, or raise CROSSLENS_MAX_MATCH_TEXTS."
        )
    image, encodings = corpus.encode_image(query), corpus.encode_texts(texts)
    return MatchResults(
        results=match_encoded(engine, corpus.bundle, image, texts, encodings, explain, interpret)
    )


def match_encoded(
    engine: Engine,
    bundle: Bundle,
    image: ImageEncoding,
    texts: Sequence[str],
    encodings: Sequence[TextEncoding],
    explain: bool = False,
    interpret: bool = True,
) -> list[Match]:
    """In the order of the texts."""
    items = [TextItem(id=str(n), sha256=content_hash(own), text=own) for n, own in enumerate(texts)]
    corpus = GivenCorpus(bundle, items, encodings, lambda _: image)
    options = SearchOptions(
        target="texts", k=len(texts), candidates=len(texts), explain=explain, interpret=interpret
    )
    hits = search(Request(ImageQuery(), options), corpus, engine, UNLIMITED).results
    return [
        Match(
            **dict(hit),
            truncated=own.truncated,
            interpretation=interpretation(own, hit.text or "") if interpret else [],
        )
        for hit, own in zip(sorted(hits, key=lambda hit: int(hit.id)), encodings, strict=True)
    ]
