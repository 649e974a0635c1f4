import shutil

import numpy as np
import pytest
from PIL import Image

from tests.support.api import ids, ok, refused, search, search_image, serving, upload
from tests.support.photos import PHOTOS, photo, picture, saved


def ask(http, *terms, **options):
    return ok(http.post("/v1/search", json={"terms": terms, **options}))


def vectors(http, files=None, **inputs):
    results = ok(http.post("/v1/embed", data=inputs, files=files))["results"]
    return np.array([result["vector"] for result in results])


def counted(http, facet, *terms, **options):
    answer = ask(http, *terms, facets=[facet], **options)
    (buckets,) = answer["facets"].values()
    return answer["total"], [(bucket["value"], bucket["count"]) for bucket in buckets]


@pytest.fixture(scope="module")
def dated_library(copy_library, tmp_path_factory):
    dates = "2012:04:30", "2012:04:01", "2012:05:01", "2019:04:10", "2019:12:31", "2020:01:01"
    folder = copy_library(tmp_path_factory.mktemp("dated") / "library")
    with serving(folder) as http:
        for name, day in zip(PHOTOS, dates, strict=True):
            (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"{day} 23:30:00"
            ok(upload(http, saved(picture(name), exif=exif), f"{name}.jpg", id=name))
    return folder


@pytest.fixture
def dated(dated_library, tmp_path):
    with serving(shutil.copytree(dated_library, tmp_path / "library")) as http:
        yield http


def test_one_term_is_searched_as_on_the_other_routes(shared_http):
    assert ask(shared_http, {"text": "a cup with no cat"})["results"] == search(
        shared_http, "a cup with no cat"
    )
    assert ask(shared_http, {"image_id": "cat"})["results"] == search_image(
        shared_http, image_id="cat"
    )
    by_vector = ask(shared_http, {"vector": (3 * vectors(shared_http, text="a cup")[0]).tolist()})[
        "results"
    ]
    plain = search(shared_http, "a cup", rerank=False)
    assert [hit["score"] for hit in by_vector] == pytest.approx(
        [hit["score"] for hit in plain], abs=1e-3
    )


def test_terms_that_are_not_reranked_are_standardised_and_then_summed(shared_http):
    stored = vectors(shared_http, image_id=list(PHOTOS))
    cosines = stored @ vectors(shared_http, text=["a cup", "a flag"], image_id="cat").T
    expected = (cosines - cosines.mean(0)) / cosines.std(0) @ [1, -2, 0.5]
    terms = {"text": "a cup"}, {"text": "a flag", "weight": -2}, {"image_id": "cat", "weight": 0.5}
    hits = ask(shared_http, *terms, rerank=False)["results"]
    assert ids(hits) == [list(PHOTOS)[row] for row in np.argsort(-expected)]
    assert [hit["score"] for hit in hits] == pytest.approx(sorted(expected)[::-1], abs=0.02)
    others = ids(ask(shared_http, *terms, rerank=False, exclude_examples=True)["results"])
    assert others == [name for name in ids(hits) if name != "cat"]
    assert "cat" not in ids(search_image(shared_http, photo("cat"), exclude_examples=True))
    np.testing.assert_equal(vectors(shared_http, {"file": photo("cat")})[0], stored[1])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"terms": [{"text": "a", "image_id": "cat"}]}, "exactly one"),
        ({"terms": [{"vector": [1, 2]}]}, "have 768"),
        ({"terms": [{"vector": [0] * 768}]}, "all zeros"),
        ({"terms": [{"text": "a", "weight": 0}]}, "weight 0"),
        ({"terms": [{"text": "a"}, {"text": "a", "weight": -1}]}, "cancel"),
        ({"terms": [{"text": "a"}, {"text": "a cat in 2019", "weight": -1}]}, "'in 2019'"),
        ({"terms": [{"image_id": "cat"}, {"text": "not black"}], "rerank": False}, "negation"),
        ({"terms": [{"image_id": "a b"}]}, "Use up to 200 letters"),
        ({"facets": ["price"]}, "metadata.NAME"),
        ({"facets": ["date", {"field": "date", "by": "month"}]}, "`name`"),
        ({"facets": [{"field": "file.size", "ranges": [2, 1]}]}, "over the one before"),
    ],
)
def test_a_refusal_names_its_cause(shared_http, body, cause):
    assert cause in refused(shared_http.post("/v1/search", json=body), 422)


def test_a_read_key_may_search_and_embed(library):
    with serving(library, read_keys=["r"], api_keys=["w"]) as http:
        http.headers["Authorization"] = "Bearer r"
        assert (len(ask(http)["results"]), vectors(http, text="a").shape) == (6, (1, 768))
        assert "multipart/form-data" in refused(http.post("/v1/embed", json={"text": ["a"]}), 422)
        refused(http.post("/v1/images/delete", json={"filter": {"id": "cat"}}), 403)


def test_browsing(dated):
    assert ids(ask(dated)["results"]) == list(PHOTOS)
    page = ask(dated, sort="-date", k=2, offset=1, filter={"date": {"$lte": "2019-12-31"}})
    assert [(hit["id"], hit["date"][:10]) for hit in page["results"]] == [
        ("rocket", "2019-04-10"),
        ("coffee", "2012-05-01"),
    ]
    assert page["min_relevance"] is None
    assert ids(ask(dated, sort="date", group_by="metadata.group")["results"]) == [
        "cat",
        "astronaut",
    ]
    texts = ask(
        dated, target="texts", sort="-image.metadata.price", group_by="image.metadata.group"
    )
    assert [(hit["image_id"], hit["date"][:4]) for hit in texts["results"]] == [
        ("coins", "2020"),
        ("motorcycle", "2019"),
    ]
    assert ask(dated, {"text": "a cat"}, sort="date")["min_relevance"] == 0.5


def test_facets(dated):
    assert counted(dated, "date") == (6, [("2012", 3), ("2019", 2), ("2020", 1)])
    months = counted(dated, {"field": "date", "by": "month"}, filter={"metadata.price": {"$lt": 3}})
    assert months == (3, [("2012-04", 2), ("2012-05", 1)])
    ranges = {"field": "metadata.price", "ranges": [1, 4.5]}
    assert counted(dated, ranges) == (6, [("..1", 1), ("1..4.5", 4), ("4.5..", 1)])
    assert counted(dated, ranges, group_by="metadata.group") == (
        2,
        [("..1", 1), ("1..4.5", 2), ("4.5..", 1)],
    )
    assert counted(dated, "image.metadata.group", target="texts") == (12, [(0, 6), (1, 6)])
    assert counted(dated, "metadata.group", {"text": "a cat"}, min_relevance=0.5) == (1, [(1, 1)])
    assert counted(dated, "metadata.none", filter={"id": "none"}, group_by="id") == (0, [])

    for name, tags in (("cat", ["a", "a", "b"]), ("coins", ["a", "a", "b"]), ("rocket", "b")):
        ok(dated.patch(f"/v1/images/{name}", json={"metadata": {"tags": tags}}))
    assert counted(dated, "metadata.tags") == (6, [("b", 3), ("a", 2)])
    assert counted(dated, "date", group_by="metadata.tags") == (
        5,
        [("2012", 3), ("2019", 2), ("2020", 1)],
    )
    dated.delete("/v1/images/cat")
    assert counted(dated, {"field": "metadata.tags", "limit": 1}) == (5, [("b", 2)])


def test_dates_in_a_query(dated):
    answer = ask(dated, {"text": "in April 2012, a cat"}, explain=True)
    assert ids(answer["results"]) == ["cat", "astronaut"]
    parts = [
        (part["role"], part["span"], part["first_day"], part["last_day"])
        for part in answer["interpretation"]
    ]
    assert parts == [
        ("wanted", [17, 20], None, None),
        ("date", [0, 13], "2012-04-01", "2012-04-30"),
    ]
    assert ids(search(dated, "photos in April", min_relevance=0.5)) == [
        "rocket",
        "astronaut",
        "cat",
    ]
    beside = ask(dated, {"image_id": "cat"}, {"text": "like this, in 2019"})
    assert sorted(ids(beside["results"])) == ["motorcycle", "rocket"]
    assert [(part["role"], part["term"]) for part in beside["interpretation"]] == [("date", 1)]
    assert len(search(dated, "a cat before 2020")) == 5
    assert len(search(dated, "a cat before 2020", interpret=False)) == 6
    ok(dated.patch("/v1/images/coins", json={"metadata": {"album": "Summer 2012"}}))
    assert search(dated, "summer 2012")[0]["id"] == "coins"


@pytest.mark.tiny
@pytest.mark.parametrize("where", [None, {"metadata.price": {"$gt": 0}}])
def test_browsing_goes_past_the_limit_on_results(library, where):
    def ask(**options):
        return http.post("/v1/search", json={"sort": "-metadata.price", "filter": where, **options})

    with serving(library, max_results=2) as http:
        hits = [hit for offset in (0, 2, 4, 6) for hit in ok(ask(k=2, offset=offset))["results"]]
        assert [hit["metadata"]["price"] for hit in hits] == [5, 4, 3, 2, 1, 0][: 6 - bool(where)]
        assert (hits[4]["width"], hits[4]["height"]) == (451, 300)
        assert "offset + k" in refused(ask(k=2, offset=2, terms=[{"text": "a cat"}]), 422)


@pytest.mark.parametrize(("limit", "counts"), [(2, (2, False)), (3, (3, True))])
def test_the_answer_says_whether_every_relevant_hit_was_counted(library, limit, counts):
    with serving(library, max_results=limit) as http:
        for name in ("second", "third"):
            ok(upload(http, photo("cat"), id=name))
        answer = ask(http, {"image_id": "cat"}, k=1, candidates=1, min_relevance=0.9, facets=[])
    assert (answer["total"], answer["counted_all"]) == counts
