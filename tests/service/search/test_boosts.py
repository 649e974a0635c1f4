"""Boosts and sorts by several fields, against orders that are worked out here."""

import math
import random
from itertools import chain

import pytest

from crosslens.search import browsing
from crosslens.search.boosts import BoostedOrder, Boosts
from crosslens.search.corpus import Candidate
from crosslens.search.schemas import Boost
from tests.support.api import ids, refused, serving
from tests.support.searches import Lookalikes, ask, pages, writing

pytestmark = pytest.mark.tiny

COUNT = 150
FEW = {
    "a": {"sales": 0, "price": 30, "added": "2024-03-01", "gone": True},
    "b": {"sales": 3, "price": 10, "added": "2024-03-02T08:00:00"},
    "c": {"sales": 10**9, "price": 20, "added": "2019-12-31"},
    "d": {"sales": "many"},
    "e": {"sales": [1, 7]},
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shop(request, shared_http, tmp_path_factory):
    is_shared = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_shared else None
    with serving(tmp_path_factory.mktemp("shop"), database_url=url) as http:
        lookalikes, rng = Lookalikes(shared_http), random.Random(0)
        with writing(http) as writer:
            for n, (item_id, metadata) in enumerate(FEW.items()):
                lookalikes.put(writer, item_id, 1000 + n, metadata, distance=n / 100)
            for n in range(COUNT):
                metadata = {"stock": rng.random() < 0.3, "views": int(rng.paretovariate(1))}
                metadata |= {"brand": rng.choice(["x", "y", "É", None, ["x"]]), "n": n / 2}
                lookalikes.put(writer, f"i{n}", n, metadata, distance=rng.uniform(0, 4))
        yield http


@pytest.mark.parametrize(
    ("boost", "expected"),
    [
        ([{"field": "metadata.sales"}], "cebad"),
        ([{"field": "metadata.added"}], "bacde"),
        # An unknown price is neither the lowest nor the highest.
        ([{"field": "metadata.price", "weight": -1}], "bcdea"),
        ([{"field": "metadata.gone", "weight": -1}], "bcdea"),
        # The billion is only two ranks above the 3, so it doesn't drown the price.
        ([{"field": "metadata.sales"}, {"field": "metadata.price", "weight": -2}], "bceda"),
        ([{"filter": {"id": "d"}, "weight": 2}, {"filter": {"id": {"$in": ["d", "e"]}}}], "deabc"),
    ],
)
def test_scales_outliers_and_missing_values(shop, boost, expected):
    hits = ask(shop, boost=boost, filter={"id": {"$in": list(FEW)}})["results"]
    assert "".join(ids(hits)) == expected


@pytest.mark.parametrize("weight", [0.3, 1000])
def test_a_boost_moves_hits_and_keeps_their_relevance(shop, weight):
    body = {"image_id": "a", "candidates": 200, "k": 200}
    plain = ask(shop, **body)["results"]
    assert 10 < sum(hit["relevance"] >= 0.5 for hit in plain) < COUNT - 10

    def place(hit):
        gain = weight * bool(hit["metadata"].get("stock"))
        return hit["relevance"] < 0.5, -math.log2(max(hit["relevance"], 1e-4)) - gain

    boost = [{"filter": {"metadata.stock": True}, "weight": weight}]
    assert ask(shop, **body, boost=boost)["results"] == sorted(plain, key=place) != plain


def test_pages_agree_with_one_long_list(shop):
    boost = [{"field": "metadata.views", "weight": 3}, {"filter": {"metadata.stock": False}}]
    body = {"image_id": "a", "candidates": 5, "boost": boost}
    whole = ask(shop, **body, k=200)["results"]
    by_offset = (ask(shop, **body, k=32, offset=start)["results"] for start in range(0, 160, 32))
    assert list(chain(*by_offset)) == list(chain(*pages(shop, **body, k=32))) == whole
    assert ask(shop, **body, k=1)["results"] == whole[:1] and len(whole) == COUNT + len(FEW)


def test_a_group_is_shown_by_its_boosted_member(shop):
    body = {"image_id": "a", "group_by": "metadata.brand", "filter": {"metadata.n": {"$gte": 0}}}
    boost = [{"filter": {"metadata.stock": True}, "weight": 9}]
    in_stock = [
        [hit["metadata"]["stock"] for hit in ask(shop, **body, boost=boosts, k=4)["results"]]
        for boosts in (None, boost)
    ]
    assert list(map(all, in_stock)) == [False, True]


def test_scores_with_no_relevance_are_scaled_by_the_first_candidates(shop):
    scores = {1: 0.9, 2: 0.85, 3: 0.3, 4: 0.25, 5: 0.2}
    hits = [Candidate("", pk, "abcde"[pk - 1], score, score) for pk, score in scores.items()]
    collection = shop.context.reloader.current()
    with collection.read() as reader:
        boost = Boost(filter={"id": {"$in": ["b", "d"]}}, weight=5)
        order = BoostedOrder(Boosts([boost], reader, collection.columns, "images"), 100, 5)
        boosted = order(hits[:2], False) + order(hits[2:], True)
    assert "".join(hit.id for hit in boosted) == "badce"


@pytest.mark.parametrize("most_tied", [4, 500])
@pytest.mark.parametrize("query", [{}, {"image_id": "a", "min_relevance": 0}])
def test_later_fields_and_then_boosts_order_the_ties(shop, monkeypatch, most_tied, query):
    monkeypatch.setattr(browsing, "_MOST_TIED", most_tied)
    body = {**query, "k": 200, "filter": {"metadata.n": {"$gte": 1}}}
    boost = [{"filter": {"metadata.n": {"$gte": 40}}}]
    expected = ask(shop, **body, boost=boost)["results"]

    def brand(hit):
        value = hit["metadata"]["brand"]
        return value if isinstance(value, str) else ""  # A list or a null comes last.

    expected.sort(key=lambda hit: hit["metadata"]["views"])
    expected.sort(key=lambda hit: (brand(hit), hit["metadata"]["stock"]), reverse=True)
    sort = ["-metadata.brand", "-metadata.stock", "metadata.views", "relevance"]
    assert ids(ask(shop, **body, boost=boost, sort=sort)["results"]) == ids(expected)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"boost": [{"weight": 1}]}, "exactly one"),
        ({"boost": [{"filter": {}}]}, "empty filter"),
        ({"boost": [{"filter": {"stock": True}}]}, "metadata.NAME"),
        ({"boost": [{"field": "metadata.brand"}]}, "needs numbers, booleans or dates"),
        ({"sort": ["relevance", "id"]}, "only come last"),
        ({"sort": "-relevance"}, "only come last"),
        ({"sort": ["id", "-id"]}, "once"),
    ],
)
def test_a_refusal_names_its_cause(shop, body, cause):
    assert cause in refused(shop.post("/v1/search", json=body), 422)
