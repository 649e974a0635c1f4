"""Tests of the limits on what a request may cost."""

import json
import struct
import zlib

import pytest
from PIL import Image

from crosslens.api import shared
from crosslens.search import presenting
from tests.support.api import batch, cli_json, ids, listed, ok, refused, search, serving, upload
from tests.support.photos import blotches, saved

pytestmark = pytest.mark.tiny


def png_header(width, height, colour=2):
    """Return a PNG with no pixels, so that only a check of its header can name its size."""
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, colour, 0, 0, 0), b"IDAT"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))
        for data in chunks
    )


@pytest.mark.parametrize(
    ("size", "setting"),
    [((40_000_000, 1), "SIDE"), ((1, 40_000_000), "SIDE"), ((12_000, 12_000), "DECODED_BYTES")],
)
def test_a_costly_image_is_refused_from_its_header(shared_http, size, setting):
    file = png_header(*size)
    searched = shared_http.post("/v1/search/image", files={"file": file})
    for answer in (upload(shared_http, file), searched):
        assert f"CROSSLENS_MAX_{setting}" in refused(answer, 413)


def test_a_folders_own_files_have_no_limit_on_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSLENS_MAX_DECODED_BYTES", "1000")
    (tmp_path / "a.png").write_bytes(blotches(0))
    assert cli_json("index", tmp_path, "--data-dir", tmp_path / "data")["added"] == 1


def test_the_longest_image_that_is_allowed_is_read(empty):
    for size in ((100_000, 1), (1, 100_000)):
        item = ok(upload(empty, saved(Image.new("RGB", size, "red"), "PNG")))
        assert (item["file"]["width"], item["file"]["height"]) == size


def test_metadata_has_a_limit_on_values_that_spares_what_is_stored(library):
    many = {"metadata": {"list": [0] * 3000}}
    with serving(library, max_metadata_values=5000) as http:
        ok(http.patch("/v1/images/cat", json=many))
    with serving(library) as http:
        assert "MAX_METADATA_VALUES" in refused(http.patch("/v1/images/coins", json=many), 413)
        changed = ok(http.patch("/v1/images/cat", json={"metadata": {"price": 9}}))
        assert changed["metadata"] == {"price": 9, "group": 1, "list": [0] * 3000}
        refused(http.patch("/v1/images/cat", json={"metadata": {"more": 1}}), 413)


@pytest.mark.parametrize("where", [{"$and": [{}] * 1100}, {"$or": [{"$not": {}}] * 1100}])
def test_empty_filters_count(shared_http, where):
    answer = shared_http.post("/v1/search/text", json={"query": "a", "filter": where})
    assert "100 conditions" in refused(answer, 422)


def test_a_flood_of_unknown_fields_is_one_error(shared_http):
    answer = shared_http.post("/v1/search/text", json=dict.fromkeys(map(str, range(1000)), 0))
    assert "1,000 fields" in refused(answer, 422)


def test_a_heavy_answer_is_paged_or_refused(empty, monkeypatch):
    lines = [{"id": f"t{n}", "text": "a cat", "metadata": {"a": [0] * 1000}} for n in range(30)]
    assert ok(batch(empty, lines))["failed"] == 0
    for module in (shared, presenting):
        monkeypatch.setattr(module, "ANSWER_BYTES", 2_000_000)
    items, cursor, pages = [], "0", 0
    while cursor:
        page = ok(empty.get(f"/v1/texts?cursor={cursor}"))
        items, cursor, pages = items + page["items"], page["next_cursor"], pages + 1
    assert (ids(items), pages) == (ids(lines), 3)
    answer = empty.post("/v1/search/text", json={"query": "a cat", "target": "texts", "k": 30})
    assert "at most 13 hits" in refused(answer, 413)
    assert len(search(empty, "a cat", target="texts", k=13)) == 13


def test_a_batch_has_a_limit_on_lines_and_then_changes_nothing(tmp_path):
    with serving(tmp_path, max_batch_lines=2) as http:
        assert "MAX_BATCH_LINES" in refused(batch(http, [{"text": "a"}] * 3), 413)
        assert listed(http, "texts") == {}
        assert ok(batch(http, [{"text": "a"}, "", "", {"text": "b"}]))["succeeded"] == 2


def test_a_patch_from_1_to_true_is_stored(http):
    for value in (1, True, 1.0, 1):
        ok(http.patch("/v1/images/cat", json={"metadata": {"flag": value}}))
        assert json.dumps(listed(http)["cat"]["metadata"]["flag"]) == json.dumps(value)
        assert len(search(http, "a", filter={"metadata.flag": True})) == (value is True)
