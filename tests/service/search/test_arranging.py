"""Tests grouping, sorting and the cut-off against the whole ranking."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

from crosslens.collection.encodings import as_representation, read_image_encoding
from crosslens_index.catalogue import Reader, views
from crosslens_index.catalogue.records import ImageItem, View
from tests.support.api import batch, ids, ok, search, search_image, serving

COUNT = 1200  # With or without the filter, this is more than a grouped search may read.
ODD = [None, True, 1, 2.5, 10**30, "1", "x" * 300, "x" * 300 + "y", [1, 2], {"a": 1}, []]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def large(request, shared_http, tmp_path_factory):
    """Serve the cat under many ids, each with a slightly different vector."""
    with shared_http.context.reloader.current().read() as reader:
        cat = read_image_encoding(reader, reader.require(ImageItem, "cat"))
    is_shared = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_shared else None
    with serving(tmp_path_factory.mktemp("large"), database_url=url) as http:
        rng = np.random.default_rng(0)
        with http.context.reloader.current().write() as writer:
            for n in range(COUNT):
                vector = (cat.vector + rng.normal(0, 0.01, cat.vector.shape)).astype(np.float16)
                sha256 = hashlib.sha256(b"%d" % n).hexdigest()
                metadata = {"few": n % 3, "rare": max(n, COUNT - 3)}
                metadata |= (
                    {"odd": {"in": ODD[n % len(ODD)]}} if n < 40 else {"odd": {"in": "rest"}}
                )
                item = ImageItem(id=f"i{n}", sha256=sha256, name="", metadata=metadata)
                writer.put(item, {View(sha256): as_representation(replace(cat, vector=vector))})
        yield http


@pytest.mark.parametrize("field", ["few", "rare", "odd.in"])
@pytest.mark.parametrize("where", [None, {"metadata.few": {"$gte": 1}}])
def test_groups_are_those_of_the_whole_ranking_without_reading_it(large, monkeypatch, field, where):
    query, expected, seen = "a tabby cat lying on a sofa at night", [], set()
    for hit in search(large, query, k=COUNT, filter=where):
        value = hit["metadata"]["odd"]["in"] if "." in field else hit["metadata"][field]
        if value is None or json.dumps(value) not in seen:
            expected.append(hit["id"])
            seen.add(json.dumps(value))
    read, parsed, resolve, by_pk = [], [], views.resolve, Reader.by_pk
    monkeypatch.setattr(views, "resolve", lambda *a: (read.extend(a[-1]), resolve(*a))[1])
    monkeypatch.setattr(Reader, "by_pk", lambda *a: (parsed.extend(a[-1]), by_pk(*a))[1])
    assert ids(search(large, query, k=50, group_by=f"metadata.{field}", filter=where)) == expected
    assert len(read) < 600 and len(parsed) < 30


@pytest.mark.parametrize("where", [None, {"metadata.few": {"$gte": 1}}])
def test_browsing_passes_over_a_huge_group(large, monkeypatch, where):
    read, whole_views = [], views.whole_views
    monkeypatch.setattr(views, "whole_views", lambda *a: (read.extend(a[-1]), whole_views(*a))[1])
    body = {"group_by": "metadata.rare", "filter": where}
    hits = ok(large.post("/v1/search", json=body))["results"]
    assert ids(hits) == ["i1" if where else "i0", f"i{COUNT - 2}", f"i{COUNT - 1}"]
    assert len(read) < 600


def test_numbers_come_before_strings_and_the_rest_last(large):
    where = {"id": {"$in": [f"i{n}" for n in range(len(ODD))]}}
    hits = search(large, "a cat", k=20, filter=where, sort="-metadata.odd.in", min_relevance=0)
    values = [hit["metadata"]["odd"]["in"] for hit in hits]
    assert values[:4] == [10**30, 2.5, 1, 1]
    assert [len(value) > 1 for value in values[4:7]] == [True, True, False]
    assert all(value in (None, [1, 2], {"a": 1}, []) for value in values[7:])


@pytest.mark.parametrize("options", [{"rerank": False}, {"candidates": 2}])
def test_the_cut_off_drops_no_relevant_text(http, options):
    things = "cat kitten tabby eyes fur whiskers pet animal dog nose".split()
    forms = "{}", "a {}", "A close photo of the {} that lives in our old house."
    ok(batch(http, [{"text": form.format(thing)} for thing in things for form in forms]))
    options = {"image_id": "cat", "target": "texts", "k": 100, **options}
    every = search_image(http, **options)
    relevances = [hit["relevance"] for hit in every]
    for values in (relevances, [hit["score"] for hit in every]):
        assert values == sorted(values, reverse=True) and len(set(values)) > 10
    for cut_off in filter(None, relevances[:25]):
        expected = [hit for hit in every if hit["relevance"] >= cut_off]
        assert search_image(http, min_relevance=cut_off, **options) == expected
