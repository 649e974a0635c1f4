"""Tests things, negation and relations on collages of real photos."""

import io

import pytest

from crosslens.media.images import decode
from tests.support.api import ids, ok, search, search_image, serving, upload
from tests.support.photos import collage, picture, saved


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("collages")) as client:
        for name in ("cat", "coffee", "motorcycle", "rocket", "cat-coffee", "coffee-cat"):
            ok(upload(client, collage(*name.split("-")), id=name, metadata={"n": name.count("-")}))
        ok(upload(client, collage("motorcycle", "rocket", across=False), id="motorcycle-rocket"))
        for text in ("A cat sleeps on a bed.", "A bed with no cat on it.", "A skier."):
            ok(client.post("/v1/texts", json={"text": text}))
        ok(
            client.post(
                "/v1/texts", json={"text": "A large white airplane on a wet runway at dusk."}
            )
        )
        yield client


@pytest.mark.parametrize(
    ("query", "relevant"),
    [
        ("a cat", {"cat", "cat-coffee", "coffee-cat"}),
        ("cats", {"cat", "cat-coffee", "coffee-cat"}),
        ("a cat and a cup", {"cat-coffee", "coffee-cat"}),
        ("a cat without a cup", {"cat"}),
        ("No cat is to be seen, just a cup", {"coffee"}),
        ("a motorcycle or a cat, but no cup", {"cat", "motorcycle", "motorcycle-rocket"}),
        ("a cat to the left of a cup", {"cat-coffee"}),
        ("a cat to the right of a cup", {"coffee-cat"}),
        ("a motorcycle above a rocket", {"motorcycle-rocket"}),
        ("a motorcycle below a rocket", set()),
        ("no cats or cups", {"motorcycle", "rocket", "motorcycle-rocket"}),
        ("a giraffe", set()),
    ],
)
def test_the_relevant_photos_come_first_and_alone_pass_the_cut_off(http, query, relevant):
    assert set(ids(search(http, query, keywords=False)[: len(relevant)])) == relevant
    assert set(ids(search(http, query, keywords=False, min_relevance=0.5))) == relevant


def test_the_logic_reaches_past_the_candidates_and_pages_agree(http):
    query = "a cat without a cup"
    assert ids(search(http, query, candidates=2, min_relevance=0.5)) == ["cat"]
    whole = search(http, query, candidates=1)
    pages = [search(http, query, candidates=1, k=2, offset=n) for n in range(0, 8, 2)]
    assert [hit for page in pages for hit in page] == whole and len(set(ids(whole))) == 7
    plain = {hit["id"]: hit["score"] for hit in search(http, "a cat", rerank=False)}
    assert {hit["id"]: hit["prefilter_score"] for hit in whole} == pytest.approx(plain, abs=2e-3)


@pytest.mark.parametrize(
    ("query", "description"),
    [("a cat", None), ("a cat asleep beside a cup", None), ("a cat without a cup", "a cat")],
)
def test_the_prefilter_score_is_the_towers_own_cosine(http, default_bundle, query, description):
    tower = default_bundle.text_encoder.tower
    (image,) = default_bundle.encode_images([decode(io.BytesIO(collage("cat"))).image])
    for rerank, text in (False, query), (True, description or query):
        cosine = float(tower.encode([text])[0].numpy() @ image.vector)
        (hit,) = search(http, query, rerank=rerank, filter={"id": "cat"})
        assert hit["prefilter_score"] == pytest.approx(cosine, abs=2e-3)


def test_a_match_past_the_first_round_keeps_its_relevance(http):
    deep, shallow = (search(http, "a cup", candidates=n, min_relevance=0.5) for n in (100, 1))
    assert set(ids(shallow)) == set(ids(deep)) == {"coffee", "cat-coffee", "coffee-cat"}
    assert all(hit["reranked"] for hit in shallow)


def test_the_answer_says_what_was_understood_and_where_each_thing_is(http):
    query = "a Cat left of a cup, with no dogs"
    body = {"query": query, "explain": True, "filter": {"id": "cat-coffee"}}
    answer = ok(http.post("/v1/search/text", json=body))
    parts = answer["interpretation"]
    assert [(part["text"], part["role"]) for part in parts] == [
        *(("Cat", "wanted"), ("cup", "wanted"), ("dogs", "unwanted"), ("left of", "left"))
    ]
    assert all(query[slice(*part["span"])] == part["text"] for part in parts)
    assert (parts[3]["subject"], parts[3]["other"]) == (0, 1)
    cat, cup, dogs = answer["results"][0]["things"]
    assert cat["box"][2] < 0.6 and cup["box"][0] > 0.4
    assert dogs["chance"] < 0.5 < min(cat["chance"], cup["chance"])


@pytest.mark.parametrize("option", ["interpret", "rerank"])
def test_a_text_can_be_searched_whole(http, option):
    body = {"query": "a cat without a cup", "explain": True, option: False}
    answer = ok(http.post("/v1/search/text", json=body))
    assert answer["interpretation"] == [] and not answer["results"][0]["things"]
    assert {"cat-coffee", "coffee-cat"} <= set(ids(answer["results"][:3]))


def test_a_match_and_an_image_search_parse_texts_alike(http):
    texts = ["a cat without a cup", "a cat and a cup", "a cat to the right of a cup"]
    form = {"image_id": "cat-coffee", "text": texts}
    matches = ok(http.post("/v1/match", data=form))["results"]
    assert [match["relevance"] > 0.5 for match in matches] == [False, True, False]
    for text, match in zip(texts, matches, strict=True):
        (hit,) = search(http, text, filter={"id": "cat-coffee"}, keywords=False)
        assert (match["score"], match["relevance"]) == pytest.approx(
            (hit["reranker_score"], hit["relevance"]), abs=1e-3
        )
    assert matches[0]["interpretation"][1]["role"] == "unwanted"
    whole = ok(http.post("/v1/match", data=form | {"interpret": False}))["results"][0]
    assert whole["interpretation"] == [] and whole["score"] > matches[0]["score"]

    hits = {hit["text"]: hit for hit in search_image(http, image_id="cat", target="texts")}
    denying, naming = (
        hits[text] for text in ("A bed with no cat on it.", "A cat sleeps on a bed.")
    )
    assert denying["score"] < naming["score"] and denying["relevance"] < 0.05


def test_captions_are_found_by_their_things(http):
    (hit,) = search(http, "an airplane", target="texts", min_relevance=0.5)
    assert "airplane" in hit["text"]
    assert search(http, "a cat", target="texts")[0]["text"] == "A cat sleeps on a bed."
    assert (
        search(http, "a bed without cats", target="texts")[0]["text"] == "A bed with no cat on it."
    )


@pytest.mark.parametrize("exact_limit", [1000, 2])
def test_a_small_thing_is_found_though_its_photo_is_not_among_the_nearest(library, exact_limit):
    scene = picture("motorcycle").resize((600, 400))
    scene.paste(picture("coffee").resize((150, 120)), (20, 20))
    with serving(library, exact_limit=exact_limit) as client:
        ok(upload(client, saved(scene), id="scene"))
        for name in ("coffee", "motorcycle"):
            assert client.delete(f"/v1/images/{name}").is_success
    with serving(library, exact_limit=exact_limit) as client:
        assert ids(search(client, "a cup", k=1, rerank=False)) != ["scene"]
        assert ids(search(client, "a cup", k=1, candidates=1)) == ["scene"]
        client.delete("/v1/images/scene")
        assert "scene" not in ids(search(client, "a cup", candidates=1))


@pytest.mark.tiny
def test_a_large_collections_parallel_reads_change_no_hit(library, monkeypatch):
    def hits():
        with serving(library) as client:
            return [search(client, "a cat", target=kind) for kind in ("images", "texts")]

    alone = hits()
    monkeypatch.setattr("crosslens.search.corpus._LIKELY_CACHED_ITEMS", 0)
    assert all(alone) and hits() == alone
