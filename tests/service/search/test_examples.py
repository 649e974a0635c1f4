"""An example with a text, and any other mix of terms, has one probability."""

import base64
import shutil

import numpy as np
import pytest
from PIL import Image

from crosslens_models.language.changes import parse_change
from tests.support.api import ids, ok, serving, upload
from tests.support.photos import collage, photo, picture, saved

CAT, RED, BLUE = {"image_id": "cat"}, {"image_id": "motorcycle"}, {"image_id": "blue"}


@pytest.fixture(scope="module")
def http(copy_library, tmp_path_factory):
    """Serve the library, with its red motorcycle also in blue, and two photos that have a cup."""
    folder = copy_library(tmp_path_factory.mktemp("examples") / "library")
    blue = Image.merge("RGB", picture("motorcycle").split()[::-1])
    with serving(folder) as http:
        ok(upload(http, saved(blue), id="blue", caption="A motorcycle under a red roof."))
        ok(upload(http, collage("cat", "coffee"), id="cat-and-cup", metadata={"owner": "Hannah"}))
        yield http
    shutil.rmtree(folder)


def ask(http, *terms, **options):
    terms = [{"text": term} if isinstance(term, str) else term for term in terms]
    answer = ok(http.post("/v1/search", json={"terms": terms, **options}))
    for name in () if "sort" in options else ("relevance", "score"):
        values = [hit[name] for hit in answer["results"]]
        assert values == sorted(values, reverse=True)
    return answer


def likely(http, *terms, **options):
    return ids(ask(http, *terms, min_relevance=0.5, **options)["results"])


def relevances(http, *terms, **options):
    return {hit["id"]: hit["relevance"] for hit in ask(http, *terms, **options)["results"]}


@pytest.mark.parametrize(
    ("text", "attributes", "rest"),
    [
        ("This one, in blue", ["+blue"], ""),
        ("the same but not black or white!", ["-black", "-white"], ""),
        ("anything but black", ["-black"], ""),
        ("blue instead of black, please", ["+blue", "-black"], ""),
        ("black and white", ["+black and white"], ""),
        ("like this, without the dog, in light blue", ["+light blue"], "without the dog"),
        ("these shoes in white", ["+white"], "shoes"),
        ("more like this at night", [], "night"),
        ("a black and white photo", [], "a black and white photo"),
        ("black and white stripes", [], "black and white stripes"),
        ("with a hat in blue", [], "a hat in blue"),
        ("a bus, not black", [], "a bus, not black"),
        ("an orange", [], "an orange"),
        ('"this side up, in blue"', [], '"this side up, in blue"'),
    ],
)
def test_a_change_is_split_into_bare_attributes_and_the_rest(text, attributes, rest):
    change = parse_change(text, ["black", "blue", "orange", "white"])
    signed = ["-+"[thing.wanted] + text[slice(*thing.span)] for thing in change.attributes]
    assert (signed, change.rest.strip(" ,")) == (attributes, rest)


@pytest.mark.parametrize(
    "text", ["this one, in blue", "like this but blue", "blue", "not red", "blau"]
)
def test_the_text_wins_over_the_examples_colour(http, text):
    assert likely(http, RED, text, keywords=False) == ["blue"]


def test_a_caption_gives_a_colour_only_to_its_own_noun(http):
    assert likely(http, BLUE, "in red") == ["motorcycle"]
    assert likely(http, RED, "not red") == ["blue"]


def test_things_negations_and_labels_hold_beside_an_example(http):
    assert likely(http, CAT, "with a cup") == ["cat-and-cup"]
    assert likely(http, {"image_id": "cat-and-cup"}, "without the cat") == ["coffee"]
    assert likely(http, {"image_id": "cat-and-cup"}, "without the cup") == ["cat"]
    (hit,) = ask(http, CAT, "Hannah", min_relevance=0.5)["results"]
    assert (hit["id"], hit["matches"][0]["field"]) == ("cat-and-cup", "metadata.owner")


def test_the_relevance_is_the_product_of_the_terms_to_the_power_of_their_weights(http):
    cat, cup = relevances(http, "a cat"), relevances(http, "a cup")
    for weights, expected in {
        (1, 1): lambda cat, cup: cat * cup,
        (4, 2): lambda cat, cup: cat * cup**0.5,
        (1, -1): lambda cat, cup: cat * (1 - cup),
        (-3, -3): lambda cat, cup: (1 - cat) * (1 - cup),
    }.items():
        terms = {"text": "a cat", "weight": weights[0]}, {"text": "a cup", "weight": weights[1]}
        products = {name: expected(cat[name], cup[name]) for name in cat}
        assert relevances(http, *terms) == pytest.approx(products, abs=0.01)


def test_several_examples_are_one_direction(http):
    assert ids(ask(http, CAT, {"image_id": "coffee"}, exclude_examples=True)["results"])[0] == (
        "cat-and-cup"
    )
    unlike = CAT | {"weight": -0.5}
    assert likely(http, {"image_id": "cat-and-cup"}, unlike, exclude_examples=True) == ["coffee"]
    alone, avoided = relevances(http, CAT), relevances(http, unlike)
    assert avoided == pytest.approx({name: 1 - alone[name] for name in alone}, abs=0.001)


def test_a_vector_has_the_relevance_of_what_it_came_from(http):
    inputs = {"text": "a cup of coffee", "image_id": "motorcycle"}
    text, image = (
        {"vector": r["vector"]} for r in ok(http.post("/v1/embed", data=inputs))["results"]
    )
    assert relevances(http, image) == pytest.approx(relevances(http, RED), abs=0.005)
    plain = relevances(http, "a cup of coffee", rerank=False)
    assert relevances(http, text) == pytest.approx(plain, abs=0.005)
    assert likely(http, image, "in blue") == ["blue"]


def test_a_box_has_a_relevance_alone_and_with_a_text(http):
    image = base64.b64encode(collage("rocket", "motorcycle")).decode()
    part = {"image": image, "box": [0.5, 0, 1, 1]}
    assert likely(http, part) == ["motorcycle", "blue"]
    (hit,) = ask(http, part, "not red", min_relevance=0.5)["results"]
    assert (hit["id"], len(hit["box"])) == ("blue", 4)


def test_sorting_and_facets_count_the_likely_hits(http):
    answer = ask(http, RED, "red or blue", sort="id", facets=["id"])
    assert (ids(answer["results"]), answer["total"]) == (["blue", "motorcycle"], 2)


def test_the_explanation_has_each_term_and_each_thing(http):
    terms = (
        {"text": "a rocket", "weight": 0},
        RED,
        "in blue, with no cat",
        {"text": "a cup", "weight": -1},
    )
    answer = ask(http, *terms, explain=True, k=1)
    (hit,) = answer["results"]
    parts = [(2, "wanted", [3, 7]), (2, "unwanted", [17, 20]), (3, "unwanted", [2, 5])]
    for listed in answer["interpretation"], hit["things"]:
        assert [(part["term"], part["role"], part["span"]) for part in listed] == parts
    assert [thing["chance"] > 0.5 for thing in hit["things"]] == [True, False, False]
    assert [fit["terms"] for fit in hit["chances"]] == [[1], [2], [2], [3]]
    *wanted, avoided = (fit["chance"] for fit in hit["chances"])
    assert hit["relevance"] == pytest.approx(np.prod(wanted) * (1 - avoided), abs=0.001)


def test_texts_are_searched_by_an_image_and_a_text(http):
    example = {"image": base64.b64encode(photo("coffee")).decode()}
    for text, best in (
        ("with a spoon", "An espresso and a spoon."),
        (
            "without a spoon",
            "A cup of coffee on a red saucer.",
        ),
    ):
        hit = ask(http, example, text, target="texts", explain=True)["results"][0]
        assert (hit["text"], bool(hit["things"]), len(hit["chances"])) == (best, True, 2)
