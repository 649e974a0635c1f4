from contextlib import ExitStack

import numpy as np
import pytest

from crosslens_index.catalogue import field_usage
from crosslens_index.catalogue.field_usage import field_types, has_field, stored_names, usage
from crosslens_index.catalogue.records import ImageItem, TextItem
from tests.support.api import cli, cli_json, ok, refused
from tests.support.catalogues import open_storage, put

pytestmark = pytest.mark.tiny

ROWS = [
    {"price": 4, "tags": ["a", "b", "a"], "size": {"cm": 1.5}, "sale": True, "code": "true"},
    {"price": "12", "tags": [], "sale": None, "code": "null"},
    {"price": 4.5, "tags": "c"},
]


@pytest.fixture(params=["sqlite", "postgresql"])
def storage(request, tmp_path):
    settings = {"data_dir": tmp_path}
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql").new_database()
        settings |= {"database_url": url, "files_url": str(tmp_path)}
    with ExitStack() as opened:
        yield open_storage(opened, **settings)


def add(storage, rows):
    with storage.write() as writer:
        images = (ImageItem(id=str(n), sha256="h", name="", metadata=row) for n, row in rows)
        return [put(writer, image, np.ones(1)) for image in images]


def described(storage, kind):
    with storage.read() as reader:
        found = usage(reader, kind, stored_names(reader, "", 100))
    return {name.removeprefix("metadata."): tuple(rest) for name, *rest in found}


def test_types_and_counts_follow_the_items(storage):
    first, *_ = add(storage, enumerate(ROWS))
    with storage.write() as writer:
        text = TextItem(id="t", sha256="t", text="A cup.", metadata={"price": None})
        text = put(writer, text, np.ones(1))
    assert described(storage, "images") == {
        "id": (["string"], 3, False),
        "code": (["string"], 2, False),
        "price": (["string", "number"], 3, False),
        "sale": (["boolean", "null"], 2, False),
        "size": (["container"], 1, False),
        "size.cm": (["number"], 1, False),
        "tags": (["string", "container"], 3, False),
    }
    assert described(storage, "texts")["price"] == (["null"], 1, False)
    with storage.read() as reader:
        assert field_types(reader, "texts", "image.metadata.size.cm") == ["number"]
        assert field_types(reader, "images", "sha256") == ["string"]
        assert not has_field(reader, "texts", "metadata.tags")
        assert not has_field(reader, "images", "metadata.prize")
    with storage.write() as writer:
        writer.delete(first)
    assert "size" not in described(storage, "images")
    assert described(storage, "images")["tags"] == (["string", "container"], 2, False)


def test_a_string_is_told_from_the_number_or_the_literal_that_it_reads_like(storage):
    strings = ["", " ", "-", "-1", "12", ":", "a", "false", "g", "null", "o", "true", "é"]
    others = [-1, 12, 1e300, True, False, None]
    row = {f"mixed {n}": [*others, string] for n, string in enumerate(strings)}
    row |= {f"alone {n}": string for n, string in enumerate(strings)}
    add(storage, [(0, row | {"others": others})])
    found = described(storage, "images")
    assert [name for name, (types, *_) in found.items() if "string" not in types] == ["others"]
    assert all(found[f"alone {n}"][0] == ["string"] for n in range(len(strings)))


def test_a_large_collection_is_sampled_but_loses_no_rare_field_or_type(storage, monkeypatch):
    monkeypatch.setattr(field_usage, "SAMPLE_SIZE", 40)
    monkeypatch.setattr(field_usage, "_RARE", 10)
    rows = {n: {"price": n} | ({"even": True} if n % 2 == 0 else {}) for n in range(120)}
    rows[77] = {"price": "77", "rare": 1}
    add(storage, rows.items())
    found = described(storage, "images")
    assert found["price"] == (["string", "number"], 120, True)
    assert found["even"] == (["boolean"], pytest.approx(60, abs=6), True)
    assert found["rare"] == (["number"], 1, False)


def test_the_route_lists_both_kinds_page_by_page(shared_http):
    whole = ok(shared_http.get("/v1/fields"))
    price = {"name": "metadata.price", "types": ["number"], "count": 6, "estimated": False}
    assert price in whole["images"]
    assert {field["name"]: field["count"] for field in whole["texts"]} == {"id": 12, "text": 12}
    first = ok(shared_http.get("/v1/fields?limit=3"))
    rest = ok(shared_http.get("/v1/fields", params={"cursor": first["next_cursor"]}))
    assert len(first["images"]) == 3
    assert (first["images"] + rest["images"], rest["next_cursor"]) == (whole["images"], None)
    assert "next_cursor" in refused(shared_http.get("/v1/fields?cursor=%00"), 422)
    for kind in ("images", "texts"):
        for field in whole[kind]:
            body = {"target": kind, "filter": {field["name"]: {"$exists": True}}, "facets": []}
            assert ok(shared_http.post("/v1/search", json=body))["total"] == field["count"]


def test_the_command(library):
    assert "metadata.price\tnumber\t6\n" in cli("fields", "--data-dir", library, "--tsv").stdout
    listed = cli_json("fields", "--data-dir", library, "--target", "texts")
    assert [field["name"] for field in listed] == ["id", "text"]
