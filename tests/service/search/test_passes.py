"""Counts the text tower's passes for each request, and checks which vector each one gets."""

import numpy as np
import pytest

from tests.support.api import ids, ok, search, serving, upload
from tests.support.library import LISBON, exif
from tests.support.passes import count_passes
from tests.support.photos import picture, saved


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("passes")) as client:
        for name in "cat", "motorcycle":
            tags = exif(LISBON, DateTimeOriginal="2019:07:14 10:00:00")
            ok(upload(client, saved(picture(name), exif=tags), id=name))
        yield client


@pytest.fixture
def bundle(http):
    return http.context.reloader.current().bundle


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("cat", "cat"),
        ("A red motorcycle and no people.", "motorcycle"),
        ("fluffy cats in Portugal in July 2019", "cat"),
        ("Katze ohne Leine 2019 in Lissabon", "cat"),
    ],
)
def test_a_search_for_known_words_takes_no_pass(http, bundle, monkeypatch, query, found):
    passes = count_passes(bundle, monkeypatch)
    assert ids(search(http, query, explain=True))[0] == found
    assert passes == []


def test_terms_of_known_words_take_no_pass(http, bundle, monkeypatch):
    passes, terms = count_passes(bundle, monkeypatch), [{"image_id": "cat"}, {"text": "no dogs"}]
    assert ok(http.post("/v1/search", json={"terms": terms}))["results"]
    assert passes == []


def test_an_estimate_is_never_stored_or_embedded(http, bundle):
    text = "an owl and a teapot without a cat"
    search(http, text)
    ok(http.post("/v1/texts", json={"id": "owl", "text": text}))
    answer = ok(http.post("/v1/embed", data={"text": text, "text_id": "owl"}))
    (exact,) = bundle.text_encoder.sentence_vectors([text])
    for result in answer["results"]:
        np.testing.assert_allclose(result["vector"], exact, atol=1e-3)
