"""A misspelt field is refused, or gets a note, and never looks like a request that worked."""

import json

import pytest

from tests.support.api import ids, ok, refused, serving, upload
from tests.support.photos import blotches
from tests.support.searches import ask

pytestmark = pytest.mark.tiny

MISSPELT = [
    {"sort": ["metadata.price", "-metadata.prise"]},
    {"group_by": "metadata.prise"},
    {"boost": [{"field": "metadata.prise"}]},
    {"facets": ["metadata.prise"]},
]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shop(request, tmp_path_factory):
    is_shared = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_shared else None
    with serving(tmp_path_factory.mktemp("shop"), database_url=url) as http:
        for n in range(4):
            metadata = {"price": n, "sku": str(n), "tags": ["a"], "size": {"cm": n}, "sale": n > 1}
            ok(upload(http, blotches(n // 3), id=f"i{n}", metadata=metadata, caption="A mug"))
        yield http


@pytest.mark.parametrize("options", MISSPELT)
def test_a_misspelt_field_is_refused_unless_nothing_could_have_it(shop, options):
    for query in (None, "a mug"):
        cause = refused(shop.post("/v1/search", json={"query": query, **options}), 422)
        assert "'metadata.prise', which no image has. Did you mean 'metadata.price'?" in cause
    allowed = ask(shop, **options, allow_unused_fields=True)
    assert len(allowed["results"]) == 4 and cause.startswith(allowed["notes"][0])
    assert ask(shop, **options, filter={"id": "none"})["notes"] == allowed["notes"]


def test_an_empty_collection_takes_any_metadata(empty):
    for options in MISSPELT:
        assert ask(empty, query="a mug", **options)["results"] == []


def test_a_field_of_crosslens_that_is_still_empty_gets_a_note(shop):
    answer = ask(shop, sort="place.city", facets=["file.duration"])
    assert (len(answer["results"]), len(answer["notes"])) == (4, 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sort": "metadata.tags"}, "can't order the lists"),
        ({"sort": "metadata.size"}, "can't order the lists"),
        ({"facets": ["metadata.size"]}, "has only objects"),
        ({"facets": [{"field": "metadata.sku", "ranges": [1]}]}, "needs numbers, and"),
        ({"facets": [{"field": "metadata.price", "by": "year"}]}, "has numbers"),
        ({"facets": [{"field": "metadata.price", "ranges": [1], "limit": 1}]}, "only for values"),
        ({"sort": "metadata.price", "target": "texts"}, "mean 'image.metadata.price'"),
        ({"terms": [{"text": "a", "box": [0, 0, 1, 1]}]}, "a part of an image"),
        ({"terms": [{"image_id": "i0"}, {"image_id": "i1"}], "box": "0,0,1,1"}, "its own `box`"),
        ({"collapse_duplicates": True, "target": "texts"}, "is for images"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(shop, options, cause):
    assert cause in refused(shop.post("/v1/search", json=options), 422)


@pytest.mark.parametrize(
    ("where", "note"),
    [
        ({"metadata.Price": {"$ne": 1}}, "Did you mean 'metadata.price'?"),
        ({"$or": [{"id": "i0"}, {"$not": {"metadata.colour": "red"}}]}, "which no image has."),
        ({"metadata.price": {"$lt": "2"}}, "with a string, and the field has numbers"),
        ({"metadata.sku": {"$in": ["1", 2]}}, "with a number, and the field has strings"),
        ({"metadata.sale": "true"}, "with a string, and the field has booleans"),
        ({"date": {"$gte": 2024}}, "with a number"),
        ({"metadata.price": 9, "metadata.tags": "b", "metadata.size": {"$exists": True}}, None),
        ({"sha256": "0", "metadata.sale": False, "metadata.sku": {"$ne": None}}, None),
    ],
)
def test_an_odd_filter_gets_a_note(shop, where, note):
    answers = [
        ask(shop, filter=where),
        ask(shop, boost=[{"filter": where}]),
        ok(shop.post("/v1/images/delete", json={"filter": where, "dry_run": True})),
        ok(shop.get("/v1/duplicates", params={"filter": json.dumps(where)})),
        ok(shop.get("/v1/images", params={"filter": json.dumps(where)})),
    ]
    for answer in answers:
        assert [note in given for given in answer.get("notes", [])] == [True] * bool(note)


def test_duplicates_among_the_images_that_pass_a_filter(shop):
    def groups(**where):
        page = ok(shop.get("/v1/duplicates", params={"filter": json.dumps(where)}))
        return [sorted(ids(group["images"])) for group in page["items"]]

    assert groups() == [["i0", "i1", "i2"]]
    assert groups(id={"$ne": "i1"}) == [["i0", "i2"]]
    assert groups(id={"$gte": "i2"}) == []
    assert "Unknown field" in refused(shop.get('/v1/duplicates?filter={"price":1}'), 422)
