"""Tests which texts pass the text tower, and that what stands in for it gives its results."""

import numpy as np
import pytest
import torch

from crosslens_models.bundle import Bundle
from crosslens_models.language.languages import read_entries
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.things.phrases import asker
from crosslens_models.training.known_words import with_room_for
from tests.support.passes import count_passes
from tests.support.photos import PHOTOS, picture

LISTS = [
    *("dog", "Dogs!", "the DOG.", "an owl", "cherries", "firemen", "three zebras", "no people"),
    *("a red bus and no people", "a black cat", "black cats", "a red and white bus"),
    *("an old car", "a small wet goat", "a cat, a dog or a horse", "big red buses"),
    *("show me kitchens without windows", "a bus that is not red", "a red panda"),
    *("Hund ohne Leine", "ein kleiner roter Bus", "un perro sin correa", "un chat noir"),
    *("un cane senza guinzaglio", "um cachorro sem coleira", "een hond zonder riem"),
    *("собака без поводка", "没有人的海滩", "赤いバス", "Feuerwehrmann"),
]
SENTENCES = {
    "A man rides a horse.": "a man rides a horse.",
    "a dirty goat lying near a kitchen faucet handle": None,
    "a man rides a horse, and there is no dog": "a man rides a horse",
    "a cup to the left of a laptop": None,
    "a black and white photo": None,
    "ein Hund läuft über eine Wiese": "ein hund läuft über eine wiese",
}


@pytest.fixture
def passes(default_bundle, monkeypatch, request):
    token = asker.set(request.node.name)  # No phrase of an earlier test is remembered.
    yield count_passes(default_bundle, monkeypatch)
    asker.reset(token)


@pytest.fixture(scope="module")
def on_the_tower(default_bundle):
    """The default without known words, as bundles of earlier releases are."""
    base = default_bundle
    parts = base.detector, base.image_encoder, with_room_for(base.text_encoder, ""), base.scorer
    return Bundle("plain", *parts, base.relevance)


def cosine(first, second):
    first, second = first.astype(float), second.astype(float)
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_a_list_of_known_things_needs_no_pass(default_bundle, passes):
    assert all(text.is_list for text in default_bundle.encode_texts(LISTS, use="query"))
    assert passes == []


def test_fine_needs_no_pass_either(runtime, monkeypatch):
    fine = load_bundle("fine", runtime)
    passes = count_passes(fine, monkeypatch)
    fine.encode_texts(LISTS, use="query")
    assert passes == []


def test_every_word_of_the_glossaries_has_a_known_twin(default_bundle):
    words = default_bundle.text_encoder
    for config in words.config.languages:
        nouns = map(words.vocabulary.listed, read_entries(config.nouns).values())
        assert [noun for noun in nouns if noun not in words.known] == []
        modifiers = " ".join(read_entries(config.modifiers).values()).split()
        assert {word for word in modifiers if not words.known.has_examples(word)} <= {"and"}


@pytest.mark.parametrize(("sentence", "description"), SENTENCES.items())
def test_a_sentence_takes_one_pass(default_bundle, passes, sentence, description):
    default_bundle.encode_texts([sentence], use="query")
    assert passes == [[description or sentence]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("a small quokka and no people", {"quokka"}),
        ("a quokka without a wombat", {"quokka", "wombat"}),
        ("a quokka eats a leaf", {"a quokka eats a leaf", "quokka"}),
        ("a prairie dog eats a leaf", {"a prairie dog eats a leaf", "prairie dog"}),
        ("a kitchen faucet handle", {"kitchen faucet handle"}),
    ],
)
def test_what_is_unknown_passes_in_one_batch(default_bundle, passes, query, expected):
    default_bundle.encode_texts([query], use="query")
    assert list(map(sorted, passes)) == [sorted(expected)]


def test_a_phrase_passes_only_once_and_a_literal_text_has_none(default_bundle, passes):
    for query in "a quokka", "no quokka":
        default_bundle.encode_texts([query], use="query")
    default_bundle.encode_texts(["a wombat and no people"], use="literal")
    assert passes == [["quokka"], ["a wombat and no people"]]


def test_without_known_words_only_the_description_passes(on_the_tower, monkeypatch):
    passes = count_passes(on_the_tower, monkeypatch)
    on_the_tower.encode_texts(["a wet goat and no people"], use="query")
    assert passes == [["a wet goat", "wet goat"]]


def test_a_stored_text_has_the_towers_vector_and_scores_as_the_query_does(default_bundle):
    texts = ["a small goat and a cat", "a cat sleeps, and there is no dog", "Katze"]
    stored, asked = (default_bundle.encode_texts(texts, use=use) for use in ("full", "query"))
    exact = default_bundle.text_encoder.sentence_vectors([text.lower() for text in texts])
    assert min(map(cosine, (text.vector for text in stored), exact)) > 0.999
    images = default_bundle.encode_images([picture(name) for name in list(PHOTOS)[:2]])
    np.testing.assert_allclose(
        *(default_bundle.score(images, t) for t in (stored, asked)), atol=2e-3
    )


@pytest.mark.parametrize(
    ("query", "least"),
    [
        *(("dog", 0.997), ("a dog and no people", 0.997), ("an owl", 0.97), ("two owls", 0.94)),
        *(("a green kettle", 0.94), ("a dirty goat", 0.93), ("an owl and a kettle", 0.9)),
    ],
)
def test_a_lists_vector_is_near_the_towers(default_bundle, on_the_tower, query, least):
    ours, exact = (b.encode_texts([query], use="query")[0] for b in (default_bundle, on_the_tower))
    assert ours.parsed == exact.parsed
    assert cosine(ours.vector, exact.vector) > least
    np.testing.assert_array_equal(ours.words[1:, 1], exact.words[1:, 1])


@torch.no_grad()
def test_an_analogy_is_nearer_to_its_phrase_than_the_bare_noun_is(default_bundle):
    words, phrases = default_bundle.text_encoder, ["wet goat", "broken kettle", "huge owl"]
    for phrase, exact in zip(phrases, words.tower.encode(phrases), strict=True):
        adjective, noun = phrase.split()
        assert phrase not in words.known
        bare = words.known.vector(noun)
        assert words.known.modified(adjective, bare) @ exact > bare @ exact + 0.01
