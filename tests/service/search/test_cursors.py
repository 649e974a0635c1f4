"""A cursor skips and repeats nothing, whatever is written between its pages."""

import base64
import random
import zlib
from itertools import chain, count, product

import pytest

from crosslens.collection.collection import Collection
from crosslens.search import browsing
from crosslens_index.catalogue import duplicates
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import ids, ok, refused, serving, upload
from tests.support.photos import blotches
from tests.support.searches import Lookalikes, ask, pages, writing

pytestmark = pytest.mark.tiny

BOOST = [{"field": "metadata.price", "weight": -2}, {"filter": {"metadata.stock": True}}]
ORDERS = {
    "plain": {},
    "sorted": {"sort": "metadata.price"},
    "sorted twice": {"sort": ["-metadata.stock", "metadata.price"]},
    "boosted": {"boost": BOOST},
    "grouped": {"group_by": "metadata.product"},
    "collapsed": {"collapse_duplicates": True},
    "all at once": {
        "sort": "-metadata.stock",
        "boost": BOOST,
        "group_by": "metadata.product",
        "collapse_duplicates": True,
    },
}


class Shop:
    """A collection with random writes, and a model of it: each id's picture and metadata."""

    def __init__(self, http, lookalikes):
        self.http, self.lookalikes, self.items, self.numbers = http, lookalikes, {}, count()
        # Few candidates make the ranking go in several rounds.
        ranked = {"candidates": 4, "min_relevance": 0}
        by_vector = {"terms": [{"vector": lookalikes.encoding.vector.tolist()}]}
        self.queries = {"browsed": {}, "text": {"query": "a cat", **ranked}}
        self.queries["vector"] = by_vector | ranked

    def reset(self, seed, size=40):
        self.rng = random.Random(seed)
        with writing(self.http) as writer:
            for item_id in list(self.items):
                self.delete(writer, item_id)
            for _ in range(size):
                self.put(writer, f"i{next(self.numbers)}")

    def put(self, writer, item_id, picture=None):
        rng = self.rng
        metadata = {"price": rng.randrange(12), "stock": rng.random() < 0.5}
        metadata |= {"product": rng.randrange(25), "title": rng.choice(["cat", "a cat", "dog"])}
        metadata = {name: value for name, value in metadata.items() if rng.random() < 0.9}
        self.items[item_id] = picture or rng.randrange(1, 60), metadata
        self.lookalikes.put(writer, item_id, *self.items[item_id])

    def delete(self, writer, item_id):
        writer.delete(writer.require(ImageItem, item_id))
        del self.items[item_id]

    def change(self, shown):
        """Add, edit, replace and delete some items. Return the ids of those that were deleted."""
        rng, deleted = self.rng, set()
        with writing(self.http) as writer:
            for _ in range(3):
                item_id = rng.choice(
                    sorted(rng.choice([self.items, self.items.keys() & shown]) or self.items)
                )
                action = rng.choice(["add", "edit", "edit", "replace", "delete", "add again"])
                if action in ("delete", "add again"):
                    self.delete(writer, item_id)
                    deleted.add(item_id)
                if action == "edit":
                    self.put(writer, item_id, self.items[item_id][0])
                elif action != "delete":
                    self.put(writer, f"i{next(self.numbers)}" if action == "add" else item_id)
        return deleted

    def groups_of(self, item_id, options):
        picture, metadata = self.items[item_id]
        groups = {("id", item_id)}
        if options.get("collapse_duplicates"):
            groups.add(("picture", picture))
        if options.get("group_by") and "product" in metadata:
            groups.add(("product", metadata["product"]))
        return groups


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def replicas(request, shared_http, tmp_path_factory):
    """Give a shop, and a second server on its data."""
    is_shared = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_shared else None
    folder = tmp_path_factory.mktemp("shop")
    with serving(folder, database_url=url) as first, serving(folder, database_url=url) as second:
        yield Shop(first, Lookalikes(shared_http)), second


@pytest.mark.parametrize(
    ("query", "order"),
    [*product(["browsed", "vector"], ORDERS), ("text", "plain"), ("text", "all at once")],
)
def test_pages_under_random_writes(replicas, monkeypatch, request, query, order):
    monkeypatch.setattr(browsing, "_MOST_TIED", 3)
    monkeypatch.setattr(browsing, "_LISTED_AT_ONCE", 7)
    (shop, other), options = replicas, ORDERS[order]
    body = shop.queries[query] | options
    is_long = request.config.getoption("--hypothesis-profile") == "long"
    for seed in range(15 if is_long else 1):
        shop.reset(f"{query} {order} {seed}")
        whole = ask(shop.http, **body, k=100)
        assert list(chain(*pages(other, **body, k=13))) == whole["results"]
        assert whole["next_cursor"] is None

        lasting, shown, cursor = dict(shop.items), set(), None
        while True:
            server = shop.rng.choice([shop.http, other])
            answer = ask(server, **body, k=shop.rng.randrange(3, 12), cursor=cursor)
            for hit in answer["results"]:
                groups = shop.groups_of(hit["id"], options)
                assert shown.isdisjoint(groups), seed
                shown |= groups
            if (cursor := answer["next_cursor"]) is None:
                break
            for item_id in shop.change({value for kind, value in shown if kind == "id"}):
                lasting.pop(item_id, None)
        # With two kinds of group, an item can also be hidden by one that is itself hidden.
        due = ids(ask(other, **body, k=100)["results"]) if order == "all at once" else lasting
        skipped = [
            item_id
            for item_id in lasting.keys() & due
            if shown.isdisjoint(shop.groups_of(item_id, options))
        ]
        assert not skipped, seed


@pytest.fixture
def shop(replicas):
    """Give ten items, with the prices 0, 10, 20 and so on."""
    shop, _ = replicas
    shop.reset(0, size=0)
    for n in range(10):
        put(shop, f"p{n}", 10 * n)
    return shop


def put(shop, item_id, price, picture=None):
    with writing(shop.http) as writer:
        shop.items[item_id] = picture or 100 + next(shop.numbers), {"price": price}
        return shop.lookalikes.put(writer, item_id, *shop.items[item_id])


@pytest.mark.parametrize("options", [{}, {"collapse_duplicates": True}])
@pytest.mark.parametrize("query", ["browsed", "vector"])
def test_a_new_item_takes_its_place_and_an_edited_one_is_not_lost(shop, query, options):
    walk = pages(shop.http, **shop.queries[query], **options, sort="metadata.price", k=3)
    assert ids(next(walk)) == ["p0", "p1", "p2"]
    for item_id, price in {"earlier": 5, "later": 35, "p9": 1, "p0": 45}.items():
        put(shop, item_id, price)
    assert list(map(ids, walk)) == [["p9", "p3", "later"], ["p4", "p5", "p6"], ["p7", "p8"]]


def test_a_picture_is_shown_once_though_its_group_is_formed_later(shop):
    walk = pages(shop.http, sort="metadata.price", collapse_duplicates=True, k=5)
    next(walk)
    with writing(shop.http) as writer:
        copies = [writer.require(ImageItem, item_id).sha256 for item_id in ("p1", "p7")]
        for sha256 in copies:
            duplicates.put(writer, sha256, None)
        duplicates.form_group(writer, copies)
    assert list(map(ids, walk)) == [["p5", "p6", "p8", "p9"]]


@pytest.mark.parametrize("options", [{}, {"group_by": "id"}])
def test_a_cursor_goes_on_from_an_offset(shop, options):
    first = ask(shop.http, offset=3, k=3, **options)
    rest = ask(shop.http, cursor=first["next_cursor"], k=4, **options)
    assert (ids(rest["results"]), rest["next_cursor"]) == (["p6", "p7", "p8", "p9"], None)


def test_relevance_keeps_the_size_that_the_first_page_saw(shared_http, monkeypatch):
    whole, walk = ask(shared_http, query="a cat")["results"], pages(shared_http, query="a cat", k=2)
    next(walk)
    monkeypatch.setattr(Collection, "rough_count", lambda *_: 10**6)
    assert list(chain(*walk)) == whole[2:] != ask(shared_http, query="a cat")["results"][2:]


def test_after_a_restart_and_up_to_the_limit(library):
    with serving(library) as http:
        whole, first = ask(http, query="a cat")["results"], ask(http, query="a cat", k=2)
    with serving(library, max_results=3) as http:
        second = ask(http, query="a cat", k=2, cursor=first["next_cursor"])
        assert first["results"] + second["results"] == whole[:3]
        assert second["next_cursor"] is None and "CROSSLENS_MAX_RESULTS" in second["notes"][0]
        assert sum(map(len, pages(http, k=2))) == 6  # Browsing has no limit.


def test_a_cursor_is_only_for_its_own_search(shared_http, empty):
    body = {"query": "a cat", "filter": {"metadata.price": {"$gt": 0, "$lt": 9}}, "k": 2}
    body["cursor"] = cursor = ok(shared_http.post("/v1/search/text", json=body))["next_cursor"]
    same = {"filter": {"metadata.price": {"$lt": 9, "$gt": 0}}, "videos": False, "fields": []}
    assert len(ask(shared_http, **body | same | {"k": 9, "facets": []})["results"]) == 3
    changes = {"query": "a dog", "filter": None, "sort": "id", "target": "texts", "image_id": "cat"}
    for name, value in changes.items():
        answer = shared_http.post("/v1/search/text", json=body | {name: value})
        assert "another search" in refused(answer, 422)
    ok(upload(empty, blotches(0)))
    assert "another collection" in refused(empty.post("/v1/search/text", json=body), 422)
    bomb = base64.urlsafe_b64encode(zlib.compress(bytes(10**7))).decode()
    for damaged in ("", "é", "12", cursor[:-4], cursor[4:], cursor + "AAAA", bomb):
        answer = shared_http.post("/v1/search/text", json=body | {"cursor": damaged})
        assert "isn't valid" in refused(answer, 422)
    assert "not both" in refused(shared_http.post("/v1/search", json=body | {"offset": 1}), 422)


def test_a_cursor_knows_its_upload(shared_http):
    def post(seed, **form):
        return shared_http.post("/v1/search/image", files={"file": blotches(seed)}, data=form)

    cursor = ok(post(1, k=2))["next_cursor"]
    assert len(ok(post(1, cursor=cursor))["results"]) == 4
    assert "another search" in refused(post(2, cursor=cursor), 422)
