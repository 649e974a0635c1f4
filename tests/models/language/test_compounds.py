"""A compound that no glossary has is looked for as its parts are in English."""

import numpy as np
import pytest

from crosslens_models.language.parsed_query import AS_JSON, Twin


@pytest.mark.parametrize(
    ("text", "head", "qualifier"),
    [
        ("Mondauto", "car", Twin("moon")),
        ("ミキサートラック", "truck", Twin("blender")),
        ("ミートボール", "ball", Twin("ミート", is_listed=False)),
        ("健身球", "ball", Twin("fitness")),
        ("un chien de traîneau", "dog", None),
    ],
)
def test_a_compound_has_a_head_and_a_qualifier(default_bundle, text, head, qualifier):
    parsed = default_bundle.text_encoder.parse(text)
    (thing,) = parsed.things
    assert (thing.twin.head, thing.twin.qualifier) == (head, qualifier)
    assert AS_JSON.validate_json(AS_JSON.dump_json(parsed)) == parsed


def test_a_sentence_translates_only_the_compound_that_it_denies(default_bundle):
    parsed = default_bundle.text_encoder.parse("ein Mondauto fährt schnell ohne Zirkuselefant")
    qualifiers = [(thing.wanted, bool(thing.twin.qualifier)) for thing in parsed.things]
    assert not parsed.is_list and qualifiers == [(True, False), (False, True)]


def rows(bundle, texts):
    return [text.words[1].astype(float) for text in bundle.encode_texts(texts)]


@pytest.mark.parametrize(
    ("foreign", "english"),
    [("Mondauto", "moon car"), ("月面車", "moon car"), ("健身球", "fitness ball")],
)
def test_a_compound_is_looked_for_as_in_english(default_bundle, foreign, english):
    np.testing.assert_allclose(*rows(default_bundle, [foreign, english]), atol=1e-3)


def test_a_word_that_the_tower_knows_for_something_else_is_not_taken_literally(default_bundle):
    flying_fox, bat, dog = (row[1] for row in rows(default_bundle, ["Flughund", "bats", "dog"]))
    assert flying_fox[:-1] @ bat[:-1] > flying_fox[:-1] @ dog[:-1]
