"""Tests that the shipped bundle's probability holds for untaught, absent and modified things."""

import numpy as np
import pytest

from crosslens.search.relevance import join
from tests.support.photos import PHOTOS, picture


@pytest.fixture(scope="module")
def relevance(default_bundle):
    images = default_bundle.encode_images([picture(name) for name in PHOTOS])

    def of(query):
        (text,) = default_bundle.encode_texts([query])
        pairs = default_bundle.rerank(images, [text]).of_text(0)
        return dict(zip(PHOTOS, join(default_bundle, text, pairs).relevance, strict=True))

    return of


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("espresso", ["coffee"]),
        ("an astronaut", ["astronaut"]),
        ("a coffee cup", ["coffee"]),
        ("a tabby cat", ["cat"]),
        ("an animal", ["cat"]),
        ("Katze", ["cat"]),
        ("a red motorcycle", ["motorcycle"]),
        ("a person", ["astronaut"]),
        ("a motorcycle with no people", ["motorcycle"]),
        *((absent, []) for absent in ("a green motorcycle", "a red train", "world cup")),
        *((absent, []) for absent in ("a penguin", "an old man", "Noam", "asdfgh")),
    ],
)
def test_only_the_right_photos_match(relevance, query, expected):
    assert [name for name, value in relevance(query).items() if value >= 0.5] == expected


@pytest.mark.parametrize("modified", ["red cat", "fluffy cat", "striped wooden cat", "old cat"])
def test_a_modifier_only_lowers_its_noun(relevance, modified):
    bare = relevance("cat")
    assert all(value < bare[name] for name, value in relevance(modified).items())


def test_a_count_changes_nothing_and_is_reported(default_bundle, relevance):
    assert relevance("three cats") == pytest.approx(relevance("cats"), abs=1e-3)
    (thing,) = default_bundle.encode_texts(["three cats"])[0].parsed.things
    assert (thing.noun, thing.unchecked) == ("cats", ("three",))


@pytest.mark.parametrize(
    ("phrase", "noun", "attributes"),
    [
        ("a black cat", "cat", ["black"]),
        ("a red and white fire truck", "fire truck", ["white", "red"]),
        ("old people", "people", ["old"]),
        ("an old car", "car", []),  # Its age is no person's.
        *((compound, None, []) for compound in ("a red panda", "a hot dog", "a sea horse")),
    ],
)
def test_a_phrase_is_split_into_its_noun_and_attributes(default_bundle, phrase, noun, attributes):
    (text,) = default_bundle.encode_texts([phrase])
    words = default_bundle.text_encoder.vocabulary.attributes.words
    assert text.parsed.things[0].noun == noun
    assert [words[column] for column in np.flatnonzero(text.attributes[1] > 0)] == attributes


def test_no_synonym_and_no_wider_or_narrower_word_is_a_rival(default_bundle):
    def rivals(noun):
        rows = default_bundle.encode_texts([noun])[0].rivals[1]
        return set(map(default_bundle.text_encoder.vocabulary.phrase, rows))

    assert "horse" in rivals("donkey")
    assert rivals("dog").isdisjoint({"puppy", "poodle", "animal"})
    assert "sofa" not in rivals("couch")


def test_a_quality_of_the_whole_picture_is_a_description(default_bundle):
    (text,) = default_bundle.encode_texts(["a black and white photo"])
    assert not text.is_list
