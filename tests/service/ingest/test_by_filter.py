import pytest

from tests.support.api import counts, listed, ok, refused, search, serving

pytestmark = pytest.mark.tiny

ODD = {"metadata.group": 1}


def test_a_patch(http):
    before, body = listed(http), {"filter": ODD, "metadata": {"price": 3, "group": None}}
    tried = ok(http.post("/v1/images/patch", json=body | {"dry_run": True}))
    assert (tried["ids"], listed(http)) == (["cat", "rocket", "coins"], before)
    assert ok(http.post("/v1/images/patch", json=body)) == tried | {"dry_run": False}
    after, version = listed(http), http.get("/v1/images/cat").headers["etag"]
    assert (after["cat"]["metadata"], after["coffee"]) == ({"price": 3}, before["coffee"])

    body = {"filter": {"image.metadata.price": 3}, "metadata": {"seen": True}}
    outcomes = [ok(http.post("/v1/texts/patch", json=body)) for _ in range(2)]
    assert [(outcome["matched"], outcome["changed"]) for outcome in outcomes] == [(6, 6), (6, 0)]
    assert ok(http.get("/v1/images/cat"))["etag"] != version


def test_a_patch_that_one_item_cant_take_changes_none(library):
    with serving(library, max_metadata_bytes=100) as http:
        ok(http.patch("/v1/images/coins", json={"metadata": {"a": "x" * 60}}))
        before, body = listed(http), {"filter": ODD, "metadata": {"b": "x" * 60}}
        assert "'coins'" in refused(http.post("/v1/images/patch", json=body), 413)
        assert listed(http) == before


def test_a_filter_that_is_empty_in_effect_is_refused(http):
    for nothing in (
        {},
        {"$and": [{}]},
        {"$or": [{}, ODD]},
        {"$and": [{"$or": [ODD, {"$and": [{}]}]}, {}]},
        {"$not": {"$not": {}}},
        {"$not": {"$and": [ODD, {"$not": {}}]}},
        {"id": {"$nin": []}},
        {"id": {"$not": {"$in": []}}},
        {"$not": {"id": {"$in": []}, **ODD}},
        {"$or": [ODD, {"file.name": {"$prefix": ""}}]},
        {"file.name": {"$contains": ""}},
    ):
        for route, more in (("images/delete", {}), ("texts/patch", {"metadata": {"a": 1}})):
            response = http.post(f"/v1/{route}", json={"filter": nothing, **more})
            assert "empty" in refused(response, 422)
    for query, count in (
        ({"$and": [{}, ODD]}, 3),
        ({"$or": [{"$not": {}}, ODD]}, 3),
        ({"id": {"$nin": []}, **ODD}, 3),
        ({"id": {"$in": []}}, 0),
        ({"id": {"$exists": True}}, 6),
    ):
        body = {"filter": query, "dry_run": True}
        assert ok(http.post("/v1/images/delete", json=body))["matched"] == count


def test_a_deletion(http):
    refused(http.post("/v1/images/delete?dry_run=true", json={"filter": ODD}), 422)
    assert ok(http.post("/v1/images/delete", json={"filter": ODD, "dry_run": True}))["changed"] == 3
    assert counts(http) == {"images": 6, "texts": 12}
    ok(http.post("/v1/images/delete", json={"filter": ODD}))
    ok(http.post("/v1/texts/delete", json={"filter": {"text": {"$contains": "ESPRESSO"}}}))
    assert (list(listed(http)), counts(http)["texts"]) == (["astronaut", "coffee", "motorcycle"], 5)


@pytest.mark.tiny(False)
def test_a_text_is_patched(http):
    old = ok(
        http.post("/v1/texts", json={"id": "t", "text": "A dog.", "metadata": {"a": 1, "b": 2}})
    )
    change, version = (
        {"text": "A sailing boat.", "metadata": {"a": None}},
        {"If-Match": old["etag"]},
    )
    assert ok(http.patch("/v1/texts/t", json=change, headers=version))["metadata"] == {"b": 2}
    refused(http.patch("/v1/texts/t", json=change, headers=version), 412)
    assert search(http, "a yacht at sea", target="texts")[0]["id"] == "t"
    assert ok(http.patch("/v1/texts/t", json={"metadata": None}))["metadata"] == {}
