"""What a hit carries: the fields that were asked for, and the address of its thumbnail."""

import base64
import io
import json

import pytest
from PIL import Image

from tests.support.api import ids, ok, refused, search_image, serving, upload, within
from tests.support.photos import blotches, photo
from tests.support.searches import ask

pytestmark = pytest.mark.tiny

METADATA = {
    "title": "Zebra mug",
    "titles": "zebra hush",
    "supplier": {"note": "The zebra costs a hush", "city": "Porto"},
    "sizes": [{"name": "L", "cost": "zebra hush"}, "hush"],
}


def test_nothing_but_the_chosen_fields_gets_into_the_answer(empty):
    ok(upload(empty, blotches(0), "zebra hush.png", id="mug", metadata=METADATA))
    caption = {"text": "A zebra on a mug", "image_id": "mug", "metadata": {"by": "zebra hush"}}
    ok(empty.post("/v1/texts", json=caption))
    body = {"query": "zebra", "explain": True, "filter": {"metadata.suplier": {"$ne": 1}}}
    everything = json.dumps(ask(empty, **body))
    assert everything.count("hush") > 8 and "Did you mean 'metadata.supplier'" in everything

    fields = ["metadata.title", "metadata.supplier.city", "metadata.sizes.name", "captions"]
    answer = ask(empty, **body, fields=[*fields, "file.width", "height", "score"])
    (hit,) = answer["results"]
    assert "hush" not in json.dumps(answer) and "'metadata.supplier'" not in answer["notes"][0]
    public = {"title": "Zebra mug", "supplier": {"city": "Porto"}, "sizes": [{"name": "L"}]}
    assert (hit["metadata"], hit["captions"]) == (public, ["A zebra on a mug"])
    assert (hit["file"], hit["height"], hit["width"]) == ({"width": 32}, 32, None)
    assert {match["field"] for match in hit["matches"]} == {"metadata.title", "captions"}

    (text,) = ask(empty, query="zebra", target="texts", fields=[])["results"]
    assert "zebra" not in json.dumps(text) and text["thumbnail"] == "/v1/images/mug/thumbnail"
    assert "metadata.NAME" in refused(empty.post("/v1/search", json={"fields": ["title"]}), 422)


def test_a_thumbnail_needs_no_key_and_follows_the_base_path(library):
    with serving(library, base_path="/photos", api_keys=["secret"]) as http:
        key = {"Authorization": "Bearer secret"}
        ok(http.post("/photos/v1/texts", json={"text": "Of no image"}, headers=key))
        body = {"target": "texts", "k": 20}
        hits = ok(http.post("/photos/v1/search", json=body, headers=key))["results"]
        address = hits[2]["thumbnail"]
        assert address.startswith("/photos/v1/images/cat/thumbnail?") and "secret" not in address
        assert Image.open(io.BytesIO(http.get(address).content)).size == (448, 298)
        refused(http.get(address.partition("?")[0]), 401)
        assert hits[-1]["thumbnail"] is None


def test_a_thumbnail_and_a_cursor_keep_to_their_collection(http):
    ok(http.put("/v1/collections/shop"))
    for seed, name in enumerate(("cat", "mug")):
        ok(upload(shop := within(http, "shop"), blotches(seed), id=name))
    answer = ask(shop, k=1)
    assert Image.open(io.BytesIO(http.get(answer["results"][0]["thumbnail"]).content)).width == 32
    elsewhere = http.post("/v1/search", json={"cursor": answer["next_cursor"]})
    assert "another collection" in refused(elsewhere, 422)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_upload_bytes": 1000}, "CROSSLENS_MAX_UPLOAD_BYTES"),
        ({"max_pixels": 1000}, "CROSSLENS_MAX_PIXELS"),
        ({"max_decoded_bytes": 1000}, "CROSSLENS_MAX_DECODED_BYTES"),
    ],
)
def test_an_image_in_base64_has_the_limits_of_an_upload(library, settings, cause):
    terms = [{"image": base64.b64encode(photo("cat") + b"\0").decode()}, {"text": "a cat"}]
    with serving(library, **settings) as http:
        assert cause in refused(http.post("/v1/search", json={"terms": terms}), 413)


def test_an_image_in_base64_is_searched_as_its_file_is(shared_http):
    expected = search_image(shared_http, photo("cat"))
    wrapped = base64.encodebytes(photo("cat")).decode()
    for image in (wrapped, f"data:image/jpeg;base64,{wrapped}"):
        assert ask(shared_http, terms=[{"image": image}])["results"] == expected
    assert ids(expected)[0] == "cat"
    for image, cause in {"photos/cat.jpg": "base64", "é": "base64", "AAAA": "image"}.items():
        answer = shared_http.post("/v1/search", json={"terms": [{"image": image}]})
        assert cause in refused(answer, 422)
