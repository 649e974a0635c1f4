"""Tests `/v1/suggestions`, which completes a query with the collection's own labels."""

import pytest

from tests.support.api import ok, refused, serving, upload
from tests.support.library import LISBON, exif, faces, keywords, xmp
from tests.support.photos import picture, saved

pytestmark = pytest.mark.tiny

TAGS = ["list", "Lisbon", "New Year", "new", "東京タワー", "the end", 7, {"lis": "lis"}]


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    labels = xmp(faces(**{"Anna Müller": 0.2, "Lisa": 0.7}) + keywords("Café"))
    small = picture("cat").resize((60, 40))
    with serving(tmp_path_factory.mktemp("data")) as client:
        data = saved(small, exif=exif(LISBON).tobytes(), xmp=labels)
        ok(upload(client, data, metadata={"tags": TAGS, "note": "lithium"}))
        ok(upload(client, saved(small), id="other", metadata={"tags": ["list", "Yemen"]}))
        yield client


def completed(http, query, **params):
    items = ok(http.get("/v1/suggestions", params={"query": query, **params}))["items"]
    return [(query[: item["span"][0]] + item["text"], item["field"]) for item in items]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("li", [("list", "metadata.tags"), ("Lisa", "about.people"), ("Lisbon", "place.city")]),
        ("🙂 a dog in PORT", [("🙂 a dog in Portugal", "place.country")]),
        ("with mull", [("with Anna Müller", "about.people")]),
        ("a cafe", [("a Café", "about.keywords")]),
        ("at new ye", [("at New Year", "metadata.tags"), ("at new Yemen", "metadata.tags")]),
        ("new ", [("New Year", "metadata.tags")]),
        ("猫と東京", [("猫と東京タワー", "metadata.tags")]),
        *((query, []) for query in ("", " ", "%", "a cat on the", "isa", "7", "\0")),
    ],
)
def test_the_last_words_are_completed(http, query, wanted):
    assert completed(http, query) == wanted


def test_the_limit_holds_and_a_long_query_is_refused(http):
    assert completed(http, "li", limit=1) == [("list", "metadata.tags")]
    assert "query" in refused(http.get("/v1/suggestions", params={"query": "a" * 1001}), 422)


def test_nothing_is_suggested_that_a_search_would_not_find(http):
    ok(http.put("/v1/collections/default", json={"keyword_fields": ["about.people"]}))
    assert completed(http, "li") == [("Lisa", "about.people"), ("Lisbon", "place.city")]
    ok(http.put("/v1/collections/default", json={"keyword_fields": None}))
    ok(http.patch("/v1/images/other", json={"metadata": {"tags": ["list", "Zambia"]}}))
    assert (completed(http, "yem"), len(completed(http, "zam"))) == ([], 1)
    ok(http.patch("/v1/images/other", json={"metadata": {"tags": ["list", "Yemen"]}}))
