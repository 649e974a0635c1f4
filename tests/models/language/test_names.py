"""Tests how the shipped lexicon finds names and nonsense, and keeps fixed phrases whole."""

import pytest

from crosslens_models.language.parsed_query import ParsedQuery


@pytest.fixture(scope="module")
def parse_query(default_bundle):
    return lambda text: default_bundle.encode_texts([text])[0].parsed or ParsedQuery(text)


def summary(parsed):
    """A name is in capitals, and a denied thing has a minus."""
    return [
        ("" if thing.wanted else "-") + (thing.phrase if thing.is_visible else thing.phrase.upper())
        for thing in parsed.things
    ]


@pytest.mark.parametrize(
    "text", ["Hannah", "marisol", "Kowalski", "Ilvane Torrek", "asdfgh", "ZK-7713", "Tom", "Mark"]
)
def test_pictures_cannot_show_a_name(parse_query, text):
    parsed = parse_query(text)
    assert (summary(parsed), parsed.description, parsed.is_list) == ([text.upper()], "", True)


@pytest.mark.parametrize(
    "text",
    [
        *"rose daisy robin astrolabes Pikachu Lego Paris giraff hoverboard 🐶".split(),
        *"Hund perro 狗 собака".split(),
        "Harry Potter",
        "union jack",
        "a mark on the wall",
        "a woman who isn't sitting",
        "Ein Junge springt in einen See",
        "Gini and Jony Boys Printed Blue T-shirt",
    ],
)
def test_real_things_stay_visible(parse_query, text):
    assert all(thing.is_visible for thing in parse_query(text).things)


@pytest.mark.parametrize(
    ("text", "things", "description", "is_list"),
    [
        ("photos of Marisol", ["MARISOL"], "", True),
        ("Hannah's dog", ["HANNAH", "dog"], "dog", True),
        ("Marisol birthday", ["MARISOL", "birthday"], "birthday", True),
        ("Hannah riding a horse", ["HANNAH", "horse"], "riding a horse", False),
        ("Rose without Tom", ["rose", "-TOM"], "rose", True),
        (
            "Anna Kowalski and Tom on a beach",
            ["ANNA KOWALSKI", "TOM", "beach"],
            "on a beach",
            False,
        ),
        ("Tom left of Anna", ["TOM", "ANNA"], "", True),
        ("Tom under a tree", ["TOM", "tree"], "a tree", False),
        ("Liam is happy", ["LIAM"], "happy", False),
        ("Emma am Strand", ["EMMA", "strand"], "am strand", False),
    ],
)
def test_a_name_is_a_thing_of_its_own(parse_query, text, things, description, is_list):
    parsed = parse_query(text)
    assert (summary(parsed), parsed.description, parsed.is_list) == (things, description, is_list)
    assert [relation.ends for relation in parsed.relations] == [(0, 1)] * ("left of" in text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mac and cheese", ["mac and cheese"]),
        ("a plate of fish and chips", ["plate", "fish and chips"]),
        ("salt and pepper shakers", ["salt and pepper shakers"]),
        ("oil and vinegar bottles", ["oil and vinegar bottles"]),
        ("trick or treat", ["trick or treat"]),
        ("cat and dog", ["cat", "dog"]),
        ("dog and tennis ball", ["dog", "tennis ball"]),
    ],
)
def test_a_fixed_phrase_is_one_thing(parse_query, text, expected):
    assert summary(parse_query(text)) == expected


def test_known_words_cost_no_pass_of_the_tower(default_bundle):
    encoder, encoded = default_bundle.text_encoder, []
    text = "Two okapis grazing beside a gazebo, with no tourists"
    parsed = encoder.tagger.parse(text, encoder.tower.embed_words, encoder.lexicon, encoded.extend)
    assert parsed.denies and not encoded
