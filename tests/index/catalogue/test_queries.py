"""Test keywords, filters, browsing and columns, on both databases."""

import random
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from more_itertools import unique_everseen

from crosslens_errors import InputError
from crosslens_index.catalogue import browsing
from crosslens_index.catalogue.columns import ColumnName, Columns
from crosslens_index.catalogue.filters import compile_filter, matching_items, passing_views
from crosslens_index.catalogue.keywords.keyword_fields import set_keyword_fields
from crosslens_index.catalogue.keywords.lookup import existing_words, having, items_with, tagged
from crosslens_index.catalogue.keywords.words import phrase_of, whole_value
from crosslens_index.catalogue.records import ImageItem, TextItem
from tests.support.catalogues import put


def store(storage, *metadata, date=None, name=""):
    with storage.write() as writer:
        start, exif = writer.count("images"), {"date": date} if date else {}
        items = (
            ImageItem(id=f"i{n}", sha256=f"h{n}", name=name, metadata=values, exif=exif)
            for n, values in enumerate(metadata, start + 1)
        )
        return [put(writer, item, np.ones(1)) for item in items]


def caption(storage, image, text, **metadata):
    with storage.write() as writer:
        item = TextItem(id=text[:50], sha256=text[:50], text=text, image_pk=image and image.pk)
        return put(writer, replace(item, metadata=metadata), np.ones(1))


def with_words(storage, text, kind="images"):
    """Return the items that have these words, after checking that all three queries agree."""
    with storage.read() as reader:
        where = having(reader, kind, terms := [[phrase_of(text)]])
        pks = items_with(reader, kind, terms, 100)
        assert pks == set(matching_items(reader, where))
        assert pks == set(passing_views(reader, where, range(100)))
        return pks


def passing(storage, query, kind="images"):
    with storage.read() as reader:
        pks = sorted(matching_items(reader, where := compile_filter(query, kind)))
        assert pks == sorted(passing_views(reader, where, range(100)))
        return pks


def test_what_counts_as_the_same_word(storage):
    titles = [
        "ZK-7713",
        "ZK-7731 7713",
        "Crème Brûlée 12.50",
        "12 or 50",
        "北京烤鸭",
        "京北 Straße",
    ]
    store(storage, *({"title": title} for title in titles), {"a": "zk", "b": [7713], "c": "Łódź"})
    expected = {
        "zk-7713": {1},
        "ZK7713": {1},
        "\uff3a\uff2b\uff0d\uff17\uff17\uff11\uff13": {1},
        "7713": {1, 2, 7},
        "CREME brulee": {3},
        unicodedata.normalize("NFD", "brûlée"): {3},
        "12.50": {3},
        "12": {4},
        "北京": {5},
        "烤鸭": {5},
        "STRASSE": {6},
        "lodz": {7},
        "title": set(),
    }
    assert {text: with_words(storage, text) for text in expected} == expected


@pytest.mark.parametrize(
    "text",
    ['a" OR "b', "a* NOT b", "words:a NEAR(b)", "a' | 'b", "!a & b:*", "a\\ <-> b%_", "a" * 5000],
)
def test_full_text_query_syntax_is_taken_literally(storage, text):
    store(storage, {"x": "a"}, {"x": "b"}, {"x": "ab"}, {"x": text})
    assert with_words(storage, text) == {4}


def test_words_follow_every_write(storage):
    first, second = store(storage, {"x": "alpha"}, {}, name="Trips/Lisbon 2019/IMG_0042.jpg")
    text = caption(storage, second, "beta gamma")
    caption(storage, None, "gamma alone")
    assert [with_words(storage, word) for word in ("alpha", "gamma", "lisbon")] == [
        {1},
        {2},
        {1, 2},
    ]
    assert with_words(storage, "gamma", "texts") == {1, 2}
    with storage.write() as writer:
        writer.put(replace(first, metadata={"x": "delta"}))
        writer.delete(text)
        for value, limit, expected in (
            ("img 0042", 2, {1, 2}),
            ("img 0042", 1, None),
            ("img", 2, set()),
        ):
            assert (
                items_with(writer, "images", [[whole_value(phrase_of(value))]], limit) == expected
            )
    assert [with_words(storage, word) for word in ("alpha", "gamma", "delta")] == [
        set(),
        set(),
        {1},
    ]
    assert storage.is_keyword_index_sound()


def test_any_form_of_a_term_will_do_and_a_tag_is_told_from_a_folder(storage):
    store(
        storage, {"x": "red cars"}, {"x": "car, red"}, {"x": {"y": ["Trips"]}}, name="Trips/1.jpg"
    )
    with storage.read() as reader:
        assert items_with(reader, "images", [[("car",), ("cars",)], [("red",)]], 9) == {1, 2}
        assert items_with(reader, "images", [[("red", "car"), ("red", "cars")]], 9) == {1}
        where = tagged(reader, "images", ["Trips"])
        assert list(matching_items(reader, where)) == passing_views(reader, where, range(9)) == [3]


def test_only_the_keyword_fields_are_looked_in(storage):
    values = {"a": "red cup"}, {"A": "red cup"}, {"s": {"x": ["red cup"]}}, {"s.y": "red cup"}
    *_, last = store(storage, *values, {"a": "red", "ab": "cup, red cup"}, {})
    caption(storage, last, "a red cup")
    caption(storage, last, "other", a="red cup")
    for names, images, texts in (
        (["metadata.a"], {1}, {2}),
        (["metadata.s"], {3, 4}, set()),
        (["metadata.s.x", "metadata.A", "text"], {2, 3}, {1}),
        (["captions"], {6}, set()),
        (["captions.metadata.a", "id"], {6}, {1}),
        ([], set(), set()),
        (None, {1, 2, 3, 4, 5, 6}, {1, 2}),
    ):
        with storage.write() as writer:
            set_keyword_fields(writer, names)
            assert writer.keyword_fields == names
            tags = set(matching_items(writer, tagged(writer, "images", ["red cup"])))
        assert with_words(storage, "red cup") == images
        assert with_words(storage, "red cup", "texts") == texts
        assert tags == images - {5, 6}


def test_a_search_can_only_narrow_the_keyword_fields(storage):
    store(storage, {"s": {"x": "cup"}}, {"s": {"y": "cup"}}, {"t": {"x": "cup"}}, {"t": "cup"})
    with storage.write() as writer:
        set_keyword_fields(writer, ["metadata.s", "metadata.t.x"])
        for only, expected in (["metadata.s.y"], {2}), (["metadata.t"], {3}), ([], set()):
            assert items_with(writer, "images", [[("cup",)]], 9, only) == expected
        with pytest.raises(InputError, match=r"don't include 'metadata\.u'"):
            items_with(writer, "images", [[("cup",)]], 9, ["metadata.u"])


def test_the_words_that_exist_are_told_from_many_guesses(storage):
    store(storage, *[{"a": "cup"}] * 9, {"a": "mug"}, {"b": "Müller, jug"})
    caption(storage, None, "vase")
    guesses = {"cup", "mug", "jug", "vase", "müller", "müg", *(f"x{n}" for n in range(700))}
    with storage.read() as reader:
        assert existing_words(reader, "images", guesses) == {"cup", "mug", "jug", "müller"}
        assert existing_words(reader, "images", guesses, ["metadata.b"]) == {"jug", "müller"}
        assert existing_words(reader, "texts", guesses) == {"vase"}
        many = [[(guess,) for guess in (*guesses, *(f"y{n}" for n in range(700)))]]
        assert len(passing_views(reader, having(reader, "images", many), range(99))) == 11


def test_bad_keyword_fields_are_refused(storage):
    with storage.write() as writer:
        set_keyword_fields(writer, ["id"])
    bad = "title", "", "metadata", "metadata.", "x.metadata.a", "file.size", "place.latitude"
    for names, message in (
        *(([name], "can't match") for name in (*bad, "metadata.\0", "metadata." + "a" * 200)),
        (["id", "metadata.a.b.c.d"], "Use 'metadata.a.b.c'"),
        ([f"metadata.{n}" for n in range(65)], "64 names"),
    ):
        with pytest.raises(InputError, match=message), storage.write() as writer:
            set_keyword_fields(writer, names)
    with storage.read() as reader:
        assert reader.keyword_fields == ["id"]


def test_a_day_is_a_whole_day(storage):
    for date in (
        "2024-06-30T23:59:59",
        "2024-07-01T00:00:00",
        "2024-07-01T23:59:59",
        "2024-07-02T00:00:00",
    ):
        store(storage, {"sold": date.replace("T", " ")}, date=date)
    for field in ("date", "exif.date", "metadata.sold"):
        pks = [passing(storage, {field: {k: "2024-07-01"}}) for k in ("$lte", "$gt", "$gte", "$lt")]
        assert pks == [[1, 2, 3], [4], [2, 3, 4], [1]]
    assert passing(storage, {"date": "2024-07-01"}) == [2, 3]
    assert passing(storage, {"date": {"$lte": "2024-06"}}) == [1]


def test_filters_on_substrings_hashes_texts_and_a_captions_image(storage):
    long, _ = store(storage, {"x": "y" * 300 + " ÉTÉ 100%", "n": 1}, {"x": "Summer 1000", "n": 2})
    caption(storage, long, "A long one. " * 30 + "Große Bäume")
    caption(storage, None, "Short", n=1)
    pks = [
        passing(storage, {"metadata.x": {"$contains": part}})
        for part in ("été", "SUMM", "100%", "c")
    ]
    assert pks == [[1], [2], [1], []]
    assert passing(storage, {"sha256": {"$in": ["h2"]}}) == [2]
    assert passing(storage, {"text": {"$contains": "GROSSE bäume"}}, "texts") == [1]
    assert passing(storage, {"text": "Short"}, "texts") == [2]
    assert passing(storage, {"image.metadata.n": 1}, "texts") == [1]
    assert passing(storage, {"image.metadata.n": {"$ne": 1}}, "texts") == [2]


@pytest.mark.parametrize("tested_in_order", [3, 2000])
def test_browsing_is_in_order(storage, monkeypatch, tested_in_order):
    monkeypatch.setattr(browsing, "_TESTED_IN_ORDER", tested_in_order)
    rng, values = random.Random(0), [1, 2.5, 10, -3, "a", "B", "é", True, False, None, [0, "0"]]
    rows = [{"x": rng.choice(values), "odd": n % 2} for n in range(40)] + [{"odd": 1}]
    store(storage, *rows)
    queries = {"{}": {}, "odd": {"metadata.odd": 1}, "low": {"metadata.x": {"$lt": 5}}}
    for name, query in queries.items():
        kept, where = passing(storage, query), compile_filter(query, "images") if query else None
        for sort in ("metadata.x", "-metadata.x"):
            expected = []
            for types in ((int, float), (bool,), (str,)):
                of_type = [pk for pk in kept if type(rows[pk - 1].get("x")) in types]
                expected += sorted(
                    of_type, key=lambda pk: rows[pk - 1]["x"], reverse=sort[0] == "-"
                )
            with storage.read() as reader:
                pks = list(unique_everseen(browsing.browse(reader, "images", where, sort)))
                assert pks == list(unique_everseen([*expected, *kept])), (name, sort)
                assert list(unique_everseen(browsing.browse(reader, "images", where, None))) == kept


def test_a_column_follows_the_writes(storage):
    columns = Columns()

    def counted(*name):
        with storage.read() as reader:
            column = columns.current(reader, ColumnName(*name))
        return Counter(column.values[code].text for code in column.codes)

    first, second = store(storage, {"c": "red"}, {"c": "red"})
    caption(storage, first, "one")
    assert (counted("images", "metadata.c"), counted("texts", "image.metadata.c")) == (
        {"red": 2},
        {"red": 1},
    )
    store(storage, {"c": 5})
    with storage.write() as writer:
        writer.put(replace(first, metadata={"c": "blue"}))
        writer.delete(second)
    assert counted("images", "metadata.c") == {"blue": 1, "5": 1}
    assert counted("texts", "image.metadata.c") == {"blue": 1}
