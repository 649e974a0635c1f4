"""Tests how the shipped tagger parses queries, and what a sequence of tags stands for."""

import pytest

from crosslens_models.language.tags import parse_tags
from crosslens_models.language.words import words_of
from crosslens_models.text import normalise
from crosslens_models.training.wordings import parse


def summary(parsed):
    things = [("" if thing.wanted else "-") + thing.phrase for thing in parsed.things]
    relations = [
        (things[r.subject], r.direction, None if r.other is None else things[r.other])
        for r in parsed.relations
    ]
    return things + relations


@pytest.fixture(scope="module")
def parse_query(default_bundle):
    return default_bundle.text_encoder.parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a red shirt and a blue hat", ["red shirt", "blue hat"]),
        ("a street with no cars", ["street", "-cars"]),
        ("Beach WITHOUT people", ["beach", "-people"]),
        ("a dog but not a cat", ["dog", "-cat"]),
        ("there isn’t a single boat on the lake", ["-boat", "lake"]),
        ("a kitchen, no chairs or stools", ["kitchen", "-chairs", "-stools"]),
        ("a man not wearing a hat", ["man", "-hat"]),
        ("a bus that is not red", ["bus", "-red bus"]),
        ("a platform with no one on it", ["platform", "-nobody"]),
        ("the shirt is red and the hat is blue", ["red shirt", "blue hat"]),
        ("a cup to the left of a laptop", ["cup", "laptop", ("cup", "left", "laptop")]),
        ("to the right of a bed is a lamp", ["bed", "lamp", ("lamp", "right", "bed")]),
        ("a sofa with a clock above it", ["sofa", "clock", ("clock", "above", "sofa")]),
        ("a cat under a table", ["cat", "table", ("cat", "below", "table")]),
        ("a dog on the left", ["dog", ("dog", "left", None)]),
        ("a no parking sign", ["no parking sign"]),
        ("a suitcase left on a bench", ["suitcase", "bench"]),
        ("a dog right next to a cat", ["dog", "cat"]),
        ("not only apples but also pears", ["apples", "pears"]),
        ("una calle donde no hay coches", ["calle", "-coches"]),
        ("一条没有汽车的街道", ["-汽车", "街道"]),
        ("cat " * 100, []),
    ],
)
def test_the_shipped_tagger_parses(parse_query, text, expected):
    assert summary(parse_query(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sugar free cake", ["sugar free cake"]),
        ("photos of alcohol-free beer", ["alcohol-free beer"]),
        ("hands free headset", ["hands free headset"]),
        ("a car-free street", ["-car", "street"]),
        ("no smoking", ["no smoking"]),
        ("no buildings", ["-buildings"]),
        ("room no 12", ["room no 12"]),
        ("not blurry", ["-blurry"]),
        ("no text or logos, a bus", ["-text", "-logos", "bus"]),
        ("a man next to a horse, not riding it", ["man", "horse"]),
        ("bathroom freestanding cabinet", ["bathroom freestanding cabinet"]),
        ("royalty free image of a dog", []),
        ("a dog that doesn't like the cat", []),
        ("sharp not blurry photos of birds", []),
    ],
)
def test_a_doubtful_reading_denies_and_splits_nothing(parse_query, text, expected):
    assert summary(parse_query(text)) == expected


@pytest.mark.parametrize("text", ["a man with a bike but not riding it", "under water"])
def test_what_was_not_understood_stays_in_the_description(parse_query, text):
    parsed = parse_query(text)
    assert (parsed.description, parsed.is_list) == (text, False)


def test_the_description_loses_only_what_is_negated(parse_query):
    for text in (
        "A man rides a horse, with no car in sight",
        "No car is visible in the image, where a man rides a horse",
    ):
        assert parse_query(text).description == "a man rides a horse"
    assert parse_query("A man rides a horse.").description == "A man rides a horse."
    assert parse_query("no people").description == ""


def test_spans_count_the_code_points_that_were_typed(parse_query):
    text = "  A  Ｄog without ﬁsh"
    assert [text[slice(*thing.span)] for thing in parse_query(text).things] == ["Ｄog", "ﬁsh"]


def tagged(marked):
    words, tags = parse(marked)
    text = " ".join(words)
    return parse_tags(words_of(normalise(text)), tags, text)


@pytest.mark.parametrize(
    ("marked", "groups"),
    [
        ("{thing cat} and {thing dog}", [0, 1]),
        ("a {thing cat} , a {thing dog} {or or} a {thing bird}", [0, 0, 0]),
        ("{thing man} with {thing cat} {or or} {thing dog} on {thing bed}", [0, 1, 1, 3]),
        ("{or or} {thing cat}", [0]),
    ],
)
def test_alternatives_share_a_group(marked, groups):
    assert [thing.group for thing in tagged(marked).things] == groups


def test_a_relation_needs_its_wanted_things():
    assert tagged("{thing cup} {left-between left of}").relations == ()
    assert tagged("{thing cup} {left-between left of} {aside no} {not laptop}").relations == ()
    many = tagged(" ".join(["{thing cup} {left-between left of}"] * 20))
    assert (len(many.things), len(many.relations)) == (20, 19)
