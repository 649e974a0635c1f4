"""Every pair of a kind of term and an option, on each route: it has its effect, or is refused."""

import base64
import json
from functools import cache
from typing import NamedTuple

import pytest

from crosslens.api.search_requests import ImageSearch, Search, Term, TextSearch
from crosslens.search.corpus import StoredCorpus
from tests.support.api import cli, ids, ok, refused, serving, upload
from tests.support.library import video
from tests.support.photos import photo, picture

TEXT, STORED = {"text": "a cat"}, {"image_id": "cat"}
UPLOAD = {"image": base64.b64encode(photo("cat")).decode()}
CLIP = {"file.name": "clip.mp4"}
BOX = [0.1, 0.1, 0.9, 0.9]
KINDS = {
    "no term": [],
    "a text": [TEXT],
    "a stored image": [STORED],
    "an upload": [UPLOAD],
    "a box": [STORED | {"box": BOX}],
    "a moment": [{"image_id": "of the clip", "at": 1}],
    "a vector": [{"vector": "of the cat"}],
    "an avoided text": [{"text": "a cup", "weight": -1}],
    "two texts": [TEXT, {"text": "a cup", "weight": 0.5}],
    "an upload and a text": [UPLOAD, TEXT],
    "a box and a text": [UPLOAD | {"box": BOX}, TEXT],
}
WITHOUT_TEXT = {"no term", "a stored image", "an upload", "a box", "a moment", "a vector"}
WITHOUT_IMAGE = {"no term", "a text", "a vector", "an avoided text", "two texts"}
# Each of these options is refused for these kinds, and the error has these words.
REFUSALS = {
    "explain": (WITHOUT_TEXT, "it needs a text"),
    "exclude_examples": (WITHOUT_IMAGE, "this search has none"),
    "box": (WITHOUT_IMAGE | {"a box", "a box and a text"}, "a part of the one image"),
    "min_relevance": ({"no term"}, "Browsing has no relevance"),
    "candidates": ({"no term"}, "Browsing ranks nothing"),
}
TERM_FIELDS = {"terms", "query", "image_id", "file"}
OPTIONS = sorted(
    {*Search.model_fields, *TextSearch.model_fields, *ImageSearch.model_fields} - TERM_FIELDS
)


@pytest.fixture(scope="module")
def server(copy_library, tmp_path_factory):
    """Serve the six photos, a copy of the coins, and a video."""
    library, folder = (
        copy_library(tmp_path_factory.mktemp("pairs") / "d"),
        tmp_path_factory.mktemp("v"),
    )
    (folder / "clip.mp4").write_bytes(video([picture("rocket"), picture("motorcycle")]))
    cli("index", folder, "--data-dir", library)
    with serving(library) as http:
        ok(upload(http, photo("coins"), id="copy", metadata={"price": 6, "group": 0}))
        patch = {"filter": CLIP, "metadata": {"price": 7, "group": 1}, "videos": True}
        ok(http.post("/v1/images/patch", json=patch))
        yield http


def on_each_route(http, terms, options):
    """Send the search to each route that takes its terms, in that route's own way."""
    body = {"videos": True, **options}
    yield http.post("/v1/search", json=body | {"terms": terms})
    if TEXT in terms:
        others = [term for term in terms if term != TEXT]
        yield http.post("/v1/search/text", json=body | {"query": TEXT["text"], "terms": others})
    if terms and terms[0].keys() & {"image", "image_id"}:
        form = body | {"terms": terms[terms[0] in (STORED, UPLOAD) :]}
        form |= STORED if terms[0] == STORED else {}
        parts = {
            name: (None, value if isinstance(value, str) else json.dumps(value))
            for name, value in form.items()
        }
        parts |= {"file": ("cat.jpg", photo("cat"))} if terms[0] == UPLOAD else {}
        yield http.post("/v1/search/image", files=parts)


class Case(NamedTuple):
    """A kind of term, with its answer when no option is given."""

    http: object
    kind: str
    terms: list
    usual: dict

    @property
    def hits(self):
        return self.usual["results"]

    def first_page(self):
        return ok(self.http.post("/v1/search", json={"terms": self.terms, "k": 2}))


@pytest.fixture(scope="module")
def case_of(server):
    vector = ok(server.post("/v1/embed", data=STORED))["results"][0]["vector"]
    (clip,) = ids(ok(server.post("/v1/search", json={"filter": CLIP}))["results"])

    @cache
    def case(kind):
        terms = [{"vector": vector} if "vector" in term else term for term in KINDS[kind]]
        terms = [term | {"image_id": clip} if "at" in term else term for term in terms]
        return Case(server, kind, terms, ok(server.post("/v1/search", json={"terms": terms})))

    return case


def matched_fields(hits):
    return {match["field"] for hit in hits for match in hit["matches"]}


def effects(case, depths):
    """Give each option's request, and a function that checks its effect on the answer."""
    hits, has_text = case.hits, case.kind not in WITHOUT_TEXT
    relevances = {hit["id"]: hit["relevance"] for hit in hits}
    cut_off = max(filter(None, relevances.values()), default=0.5)
    likely = [hit for hit in hits if (hit["relevance"] or 0) >= 0.5]
    peers = max(likely, hits[len(likely) :], key=len)
    # An option that switches something off works if the answer then has none of it.
    has_matches = TEXT in case.terms
    example = case.terms[0]["image_id"] if case.kind == "a moment" else "cat"
    assert len(hits) == 8 and ("captions" in matched_fields(hits) or not has_matches)

    def gives(expected):
        return lambda answer: answer["results"] == expected != hits

    def lists(check):
        return lambda answer: answer["results"] and check(answer["results"])

    def without(*names):
        return lists(lambda found: set(ids(found)) == set(ids(hits)) - set(names))

    return {
        "target": ({"target": "texts"}, lists(lambda found: all(hit["text"] for hit in found))),
        "k": ({"k": 2}, gives(hits[:2])),
        "offset": ({"offset": 2}, gives(hits[2:])),
        "cursor": (lambda: {"cursor": case.first_page()["next_cursor"]}, gives(hits[2:])),
        "candidates": ({"candidates": 3}, lambda _: depths[0] == 3),
        "rerank": (
            {"rerank": False},
            lists(
                lambda found: (
                    not any(hit["reranked"] for hit in found)
                    and (hits[0]["reranked"] or not has_text)
                )
            ),
        ),
        "interpret": (
            {"interpret": False},
            lambda answer: (
                not answer["interpretation"] and bool(case.usual["interpretation"]) == has_text
            ),
        ),
        "keywords": ({"keywords": False}, lists(lambda found: not matched_fields(found))),
        "keyword_fields": (
            {"keyword_fields": ["name"]},
            lists(lambda found: matched_fields(found) == ({"name"} if has_matches else set())),
        ),
        "videos": ({"videos": False}, without(next(hit["id"] for hit in hits if hit["duration"]))),
        "collapse_duplicates": (
            {"collapse_duplicates": True},
            without(max("coins", "copy", key=ids(hits).index)),
        ),
        "exclude_examples": ({"exclude_examples": True}, without(example)),
        "filter": ({"filter": {"metadata.price": {"$gt": 1}}}, without("astronaut", "cat")),
        "explain": ({"explain": True}, lists(lambda found: all(hit["things"] for hit in found))),
        "box": ({"box": BOX}, lists(lambda found: found[0]["box"] and not hits[0]["box"])),
        "min_relevance": (
            {"min_relevance": cut_off},
            gives([hit for hit in hits if hit["relevance"] == cut_off]),
        ),
        "sort": (
            {"sort": ["metadata.group", "-metadata.price"], "min_relevance": 0},
            gives(sorted(hits, key=lambda h: (h["metadata"]["group"], -h["metadata"]["price"]))),
        ),
        "boost": (
            {"boost": [{"filter": {"id": peers[-1]["id"]}, "weight": 20}]},
            gives(
                [
                    *hits[: hits.index(peers[0])],
                    peers[-1],
                    *peers[:-1],
                    *hits[hits.index(peers[-1]) + 1 :],
                ]
            ),
        ),
        "group_by": (
            {"group_by": "metadata.group"},
            gives(
                [
                    hits[0],
                    next(h for h in hits if h["metadata"]["group"] != hits[0]["metadata"]["group"]),
                ]
            ),
        ),
        "fields": (
            {"fields": ["metadata.price"]},
            lists(
                lambda found: all(
                    [*hit["metadata"], hit["name"]] == ["price", None] for hit in found
                )
            ),
        ),
        "facets": (
            {"facets": ["metadata.group"]},
            lambda answer: (
                [bucket["count"] for bucket in answer["facets"]["metadata.group"]] == [4, 4]
            ),
        ),
        "allow_unused_fields": (
            {"allow_unused_fields": True, "group_by": "metadata.later"},
            lambda answer: answer["results"] == hits and "metadata.later" in answer["notes"][0],
        ),
    }


def test_a_videos_thumbnail_shows_the_moment_that_was_found(server):
    for thing in ("a rocket", "a motorcycle"):
        body = {"query": thing, "filter": CLIP}
        (hit,) = ok(server.post("/v1/search", json=body))["results"]
        files = {"file": server.get(hit["thumbnail"]).content}
        (match,) = ok(server.post("/v1/match", files=files, data={"text": thing}))["results"]
        assert match["relevance"] > 0.5


def test_browsing_sorts_by_a_field_of_fractions(server):
    hits = ok(server.post("/v1/search", json={"sort": "file.duration"}))["results"]
    assert [hit["duration"] for hit in hits[:2]] == [6, None]


def test_every_kind_of_term_is_tried():
    tried = {name for terms in KINDS.values() for term in terms for name in term}
    assert tried == Term.model_fields.keys()


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_an_option_has_its_effect_or_is_refused(case_of, monkeypatch, kind, option):
    case, depths, nearest = case_of(kind), [], StoredCorpus.nearest
    request, has_effect = effects(case, depths)[option]
    request = request() if callable(request) else request
    monkeypatch.setattr(StoredCorpus, "nearest", lambda *a: (depths.append(a[-1]), nearest(*a))[1])
    refused_kinds, cause = REFUSALS.get(option, ((), ""))
    for response in on_each_route(case.http, case.terms, request):
        if kind in refused_kinds:
            assert cause in refused(response, 422)
        else:
            assert has_effect(ok(response)), response.url
        depths.clear()
