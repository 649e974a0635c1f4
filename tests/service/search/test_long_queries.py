"""Every part of a query counts, or the answer says that it doesn't."""

from itertools import product

import pytest

from tests.support.api import ok, refused, search, serving, upload
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

WORDS = ["z" + "".join(letters) for letters in product("bcdfg", "aeiou", "klmn")]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Serve an item for each count, which has that many of the words, and one with them all."""
    with serving(tmp_path_factory.mktemp("long")) as http:
        for count in 8, 32, 63, 79, 100:
            ok(upload(http, blotches(0), id=f"n{count}", metadata={"a": " ".join(WORDS[:count])}))
        yield http


def matching(http, query):
    return {hit["id"] for hit in search(http, query) if hit["relevance"] >= 0.5}


@pytest.mark.parametrize(
    ("count", "ids"),
    [(9, {"n32", "n63", "n79", "n100"}), (33, {"n63", "n79", "n100"}), (64, {"n79", "n100"})],
)
def test_every_quoted_phrase_is_required(labelled, count, ids):
    assert matching(labelled, " ".join(f'"{word}"' for word in WORDS[:count])) == ids


def test_a_long_phrase_and_a_phrase_in_a_long_query_are_required(labelled):
    assert matching(labelled, f'"{" ".join(WORDS[:80])}"') == {"n100"}
    assert matching(labelled, "and so on " * 100 + f'"{WORDS[90]}"') == {"n100"}


def test_too_many_quotes_are_refused(labelled):
    query = " ".join(f'"{word}"' for word in WORDS[:65])
    assert "64 phrases" in refused(labelled.post("/v1/search/text", json={"query": query}), 422)


@pytest.mark.parametrize(
    ("texts", "is_truncated"),
    [(["a", "b"], False), (["a", " ".join(WORDS)], True), (["a" + " " * 1000 + "b"], True)],
    ids=range(3),
)
def test_a_cut_is_reported(labelled, texts, is_truncated):
    terms = [{"text": text} for text in texts]
    assert ok(labelled.post("/v1/search", json={"terms": terms}))["truncated"] is is_truncated
