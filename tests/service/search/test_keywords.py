import pytest

from tests.support.api import cli, ids, ok, search, serving, upload
from tests.support.catalogues import sql
from tests.support.photos import PHOTOS, photo


def patch(http, item, **metadata):
    ok(http.patch(f"/v1/images/{item}", json={"metadata": metadata}))


def test_a_rare_match_comes_first_and_says_where(http):
    patch(http, "coins", part="Bracket ZK-7713")
    patch(http, "coffee", part="Bracket ZK-7731")
    for query in ("ZK-7713", "a cat with zk7713"):
        first, second = search(http, query, min_relevance=0)[:2]
        assert (first["id"], second["matches"]) == ("coins", [])
        assert first["score"] >= second["score"] and first["relevance"] >= 0.5
    assert [first["matches"][0][key] for key in ("field", "text", "span")] == [
        "metadata.part",
        "ZK-7713",
        [8, 15],
    ]
    assert second["id"] == "cat"
    assert ids(search(http, "ZK-7713", min_relevance=0.9)) == ["coins"]
    assert "coins" not in ids(search(http, "ZK-7713", filter={"metadata.group": 0}))
    for off in ({"keywords": False}, {"rerank": False}):
        assert search(http, "a cat with zk7713", **off)[0]["id"] == "cat"


def test_a_whole_value_beats_its_words(http):
    patch(http, "coins", title="Red motorcycle")
    patch(http, "cat", title="A big red motorcycle")
    assert ids(search(http, "RED  Motorcycle"))[:2] == ["coins", "motorcycle"]


@pytest.mark.parametrize(
    "query", ["a cat", "a cup on a table", "a zorblat cat", "a cat and no qwerty"]
)
def test_a_common_word_disturbs_nothing(http, query):
    patch(http, "coins", note="no cat, no cup and no table here", brand="qwerty")
    for name in set(PHOTOS) - {"cat"}:
        patch(http, name, shop="zorblat")
    assert search(http, query) == search(http, query, keywords=False)


def test_quotes_ask_for_a_phrase(http):
    patch(http, "coins", note="the old cup")
    patch(http, "rocket", note="the cup, old")
    assert ids(search(http, '"old cup"'))[:2] == ["coins", "coffee"]
    (match,) = search(http, "a cat “dark cloth”")[0]["matches"]
    assert (match["field"], match["context"]) == ("captions", PHOTOS["coins"][1][1])
    assert ok(http.get(f"/v1/texts/{match['text_id']}"))["image_id"] == "coins"
    assert search(http, 'a cat "dark cloth"', target="texts")[0]["id"] == match["text_id"]


def test_pages_neither_overlap_nor_skip(http):
    for name in ("coins", "rocket"):
        patch(http, name, place="Kraków")
    whole = ids(search(http, "a cat in krakow"))
    assert (set(whole[:2]), len(set(whole))) == ({"coins", "rocket"}, 6)
    assert [search(http, "a cat in krakow", k=1, offset=n)[0]["id"] for n in range(6)] == whole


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
