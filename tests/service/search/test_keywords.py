"""Tests labels as evidence, on copies of six photos that each have other labels."""

from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from crosslens_index.catalogue import Catalogue, ocr_text, representations
from crosslens_index.catalogue.keywords.keyword_fields import set_keyword_fields
from crosslens_index.catalogue.records import ImageItem, OcrLine, View
from tests.support.api import cli, ids, metric, ok, search, serving, upload
from tests.support.catalogues import sql
from tests.support.photos import PHOTOS, photo

GUESTS = [f"g{n}" for n in range(60)]
# Each item's photo, and its metadata. `name`, `picture`, `caption` and `city` are no metadata.
ITEMS = {
    "i1": ("coins", {"part": "Bracket ZK-7713"}),
    "i2": ("coffee", {"part": "Bracket ZK-7731"}),
    "i3": ("coins", {"title": "Red motorcycle"}),
    "i4": ("rocket", {"title": "A big red motorcycle"}),
    "i5": ("coins", {"note": "the old cup"}),
    "i6": ("rocket", {"note": "the cup, old"}),
    "i7": ("coins", {"tags": ["Rose"]}),
    "i8": ("motorcycle", {"tags": ["Rose", "Tom"]}),
    "i9": ("coffee", {"tags": ["Marisol"], "place": "Kraków"}),
    "i10": ("motorcycle", {"tags": ["Marisol"]}),
    "i11": ("coins", {"tags": ["dogs", "glove"]}),
    "i12": ("coins", {"tags": ["hot dog"], "picture": "HOT DOG"}),
    "i13": ("coins", {"caption": "There is no dog here, and no cats or horses."}),
    "i14": ("coins", {"caption": "A horse eats a hot dog. Our dog watches."}),
    "i15": ("coins", {"picture": "See you on Thursday"}),
    "i16": ("motorcycle", {"picture": "Beware of the cat"}),
    "i17": ("coins", {"colour": "Navy Blue", "type": "Shirts"}),
    "i18": ("coins", {"tags": ["blue hat", "shirt"], "caption": "A red shirt and a blue hat."}),
    "i19": ("coins", {"title": "Kettle by Fox and Hound, 2 l"}),
    "i20": ("coins", {"title": "Boots Without Borders gift card"}),
    "i21": ("coins", {"name": "family/Graduation 2019/IMG_1.jpg"}),
    "i22": ("coins", {"title": "北京烤鸭"}),
    "i23": ("rocket", {"tags": ["Family"]}),
    "p1": ("coins", {"city": "Elephant Butte"}),
    "p2": ("coins", {"city": "Sandwich"}),
    "p3": ("coins", {"city": "Bowling Green", "type": "Umbrellas"}),
    "p4": ("coins", {"city": "Playa Blanca"}),
    "v1": ("coins", {"by": "Bäckerei Müller"}),
    "v2": ("coins", {"by": "Bäckerei Mueller"}),
    "v3": ("coins", {"by": "Bäckerei Muller"}),
    "v4": ("coins", {"title": "Zwei alte Häuser", "tags": ["кошка", "pot", "Hanna", "plane"]}),
    "v5": ("coins", {"title": "우리는 서울에서 만났다"}),
    "v6": ("coins", {"title": "The Brindlewick kettle", "sku": "Vantor", "part": "Kelmo-200"}),
    "v7": ("coins", {"title": "The Brindlewock kettle", "batch": "ORBEXA"}),
    **dict.fromkeys(GUESTS, ("coins", {"tags": ["wedding"]})),
}


@pytest.fixture(scope="module")
def labelled(copy_library, tmp_path_factory):
    with serving(copy_library(tmp_path_factory.mktemp("labelled") / "library")) as http:
        with http.context.reloader.current().write() as writer:
            photos = {image.id: image for image in writer.find(ImageItem)}
            hashes = [image.sha256 for image in photos.values()]
            stored = representations.read(writer, writer.state.fingerprint("images"), hashes)
            for item_id, (shown, labels) in ITEMS.items():
                metadata, sha256 = dict(labels), photos[shown].sha256
                if line := metadata.pop("picture", None):
                    ocr_text.put(writer, item_id, "test", [OcrLine(line, (0, 0, 1, 1))])
                name = metadata.pop("name", "family/IMG_0.jpg")
                metadata.pop("caption", None)
                facts = {"place": {"city": metadata.pop("city")}} if "city" in metadata else None
                item = ImageItem(
                    id=item_id, sha256=item_id, name=name, metadata=metadata, facts=facts
                )
                writer.put(item, {View(sha256): stored[sha256]})
        for item_id, (_, labels) in ITEMS.items():
            if "caption" in labels:
                ok(http.post("/v1/texts", json={"text": labels["caption"], "image_id": item_id}))
        yield http


def showing(name):
    return {name} | {item_id for item_id, (shown, _) in ITEMS.items() if shown == name}


def matching(http, query, **options):
    """With so few candidates, only its label retrieves an item."""
    return search(http, query, **{"min_relevance": 0.5, "k": 200, "candidates": 12, **options})


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("wedding", GUESTS),
        ("photos of weddings", GUESTS),
        ("Rose", ["i7", "i8"]),
        ("Rose without Tom", ["i7"]),
        ("photos of Marisol", ["i9", "i10"]),
        ("Rose or a glove", ["i7", "i8", "i11"]),
        ("Marisol and a motorcycle", ["i10"]),
        ("a dog", ["i11", "i14"]),
        ("gloves", ["i11"]),
        ("a hot dog", ["i12", "i14"]),
        ("horses", ["i14"]),
        ("Thursday", ["i15"]),
        ("a blue shirt", ["i17"]),
        ("fox and hound", ["i19"]),
        ("boots without borders", ["i20"]),
        ("graduation", ["i21"]),
        ("烤鸭", ["i22"]),
        ("ZK-7713", ["i1"]),
        ("krakow", ["i9"]),
        ("family", ["i23"]),
    ],
)
def test_labels_match(labelled, query, expected):
    hits = matching(labelled, query)
    # What the model sees in these photos is no matter of labels.
    seen = (
        set(ids(matching(labelled, query, keywords=False))) if " without " not in query else set()
    )
    assert set(expected) <= set(ids(hits)) <= {*expected, *seen}
    assert all(hit["matches"] for hit in hits if hit["id"] in expected)


@pytest.mark.parametrize("query", ["img", "jpg", "a giraffe", "a zebra and no qwerty"])
def test_a_word_in_most_paths_or_in_none_changes_nothing(labelled, query):
    assert search(labelled, query) == search(labelled, query, keywords=False)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("an elephant", []),
        ("Elephant", []),
        ("a sandwich", []),
        ("a green umbrella", []),
        ("coins without an elephant", ["p1", "p2", "p3", "p4"]),
        ("an umbrella", ["p3"]),
        ("una playa", []),
        ("Playa", ["p4"]),
        ("Butte", ["p1"]),
        ("elephant butte", ["p1"]),
        ("Sandwich", ["p2"]),
    ],
)
def test_an_everyday_word_in_a_places_name_is_no_thing(labelled, query, expected):
    assert sorted({"p1", "p2", "p3", "p4"} & {*ids(matching(labelled, query))}) == expected


def test_a_sign_counts_for_less_than_what_is_seen_and_denies_nothing(labelled):
    assert ids(matching(labelled, "a cat")) == ["cat", "i16"]
    assert set(ids(matching(labelled, "a motorcycle without a cat"))) >= showing("motorcycle")


def test_a_tag_joins_in_a_sentence(labelled):
    for query in ("Rose beside a motorcycle", "Rose with a red motorcycle parked in a workshop"):
        assert ids(matching(labelled, query)) == ["i8"]
    for query in ("a motorcycle without Tom", "a red motorcycle parked in a workshop, without Tom"):
        assert showing("motorcycle") - set(ids(matching(labelled, query))) == {"i8"}


def test_a_code_comes_first_and_says_where(labelled):
    for query in ("ZK-7713", "a cat with zk7713"):
        hit, second = search(labelled, query, k=2)
        assert (hit["id"], hit["relevance"] > 0.9) == ("i1", True) and hit["score"] > second[
            "score"
        ]
        assert [hit["matches"][0][key] for key in ("field", "text", "span")] == [
            *("metadata.part", "ZK-7713", [8, 15])
        ]
    assert ids(search(labelled, "ZK-7713", min_relevance=0.9)) == ["i1"]
    assert "i1" not in ids(search(labelled, "ZK-7713", filter={"metadata.group": 0}))
    for off in ({"keywords": False}, {"rerank": False}):
        assert search(labelled, "a cat with zk7713", **off)[0]["id"] == "cat"


def test_an_id_and_a_whole_value_come_first(labelled):
    assert search(labelled, "RED  Motorcycle")[0]["id"] == "i3"
    assert [search(labelled, name, candidates=1)[0]["id"] for name in ("g7", "coins")] == [
        "g7",
        "coins",
    ]


def matched(http, query):
    """Return the text of each labelled hit's first match, in the order of the hits."""
    hits = search(http, query, k=20, candidates=3)
    return [hit["matches"][0]["text"] for hit in hits if hit["matches"]]


def test_another_form_of_a_word_matches_after_the_exact_one(labelled):
    assert matched(labelled, "mueller")[0] == "Mueller" and "Müller" in matched(labelled, "mueller")
    assert matched(labelled, "Müller") == ["Müller", "Muller", "Mueller"]
    assert matched(labelled, "baeckerei mueller")[0] == "Bäckerei Mueller"
    forms = {
        "Haus": ["Häuser"],
        "кошек": ["кошка"],
        "서울": ["서울에서"],
        '"Haus"': [],
        '"gloves"': [],
    }
    assert {query: matched(labelled, query) for query in forms} == forms
    assert matched(labelled, '"mueller"') == ["Mueller"]


def test_a_typo_finds_a_label_only_if_nothing_else_does(labelled):
    assert set(ids(matching(labelled, "Marsiol"))) == {"i9", "i10"}
    (match,) = search(labelled, "brindlewikc")[0]["matches"]
    assert (match["text"], match["span"]) == ("Brindlewick", [4, 15])
    assert matched(labelled, "Brindlewock") == ["Brindlewock"]
    with keyword_fields(labelled, ["metadata.title"]):
        assert matched(labelled, "Marsiol") == []


@pytest.mark.parametrize(
    "query",
    ["poet", "Hannah", "plan", "settle", '"Marsiol"', "ZK-7714", "vantar", "kelma", "orbexo"],
)
def test_a_right_word_or_a_code_is_never_taken_for_another(labelled, query):
    assert matched(labelled, query) == []


def test_quotes_ask_for_a_phrase(labelled):
    assert ids(matching(labelled, '"old cup"')) == ["i5"]
    assert search(labelled, '"old cup"')[1]["id"] in showing("coffee")
    assert set(ids(matching(labelled, '"dog"'))) == {"i12", "i13", "i14"}
    match = search(labelled, "a cat “dark cloth”")[0]["matches"][0]
    assert (match["field"], match["context"]) == ("captions", PHOTOS["coins"][1][1])
    assert ok(labelled.get(f"/v1/texts/{match['text_id']}"))["image_id"] == "coins"
    assert search(labelled, 'a cat "dark cloth"', target="texts")[0]["id"] == match["text_id"]


def test_the_chances_make_the_relevance(labelled):
    hits = search(labelled, "Rose and a motorcycle, without Thursday", explain=True, k=3)
    for hit in hits:
        rose, motorcycle, thursday = (thing["chance"] for thing in hit["things"])
        assert hit["relevance"] == pytest.approx(rose * motorcycle * (1 - thursday), abs=1e-3)
    assert (hits[0]["id"], hits[0]["things"][0]["chance"]) == ("i8", 1)


def test_a_sentence_that_no_label_touches_is_encoded_once(labelled):
    before = metric(labelled, "crosslens_encoded_total", kind="text")
    search(labelled, "a penguin sliding down an iceberg")
    assert metric(labelled, "crosslens_encoded_total", kind="text") == before + 1


def test_a_name_needs_a_label_and_the_answer_says_so(labelled, monkeypatch):
    """The parsing is amended, so that this doesn't depend on which names a model knows."""
    encoder = type(labelled.context.reloader.current().bundle.text_encoder)
    parse = encoder.parse

    def with_names(self, text, *more, **options):
        parsed = parse(self, text, *more, **options)
        things = [
            replace(thing, is_visible=False)
            if thing.phrase in ("hannah", "marisol")
            else replace(thing, unchecked=("two",) * ("two" in text))
            for thing in parsed.things
        ]
        description = parsed.description.replace("Hannah", "").replace("Marisol", "").strip()
        return replace(parsed, things=tuple(things), description=description)

    monkeypatch.setattr(encoder, "parse", with_names)

    def answer(query):
        body = {"query": query, "min_relevance": 0.5, "explain": True}
        found = ok(labelled.post("/v1/search/text", json=body))
        return ids(found["results"]), found["interpretation"][0]

    for query in ("Hannah", "Hannah with a red motorcycle parked in a garage"):
        hits, part = answer(query)
        assert (hits, part["visible"]) == ([], False)
        assert part["note"] == "No item is labelled “Hannah”, and pictures can't show it."
    hits, part = answer("Marisol with a red motorcycle parked in a garage")
    assert hits == ["i10"] and "only labels" in part["note"]
    _, part = answer("two cats")
    assert part["unchecked"] == ["two"] and "didn't check “two”" in part["note"]


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("wedding", {}),
        ("a cup or Rose", {}),
        ("a red motorcycle parked in a garage", {}),
        ("a cat in krakow", {"interpret": False}),
        ("a cat", {"rerank": False}),
        ("a cat", {"target": "texts"}),
    ],
)
def test_order_and_relevance_agree_on_every_page(labelled, query, options):
    options = {"candidates": 3, **options}
    whole = search(labelled, query, k=200, **options)
    assert len(set(ids(whole))) == (15 if "target" in options else len(ITEMS) + len(PHOTOS))
    for name in ("relevance", "score"):
        values = [hit[name] for hit in whole]
        assert values == sorted(values, reverse=True)
    for offset in (1, 7, 40):
        assert search(labelled, query, k=5, offset=offset, **options) == whole[offset : offset + 5]
    for least in (0.5, whole[8]["relevance"]):
        head = [hit for hit in whole if hit["relevance"] >= least]
        assert search(labelled, query, k=200, min_relevance=least, **options) == head


def test_more_tags_than_can_be_listed_are_all_found(labelled, monkeypatch):
    monkeypatch.setattr("crosslens.search.labels._MAX_LISTED", 5)
    hits = matching(labelled, "a wedding")
    assert {hit["id"] for hit in hits if hit["relevance"] == 1} == set(GUESTS)


@contextmanager
def keyword_fields(http, names):
    """Change the setting through a connection of its own, as another replica would."""
    with closing(Catalogue(http.context.settings.data_dir / "catalogue.sqlite")) as catalogue:
        try:
            with catalogue.write() as writer:
                set_keyword_fields(writer, names)
            yield catalogue
        finally:
            with catalogue.write() as writer:
                set_keyword_fields(writer, None)


def test_a_private_field_changes_no_answer(labelled, monkeypatch):
    monkeypatch.setattr("crosslens.search.labels._MAX_LISTED", 5)
    queries = ["Rose without Tom", "ZK-7713", '"old cup"', "family", "summer 2012", "a cat"]

    def answers():
        bodies = ({"query": query, "k": 12, "candidates": 3} for query in queries)
        found = [ok(labelled.post("/v1/search/text", json=body)) for body in bodies]
        for answer in found:
            del answer["timings_ms"], answer["next_cursor"]  # A cursor counts the writes.
            for hit in answer["results"]:
                hit["metadata"].pop("secret", None)
        return found

    with keyword_fields(labelled, ["metadata.tags", "name"]) as catalogue:
        before = answers()
        with catalogue.write() as writer:
            guests = [image for image in writer.find(ImageItem) if image.id in GUESTS[:20]]
            for guest in guests:
                writer.put(replace(guest, metadata={**guest.metadata, "secret": queries}))
        after = answers()
    unrestricted = answers()
    with labelled.context.reloader.current().write() as writer:
        for guest in guests:
            writer.put(guest)
    assert after == before
    assert all(one != other for one, other in zip(before, unrestricted, strict=True))
    matches = [match for answer in before for hit in answer["results"] for match in hit["matches"]]
    assert {match["field"] for match in matches} == {"metadata.tags", "name"}
    assert before[0]["results"][0]["id"] == "i7"


def test_with_no_keyword_fields_no_label_counts(labelled):
    with keyword_fields(labelled, []):
        for query in "g7", "wedding", "Thursday", "a hot dog", "family", '"old cup"':
            assert search(labelled, query) == search(labelled, query, keywords=False)


@pytest.mark.parametrize("names", [None, [f"metadata.{n}" for n in range(64)]])
def test_the_longest_queries_are_looked_up(labelled, names):
    chinese = "".join(map(chr, range(0x4E00, 0x4E00 + 999)))
    with keyword_fields(labelled, names):
        for query in (chinese, '"%s"' % ("a-" * 400), " ".join(f"x{n}-cats" for n in range(64))):
            assert len(search(labelled, query)) == 10


def test_a_backup_has_them_and_check_repairs_them(library, tmp_path):
    with serving(library) as http:
        ok(upload(http, photo("coins"), "Rechnung 4711.jpg", id="bill"))
    cli("backup", tmp_path / "backup", "--data-dir", library)
    cli("restore", tmp_path / "backup", "--data-dir", restored := tmp_path / "restored")
    sql(library, "INSERT INTO keywords_index(keywords_index) VALUES('delete-all')")
    assert "keywords is damaged" in cli("check", "--data-dir", library).output
    sql(library, "DELETE FROM keywords")
    cli("check", "--data-dir", library)
    for folder in (library, restored):
        with serving(folder) as http:
            assert search(http, "a cat 4711")[0]["matches"][0]["field"] == "name"
