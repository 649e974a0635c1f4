import base64

import cohere
import pytest
import redis

from crosslens.search.passages import first_tokens, passages
from tests.support.api import counts, metric, ok, refused, search, search_image, serving, upload
from tests.support.photos import PHOTOS, photo
from tests.support.processes import Service

TEXTS = ["A rocket on its launch pad.", "A tabby cat with green eyes.", "A cup of coffee."]
FILLER = "The committee will meet again in the spring to discuss the budget. " * 7


def image(name):
    return {"image": base64.b64encode(photo(name)).decode()}


def post(http, query, documents, **options):
    return http.post("/v1/rerank", json={"query": query, "documents": documents, **options})


def scores(http, query, documents, **options):
    """Return each document's relevance, in the order given."""
    results = ok(post(http, query, documents, **options))["results"]
    ordered = [result["relevance_score"] for result in results]
    assert ordered == sorted(ordered, reverse=True) and ordered[0] <= 1 and ordered[-1] >= 0
    by_index = {result["index"]: result["relevance_score"] for result in results}
    return [by_index[index] for index in range(len(documents))]


def test_stored_items_get_the_relevance_of_a_search(shared_http):
    stored = [{"image_id": name} for name in PHOTOS]
    for query, hits in (
        ("an espresso and no cat", search(shared_http, "an espresso and no cat")),
        ({"image_id": "cat"}, search_image(shared_http, image_id="cat")),
    ):
        by_id = {hit["id"]: hit["relevance"] for hit in hits}
        expected = [by_id[name] for name in PHOTOS]
        assert scores(shared_http, query, stored) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("query", ["a cat", image("cat")], ids=["text", "image"])
def test_any_mix_is_rated_whatever_stands_beside_it(shared_http, query):
    documents = [*TEXTS, {"text": TEXTS[1]}, image("cat"), image("coins"), {"image_id": "cat"}]
    rated = scores(shared_http, query, documents)
    assert [index for index, score in enumerate(rated) if score > 0.5] == [1, 3, 4, 6]
    assert (
        rated[1] == rated[3] == pytest.approx(scores(shared_http, query, TEXTS[1:2])[0], abs=1e-4)
    )
    best = ok(post(shared_http, query, documents, top_n=2))["results"]
    assert [result["relevance_score"] for result in best] == sorted(rated, reverse=True)[:2]


def test_a_long_text_is_rated_by_its_best_passage(shared_http):
    documents = [TEXTS[1], FILLER + TEXTS[1], FILLER]
    short, long, other = scores(shared_http, "a cat", documents)
    assert short == long > 0.5 > other
    for limit in {"max_tokens_per_doc": 70}, {"max_chunks_per_doc": 7}:
        assert scores(shared_http, "a cat", documents, **limit)[1] < 0.5
    assert scores(shared_http, "a cat", [TEXTS[1] * 1000], max_tokens_per_doc=7)[0] > 0.5


@pytest.mark.parametrize(
    "text",
    [" ".join(f"w{n}" for n in range(300)), "猫在沙发上睡觉" * 40, "a" + " " * 5000 + "cat"],
    ids=["words", "chinese", "blank"],
)
def test_passages_fit_and_lose_nothing(default_bundle, text):
    tokenize = default_bundle.text_encoder.tokenize
    found = list(passages(text, tokenize))
    assert not any(tokenize(passage).truncated for passage in found)
    assert text.startswith(found[0]) and text.endswith(found[-1])
    assert " " not in text or {*" ".join(found).split()} == {*text.split()}
    assert first_tokens("one two three", 2, tokenize) == "one two"


@pytest.mark.parametrize(
    ("document", "status", "cause"),
    [
        (" ", 422, "empty"),
        (7, 422, "must be a string"),
        ({"title": "a"}, 422, "exactly one"),
        ({"text": "a", "image_id": "cat"}, 422, "exactly one"),
        ({"text": ["a"]}, 422, "must be a string"),
        ({"image": "photos/cat.jpg"}, 422, "base64"),
        ({"image": "AAAA"}, 422, "image"),
        ({"image_id": "nobody"}, 404, "nobody"),
        ({"text": "a " * 5001}, 413, "CROSSLENS_MAX_TEXT_LENGTH"),
    ],
)
def test_a_bad_document_is_named(shared_http, document, status, cause):
    detail = refused(post(shared_http, "a cat", ["a cat", document]), status)
    assert detail.startswith("documents[1]: ") and cause in detail


def test_limits_are_checked_before_the_model_runs(shared_http):
    before = metric(shared_http, "crosslens_encoded_total")
    for documents, cause in (
        (["a"] * 1001, "1,000 documents"),
        ([{"image": "AAAA"}] * 33, "32 documents"),
        ([FILLER] * 300, "documents[285]: With this text, the request has over 2,000 passages"),
    ):
        assert cause in refused(post(shared_http, "a new query", documents), 413)
    assert metric(shared_http, "crosslens_encoded_total") == before


@pytest.mark.tiny
def test_nothing_is_stored(tmp_path, redis_server):
    with serving(tmp_path, redis_url=redis_server.url) as http:
        scores(http, image("cat"), [image("coins"), "a cat"])
        assert not any(counts(http).values())
    with redis.from_url(redis_server.url) as cache:
        assert cache.dbsize() == 0


@pytest.mark.parametrize("model", ["scan", "mmca"])
def test_the_papers_models_rerank_and_join_terms(tmp_path, model):
    with serving(tmp_path, model=model) as http:
        ok(upload(http, photo("motorcycle"), id="motorcycle"))
        documents = ["a dog runs on the beach", "a red motorcycle", {"image_id": "motorcycle"}]
        for query in "a parked red motorcycle", documents[2]:
            wrong, *right = scores(http, query, documents)
            assert wrong < min(right)
        terms = [documents[2], {"text": "a red motorcycle"}]
        answer = ok(http.post("/v1/search", json={"terms": terms, "explain": True}))
        assert answer["results"][0]["relevance"] > 0.5 and answer["results"][0]["alignments"]
        terms[1] = {"text": "not red"}
        assert "negation" in refused(http.post("/v1/search", json={"terms": terms}), 422)


@pytest.mark.tiny
def test_coheres_clients_rerank_texts(tmp_path):
    """With the tiny model, a text finds itself."""
    with Service("--data-dir", tmp_path, api_keys="w", read_keys="r") as server:
        # The clients would leave connections of their own open.
        address = {"base_url": server.url, "httpx_client": server.http}
        old, new = cohere.Client("r", **address), cohere.ClientV2("r", **address)
        asked = {"model": "rerank-v3.5", "query": TEXTS[1]}
        best = new.rerank(**asked, documents=TEXTS, top_n=1, max_tokens_per_doc=4096).results
        assert [result.index for result in best] == [1] and 0 < best[0].relevance_score <= 1
        results = old.rerank(**asked, documents=TEXTS, return_documents=True).results
        assert (len(results), results[0].document.text) == (3, TEXTS[1])
        objects = [{"title": TEXTS[at], "text": TEXTS[1]} for at in (0, 2, 1)]
        options = {"documents": objects, "rank_fields": ["title"], "return_documents": True}
        result = old.rerank(**asked, **options).results[0]
        assert (result.index, result.document.title) == (2, TEXTS[1])
        for option in {"priority": 3}, {"relevant_spans": {"mode": "enabled"}}:
            with pytest.raises(cohere.UnprocessableEntityError, match=next(iter(option))):
                new.rerank(**asked, documents=TEXTS, **option)
        with pytest.raises(cohere.UnauthorizedError):
            cohere.ClientV2("wrong", **address).rerank(**asked, documents=TEXTS)
