"""Tests how the shipped bundle parses other languages, and that English stays as it is."""

import numpy as np
import pytest

from crosslens_models.language.parsed_query import AS_JSON


@pytest.fixture(scope="module")
def parse_query(default_bundle):
    return default_bundle.text_encoder.parse


def summary(parsed):
    """Each thing is in English, a denied one has a minus, and a name is in capitals."""
    things = [
        "-" * (not thing.wanted)
        + (" ".join([*twin.modifiers, twin.noun]) if (twin := thing.twin) else thing.phrase.upper())
        for thing in parsed.things
    ]
    relations = [f"{things[r.subject]} {r.direction} {things[r.other]}" for r in parsed.relations]
    return sorted(things) + relations


QUERIES = {
    "german": "Straßen ohne Autos|ein roter Bus und ein Hund|Katze oder Hund|Tasse links vom Buch",
    "spanish": "calles sin coches|un autobús rojo y un perro|gato o perro"
    "|una taza a la izquierda del libro",
    "french": "des rues sans voitures|un bus rouge et un chien|un chat ou un chien"
    "|une tasse à gauche d'un livre",
    "italian": "strada senza macchine|un autobus rosso e un cane|gatto o cane"
    "|una tazza a sinistra del libro",
    "portuguese": "ruas sem carros|um ônibus vermelho e um cão|gato ou cão"
    "|uma xícara à esquerda do livro",
    "dutch": "straten zonder auto's|een rode bus en een hond|kat of hond"
    "|een kopje links van het boek",
    "russian": "улица без машин|красный автобус и собака|кошка или собака|чашка слева от книги",
    "chinese": "没有汽车的街道|红色的公交车和狗|猫或者狗|杯子在书的左边",
    "japanese": "車のない通り|赤いバスと犬|猫または犬|本の左にあるカップ",
}


@pytest.mark.parametrize("language", QUERIES)
def test_each_language_has_negation_attributes_alternatives_and_relations(parse_query, language):
    denial, both, either, placed = parsed = list(map(parse_query, QUERIES[language].split("|")))
    assert {(query.language, query.is_list) for query in parsed} == {(language, True)}
    assert summary(denial) == ["-car", "street"]
    assert (summary(both), [thing.group for thing in both.things]) == (["dog", "red bus"], [0, 1])
    assert (summary(either), [thing.group for thing in either.things]) == (["cat", "dog"], [0, 0])
    assert summary(placed) == ["book", "cup", "cup left book"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("没有人的海滩", ["-person", "beach"]),
        ("沒有貓的房間", ["-cat", "room"]),
        ("不是红色的公交车", ["-red bus", "bus"]),
        ("狗 沙滩", ["beach", "dog"]),
        ("誰もいない公園", ["-nobody", "park"]),
        ("ein Bus, der nicht rot ist", ["-red bus", "bus"]),
        ("nicht schwarz", ["-black"]),
        ("Tisch aus Holz", ["wooden table"]),
        ("Bäume", ["tree"]),
        ("treno", ["train"]),
        ("arbol sin hojas", ["-leaf", "tree"]),
        ("bolso naranja", ["orange handbag"]),
        ("orange Tasse", ["orange cup"]),
        ("gafas de sol", ["sunglasses"]),
        ("девочка с плюшевым мишкой", ["girl", "teddy bear"]),
        ("eine Lampe über dem Bett", ["bed", "lamp", "lamp above bed"]),
        ("桌子下方的猫", ["cat", "table", "cat below table"]),
        ("un árbol a la derecha de una casa", ["house", "tree", "tree right house"]),
        ("不倒翁", ["不倒翁"]),
        ("おにぎり", ["おにぎり"]),
        ("无人机", ["drone"]),
        ("Hund und " * 40, []),
    ],
)
def test_forms_phrases_and_words_that_only_look_like_negations(parse_query, text, expected):
    assert summary(parse_query(text)) == expected


def test_labels_get_the_words_as_they_were_typed(parse_query):
    text = "Zwei große Hunde ohne Leine"
    dogs, leash = (parsed := parse_query(text)).things
    assert (dogs.phrase, dogs.noun, dogs.unchecked) == ("zwei grosse hunde", "hunde", ("zwei",))
    assert (text[slice(*leash.span)], parsed.description) == ("Leine", "zwei grosse hunde")
    assert AS_JSON.validate_json(AS_JSON.dump_json(parsed)) == parsed


@pytest.mark.parametrize(
    ("foreign", "english"),
    [("Hunde", "dog"), ("un autobús rojo", "a red bus"), ("滝", "waterfall")],
)
def test_a_listed_word_is_looked_for_exactly_as_its_twin(default_bundle, foreign, english):
    one, other = default_bundle.encode_texts([foreign, english])
    for name in ("words", "biases", "rivals", "attributes"):
        np.testing.assert_array_equal(getattr(one, name)[1], getattr(other, name)[1])


def test_the_tower_finds_the_twin_of_a_word_that_no_glossary_has(default_bundle):
    *foreign, english = default_bundle.encode_texts(["ein Staubsauger", "掃除機", "vacuum"])
    for text in foreign:
        assert not text.parsed.things[0].twin.is_listed
        np.testing.assert_array_equal(text.rivals[1], english.rivals[1])


@pytest.mark.parametrize(
    "text",
    [
        *"Boot chat Hut pain die tv".split(),
        *("boot camp", "chat room", "die cast car", "pain relief", "a hut with no boot"),
        *("chili con carne", "la la land", "large tv", "Rosa and Luna", "not black"),
    ],
)
def test_english_stays_english(parse_query, text):
    assert parse_query(text).is_english


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zug", ["train"]),
        ("ein Boot", ["boat"]),
        ("Hut und Boot", ["boat", "hat"]),
        ("un chat", ["cat"]),
        ("una pizza", ["pizza"]),
        ("pain et fromage", ["bread", "cheese"]),
        ("die Katze", ["cat"]),
    ],
)
def test_the_other_words_decide_for_one_that_is_also_english(parse_query, text, expected):
    assert summary(parse_query(text)) == expected


@pytest.mark.parametrize(
    "text", ["en gata där det inte finns bilar", "ulica, na której nie ma aut", "차가 없는 거리"]
)
def test_any_other_language_stays_a_whole_sentence(parse_query, text):
    parsed = parse_query(text)
    assert (parsed.things, parsed.description) == ((), text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hannah ohne Hund", ["-dog", "HANNAH"]),
        ("le chien de Marisol", ["MARISOL", "dog"]),
        ("Fotos von asdfgh", ["ASDFGH"]),
        ("Müller", ["MÜLLER"]),
        ("Luna", ["moon"]),
        ("pia", ["sink"]),
        ("cinta de pelo", ["cinta de pelo"]),
        ("foto's van Marisol", ["MARISOL"]),
        ("cara", ["face"]),
    ],
)
def test_a_name_is_invisible_and_a_noun_is_not(default_bundle, text, expected):
    assert summary(default_bundle.encode_texts([text])[0].parsed) == expected
