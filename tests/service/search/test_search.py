import json
from dataclasses import replace

import pytest

from crosslens_index.catalogue import representations
from crosslens_index.catalogue.records import ImageItem, View
from tests.support.api import (
    counts,
    form,
    ids,
    metric,
    ok,
    refused,
    search,
    search_image,
    serving,
    upload,
)
from tests.support.photos import PHOTOS, photo, picture, saved
from tests.support.resavings import RESAVINGS, turned


def add_copies(http, count, metadata=lambda n: {}):
    """Add items that share the photos' bytes, and so tie with them."""
    with http.context.reloader.current().write() as writer:
        originals = writer.find(ImageItem)
        stored = stored_views(writer, originals)
        for n in range(count):
            copy = replace(originals[n % len(originals)], pk=0, id=f"c{n}", metadata=metadata(n))
            writer.put(copy, {View(copy.sha256): stored[copy.sha256]})


def stored_views(reader, images):
    fingerprint = reader.state.fingerprint("images")
    return representations.read(reader, fingerprint, [image.sha256 for image in images])


def test_an_item_with_several_views_is_one_hit_at_its_best_view(http):
    with http.context.reloader.current().write() as writer:
        photos = [writer.get(ImageItem, id=name) for name in ("cat", "rocket")]
        both = {View(sha256): view for sha256, view in stored_views(writer, photos).items()}
        writer.put(ImageItem(id="both", sha256="both", name="both"), both)
    for name in ("cat", "rocket"):
        hits = search(http, f"a {name}", k=100, keywords=False)
        assert (ids(hits[:2]), len(hits)) == (["both", name], 7)
        assert hits[0]["score"] == hits[1]["score"]


def test_all_four_directions(shared_http):
    for name, query in {"cat": "a kitten", "coffee": "eine Tasse Kaffee", "rocket": "火箭"}.items():
        assert search(shared_http, query)[0]["id"] == name
        assert search(shared_http, query, target="texts")[0]["image_id"] == name
        smaller = saved(picture(name).reduce(2))
        assert search_image(shared_http, smaller)[0]["id"] == name
        assert search_image(shared_http, smaller, target="texts")[0]["text"] in PHOTOS[name][1]
    assert counts(shared_http) == {"images": 6, "texts": 12}


def test_reranking_changes_scores_only_as_deep_as_asked(shared_http):
    plain, reranked = (
        search(shared_http, "somebody has just poured a hot drink", rerank=on, candidates=3)
        for on in (False, True)
    )
    assert [hit["score"] for hit in plain] == sorted(
        (hit["prefilter_score"] for hit in plain), reverse=True
    )
    assert [hit["id"] for hit in reranked if not hit["reranked"]] == ids(plain[3:])
    best = reranked[0]
    assert best["score"] == pytest.approx(best["reranker_score"]) != best["prefilter_score"]


def test_match_gives_a_searchs_scores_in_the_order_asked(shared_http):
    texts = ["a rocket", "a cat", "a rocket"]
    matches = ok(shared_http.post("/v1/match", data={"image_id": "cat", "text": texts}))["results"]
    assert [result["text"] for result in matches] == texts
    hit = search(shared_http, "a cat")[0]
    for name, of_hit in ("score", "reranker_score"), ("prefilter_score", "prefilter_score"):
        assert matches[1][name] == pytest.approx(hit[of_hit], abs=1e-4)
        assert matches[1][name] > matches[0][name] == matches[2][name]


def test_explain_points_at_the_thing_and_counts_code_points(shared_http):
    query = "😀 A  Face and a helmet"
    (hit,) = search(shared_http, query, explain=True, filter={"id": "astronaut"})
    words = {word["text"]: word for word in hit["alignments"]}
    assert all(query[slice(*word["span"])] == text for text, word in words.items())
    face, helmet = (words[text]["regions"][0]["box"] for text in ("Face", "helmet"))
    assert (face[1] + face[3]) / 2 < 0.4 and (helmet[1] + helmet[3]) / 2 > 0.6


@pytest.mark.tiny
def test_stored_texts_and_repeated_queries_are_encoded_once(http):
    search_image(http, image_id="cat", target="texts", explain=True)
    for _ in range(2):
        search(http, "a striped animal")
    assert metric(http, "crosslens_encoded_total") == 1


@pytest.mark.parametrize("exact_limit", [1000, 20])
def test_pages_neither_repeat_nor_skip(library, exact_limit):
    with serving(library) as http:
        add_copies(http, 90)
    with serving(library, exact_limit=exact_limit) as http:
        whole = ids(search(http, "a cat", k=200, candidates=5))
        pages = [ids(search(http, "a cat", k=7, offset=n, candidates=5)) for n in range(0, 105, 7)]
    assert len(set(whole)) == 96
    assert [name for page in pages for name in page] == whole


@pytest.mark.tiny
def test_a_filter_that_matches_5_of_10000_returns_all_5(http):
    add_copies(http, 10_000, lambda n: {"rare": n % 2001 == 3})
    hits = search(http, "a cat", filter={"metadata.rare": True})
    assert sorted(ids(hits)) == sorted(f"c{n}" for n in range(3, 10_000, 2001))


def test_built_in_fields_filter_images_and_their_captions(shared_http):
    where = {"file.width": 451, "file.type": "image/jpeg"}
    assert ids(search(shared_http, "a rocket", filter=where)) == ["cat"]
    assert {
        hit["image_id"] for hit in search(shared_http, "a rocket", filter=where, target="texts")
    } == {"cat"}
    assert ids(
        ok(shared_http.get("/v1/images", params={"filter": json.dumps(where)}))["items"]
    ) == ["cat"]


def test_relevance_lets_a_search_come_back_empty(shared_http):
    assert search(shared_http, "a giraffe standing in a field", min_relevance=0.5) == []
    assert ids(search(shared_http, "a tabby cat with green eyes", min_relevance=0.5)) == ["cat"]


def test_sorting_and_grouping(http):
    add_copies(http, 60, lambda n: {"group": n % 6 + 10, "price": n})
    groups = [
        hit["metadata"]["group"]
        for hit in search(http, "a cat", group_by="metadata.group", candidates=4)
    ]
    assert sorted(groups) == [0, 1, *range(10, 16)]
    prices = [
        hit["metadata"]["price"]
        for hit in search(http, "a tabby cat with green eyes", sort="-metadata.price", k=3)
    ]
    assert prices == [55, 49, 43]


def test_a_box_finds_the_photo_of_that_part(shared_http):
    collage = picture("cat").resize((600, 300))
    collage.paste(picture("coffee").resize((300, 300)), (300, 0))
    collage.paste(picture("rocket").resize((300, 300)), (0, 0))
    for box, name in (("[0, 0, 0.5, 1]", "rocket"), ("[0.5, 0, 1, 1]", "coffee")):
        best = search_image(shared_http, saved(collage), box=box)[0]
        assert (best["id"], len(best["box"]), best["reranked"]) == (name, 4, True)


def test_each_resaving_finds_its_original_first(http):
    small = picture("motorcycle").reduce(2)
    ok(upload(http, saved(small.rotate(180)), id="upside-down"))
    ok(upload(http, saved(small.rotate(90, expand=True)), id="sideways"))
    for name, resave in RESAVINGS.items():
        assert search_image(http, resave(small), k=1)[0]["id"] == "motorcycle", name


@pytest.mark.tiny
def test_boxes_are_on_the_upright_picture(http):
    for orientation in (1, 6):
        ok(upload(http, turned(picture("coffee"), orientation, "PNG"), id=f"o{orientation}"))
    upright, tagged = (ok(http.get(f"/v1/images/o{n}/regions"))["regions"] for n in (1, 6))
    assert len(upright) == 36 and upright == tagged


@pytest.mark.parametrize(
    "query",
    [
        "👩‍👩‍👧",
        "قطة صغيرة",
        "\u202e",
        "<eos><pad>",
        "\0",
        "\ud800",
        "e" + "\u0301" * 5000,
        "\ufdfa" * 3000,
        " ",
    ],
    ids=lambda q: ascii(q)[:20],
)
def test_odd_text_never_gives_a_500(shared_http, query):
    body = json.dumps({"query": query, "explain": True})
    response = shared_http.post(
        "/v1/search/text", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code == (422 if query in ("\u202e", "\0", "\ud800", " ") else 200)


def test_a_long_query_is_cut_and_says_so(shared_http):
    for words, is_cut in ((10, False), (200, True)):
        assert (
            ok(shared_http.post("/v1/search/text", json={"query": "cat " * words}))["truncated"]
            is is_cut
        )


@pytest.mark.tiny
@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"query": ""}, 422, "empty"),
        ({"query": "a" * 10_001}, 413, "CROSSLENS_MAX_TEXT_LENGTH"),
        ({"offset": 9999, "k": 2}, 422, "CROSSLENS_MAX_RESULTS"),
        ({"candidates": 2001}, 422, "CROSSLENS_MAX_CANDIDATES"),
        ({"top_k": 3}, 422, "top_k"),
        ({"sort": "price"}, 422, "metadata.NAME"),
    ],
)
def test_a_bad_search_is_refused_before_the_model_runs(http, options, status, cause):
    assert cause in refused(
        http.post("/v1/search/text", json={"query": "a new query", **options}), status
    )
    assert metric(http, "crosslens_encoded_total") == 0


def test_a_bad_image_search_is_refused(shared_http):
    for fields, status, cause in (
        ({"k": 1}, 422, "either"),
        ({"image_id": "nobody"}, 404, "nobody"),
        ({"image_id": "cat", "box": "[0.5, 0, 0.5, 1]"}, 422, "x1 < x2"),
        ({"image_id": "cat", "filter": "{"}, 422, "not valid JSON"),
    ):
        assert cause in refused(shared_http.post("/v1/search/image", data=form(**fields)), status)


def test_a_match_takes_a_thousand_texts_and_no_more(shared_http):
    def match(count):
        return shared_http.post(
            "/v1/match", files={"file": photo("cat")}, data={"text": ["a cat"] * count}
        )

    assert len(ok(match(1000))["results"]) == 1000
    assert "CROSSLENS_MAX_MATCH_TEXTS" in refused(match(1001), 422)


@pytest.mark.parametrize("model", ["scan", "mmca"])
def test_the_papers_models_answer_every_search_route(tmp_path, model):
    with serving(tmp_path, model=model) as http:
        for name in ("astronaut", "motorcycle"):
            ok(upload(http, photo(name), id=name, caption=PHOTOS[name][1]))
        best = search(http, "a red motorcycle", explain=True)[0]
        assert (best["id"], best["reranked"], len(best["region_alignments"])) == (
            "motorcycle",
            True,
            36,
        )
        assert [word["text"] for word in best["alignments"]] == ["a", "red", "motorcycle"]
        assert [hit["id"] for hit in search(http, "a red motorcycle", min_relevance=0.5)] == [
            "motorcycle"
        ]
        assert not search(http, "a dog runs on the beach", min_relevance=0.5)
        assert search(http, "a red motorcycle", target="texts")[0]["image_id"] == "motorcycle"
        assert search_image(http, photo("astronaut"), target="texts")[0]["image_id"] == "astronaut"
        assert search_image(http, image_id="astronaut", box="0,0,0.8,0.8")[0]["id"] == "astronaut"
        scores = ok(
            http.post("/v1/match", data={"image_id": "motorcycle", "text": "a red motorcycle"})
        )
        assert scores["results"][0]["score"] == pytest.approx(best["reranker_score"], abs=1e-4)
