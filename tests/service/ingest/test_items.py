import json
import shutil

import pytest

from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from crosslens_errors import ModelError
from crosslens_models.bundle_files import BUILT_IN
from tests.support.api import (
    batch,
    cli,
    cli_json,
    counts,
    ids,
    listed,
    metric,
    ok,
    refused,
    search,
    search_image,
    serving,
    upload,
)
from tests.support.catalogues import sql
from tests.support.photos import blotches, photo

pytestmark = pytest.mark.tiny


def stored_files(data_dir):
    return sorted(path.parts[-3] for path in data_dir.glob("*/??/*"))


def test_known_bytes_give_the_existing_item_and_left_out_fields_stay(http):
    before = http.get("/v1/images/cat")
    for again in (upload(http, photo("cat")), upload(http, photo("cat"), "cat.jpg", id="cat")):
        assert (again.status_code, again.json()) == (200, before.json())
        assert again.headers["etag"] == before.headers["etag"]
    assert metric(http, "crosslens_encoded_total") == 0


@pytest.mark.tiny(False)
def test_an_id_replaces_and_the_next_search_sees_it(http):
    replaced = upload(http, photo("rocket"), id="cat", caption=["Lift-off."])
    assert (replaced.status_code, replaced.json()["metadata"]["price"]) == (200, 1)
    assert [caption["text"] for caption in replaced.json()["captions"]] == ["Lift-off."]
    assert ids(search(http, "a rocket", k=2, keywords=False)) == ["cat", "rocket"]
    assert http.get("/v1/images/cat/file").content == photo("rocket")


def test_shared_bytes_are_stored_once_and_go_with_their_last_item(empty, tmp_path):
    for name in "ab":
        assert upload(empty, photo("cat"), id=name, caption=["A cat."]).status_code == 201
    assert stored_files(tmp_path / "data") == ["originals", "thumbnails"]
    assert empty.delete("/v1/images/a").status_code == 204
    assert empty.get("/v1/images/b/file").content == photo("cat")
    empty.delete("/v1/images/b")
    assert (counts(empty), stored_files(tmp_path / "data")) == ({"images": 0, "texts": 0}, [])
    assert search(empty, "a cat") == []
    assert "'b'" in refused(empty.get("/v1/images/b"), 404)


def test_patch_merges_and_honours_if_match(http):
    tag = {"If-Match": http.get("/v1/images/cat").headers["etag"]}
    patch = {"metadata": {"group": None, "new": {"a": 1}}}
    headers = tag | {"Content-Type": "application/merge-patch+json"}
    patched = http.patch("/v1/images/cat", content=json.dumps(patch), headers=headers)
    assert ok(patched)["metadata"] == {"price": 1, "new": {"a": 1}}
    refused(http.patch("/v1/images/cat", json=patch, headers=tag), 412)
    refused(http.delete("/v1/images/cat", headers=tag), 412)
    refused(upload(http, blotches(0), id="cat", headers=tag), 412)
    assert ids(search(http, "x", filter={"metadata.new.a": 1})) == ["cat"]


@pytest.mark.tiny(False)
def test_texts(http):
    text = {"text": "A lighthouse at night.", "metadata": {"a": 1}}
    first, again = (http.post("/v1/texts", json=text) for _ in range(2))
    assert (first.status_code, again.status_code, first.json()) == (201, 200, again.json())
    assert search(http, "a beacon in the dark", target="texts")[0]["id"] == first.json()["id"]
    assert http.delete(first.headers["location"]).status_code == 204
    refused(http.get(first.headers["location"]), 404)
    refused(http.post("/v1/texts", json={"text": "a", "image_id": "nobody"}), 404)


def test_a_cursor_lists_everything_once(http):
    seen, query = [], {"limit": 4}
    while query.get("cursor", "") is not None:
        page = ok(http.get("/v1/texts", params=query))
        seen, query["cursor"] = seen + ids(page["items"]), page["next_cursor"]
    assert seen == list(listed(http, "texts")) and len(seen) == 12


DEEP = json.loads('{"a":' * 9 + "1" + "}" * 9)


@pytest.mark.parametrize(
    ("data", "fields", "status", "cause"),
    [
        (b"hello", {}, 422, "not an image"),
        (b"", {}, 422, "empty"),
        (photo("cat")[:9000], {}, 422, "cut short"),
        (blotches(0), {"id": "a/b"}, 422, "id"),
        (blotches(0), {"caption": ["fine", " "]}, 422, "empty"),
        (blotches(0), {"metadata": '{"a": NaN}'}, 422, "nan"),
        (blotches(0), {"metadata": '{"a": "\\ud800"}'}, 422, "surrogate"),
        (blotches(0), {"metadata": "[1]"}, 422, "JSON object"),
        (blotches(0), {"metadata": "[" * 100_000}, 422, "not valid JSON"),
        (blotches(0), {"metadata": DEEP}, 422, "CROSSLENS_MAX_METADATA_DEPTH"),
        (blotches(0), {"metadata": {"a": "x" * 70_000}}, 413, "CROSSLENS_MAX_METADATA_BYTES"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_upload_names_its_cause_and_stores_nothing(
    empty, tmp_path, data, fields, status, cause
):
    assert cause in refused(upload(empty, data, **fields), status)
    assert (counts(empty), stored_files(tmp_path / "data")) == ({"images": 0, "texts": 0}, [])
    assert metric(empty, "crosslens_encoded_total") == 0


def test_an_upload_is_served_so_that_a_browser_never_runs_it(empty):
    item = ok(upload(empty, blotches(0) + b"<script>alert(1)</script>", "../é;x.html"))
    headers = empty.get(f"/v1/images/{item['id']}/file").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("image/png", "nosniff")
    assert "sandbox" in headers["content-security-policy"]
    assert headers["content-disposition"] == "inline; filename*=utf-8''%C3%A9%3Bx.html.png"
    cached = empty.get(
        f"/v1/images/{item['id']}/thumbnail", headers={"If-None-Match": headers["etag"]}
    )
    assert cached.status_code == 304


LINES = [
    {"id": 17, "file": "new/a.png", "captions": ["Blotches."], "metadata": {"n": 1}},
    "not json",
    {"op": "patch", "id": "cat", "metadata": {"price": 9}},
    "",
    {"id": "lost", "file": "absent.png"},
    {"op": "delete", "id": "coins"},
    {"id": "t", "text": "A note.", "image_id": "17"},
]


def test_a_batch_has_a_result_for_each_line_and_can_be_repeated(http):
    for statuses in ([201, 422, 200, 422, 204, 201], [200, 422, 200, 422, 200, 201]):
        report = ok(batch(http, LINES, {"a.png": blotches(0)}, {"Prefer": "respond-async"}))
        assert [(r["line"], r["status"]) for r in report["results"]] == list(
            zip([1, 2, 3, 5, 6, 7], statuses, strict=True)
        )
        items = listed(http)
        assert ("coins" in items, items["cat"]["metadata"]) == (False, {"price": 9, "group": 1})
        assert len(items["17"]["captions"]) == 2


def test_a_batch_reads_no_path(http, tmp_path):
    (tmp_path / "private.png").write_bytes(blotches(0))
    assert ok(batch(http, [{"file": str(tmp_path / "private.png")}]))["failed"] == 1


@pytest.mark.tiny(False)
def test_the_command_reads_the_same_manifest_while_a_server_runs(http, library, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/a.png").write_bytes(blotches(0))
    (tmp_path / "m.jsonl").write_text("\n".join(json.dumps(line) for line in LINES if line))
    report = cli_json("index", "--manifest", tmp_path / "m.jsonl", "--data-dir", library, status=1)
    assert (report["succeeded"], report["failed"]) == (4, 2)
    assert search_image(http, blotches(0))[0]["id"] == "17"
    assert "cat.jpg" in cli("search", "a cat", "-k", 1, "--explain", "--data-dir", library).stdout


def test_another_models_vectors_are_refused_with_the_remedy(library):
    with (
        pytest.raises(ModelError, match="crosslens reindex --model scan"),
        serving(library, model="scan"),
    ):
        pass


@pytest.fixture
def one_higher(tmp_path):
    """Copy the default bundle, and add 1 to every score."""
    config = shutil.copytree(BUILT_IN / "default", tmp_path / "custom") / "config.json"
    fields = json.loads(config.read_text())
    fields["scorer"]["offset"] += 1
    config.write_text(json.dumps(fields | {"name": "custom"}))
    return config.parent


@pytest.mark.tiny(False)
def test_a_search_with_another_scorer_uses_it_and_changes_nothing(library, one_higher):
    def best(*more):
        return cli_json("search", "a cat", "--data-dir", library, *more)["results"][0][
            "reranker_score"
        ]

    before, state = best(), sql(library, "SELECT * FROM state")
    assert best("--model", one_higher) == pytest.approx(before + 1, abs=1e-5)
    assert sql(library, "SELECT * FROM state") == state
    assert best() == before


@pytest.mark.parametrize("command", [["search", "a", "--model", "scan"], ["check", "--dry-run"]])
def test_reading_an_empty_collection_chooses_no_model(tmp_path, command):
    Storage(Settings(data_dir=tmp_path)).close()
    cli(*command, "--data-dir", tmp_path)
    assert sql(tmp_path, "SELECT bundle FROM state") == [(None,)]


@pytest.mark.tiny(False)
def test_a_new_scorer_encodes_nothing_and_the_data_keeps_a_copy(library, one_higher):
    with serving(library) as http:
        before = search(http, "a cat")[0]["reranker_score"]
    with serving(library, model=str(one_higher)):
        shutil.rmtree(one_higher)
    with serving(library) as http:
        assert ok(http.get("/v1/info"))["model"]["name"] == "custom"
        hit = search(http, "a cat")[0]
        assert (hit["id"], hit["reranker_score"]) == ("cat", pytest.approx(before + 1, abs=1e-5))
