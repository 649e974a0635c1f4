"""Tests changing an image's metadata and single captions in one write."""

import pytest

from tests.support.api import ok, refused, search

pytestmark = pytest.mark.tiny


def test_captions_are_added_reworded_and_deleted_together_or_not_at_all(http):
    def patch(*edits, query="", **fields):
        body = {"metadata": {"price": 99}, "caption_edits": edits, **fields}
        return http.patch(f"/v1/images/cat{query}", json=body)

    before = ok(http.get("/v1/images/cat"))
    first, second = (caption["id"] for caption in before["captions"])
    of_another = ok(http.get("/v1/images/coins"))["captions"][0]["id"]
    edits = {"id": first, "text": "Zorvath"}, {"id": second, "text": None}, {"text": "New."}
    assert "no caption with the id" in refused(patch(*edits, {"id": of_another, "text": "x"}), 409)
    assert "needs an `id`" in refused(patch(*edits, {"text": None}), 422)
    assert "not both" in refused(patch(*edits, captions=[]), 422)
    assert "text" in refused(patch({"id": first}), 422)
    assert ok(http.get("/v1/images/cat")) == before

    after = ok(patch(*edits, {"id": of_another, "text": None}, query="?bin=true"))
    assert [caption["text"] for caption in after["captions"]] == ["Zorvath", "New."]
    assert (after["captions"][0]["id"], after["metadata"]["price"]) == (first, 99)
    assert search(http, "Zorvath")[0]["matches"][0]["field"] == "captions"
    assert [item["id"] for item in ok(http.get("/v1/bin"))["items"]] == [second]
    assert ok(patch(*edits)) == after == ok(http.get("/v1/images/cat"))
    assert ok(patch({"id": first, "text": None}))["etag"] != after["etag"]
    assert ok(http.get("/v1/bin"))["total"] == 1
