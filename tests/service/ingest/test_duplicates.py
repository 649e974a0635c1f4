import io
import random

import pytest
from PIL import Image

from benchmarks.searching.layouts import LAYOUTS, series
from crosslens.ingest import duplicates
from crosslens.maintenance.duplicates_backfill import DuplicatesBackfill
from crosslens.media.difference import difference, in_grey
from tests.support.api import cli, ok, search, serving, upload
from tests.support.catalogues import sql
from tests.support.photos import picture, saved

pytestmark = pytest.mark.tiny


def pages(layout, count, change="one number"):
    return series(LAYOUTS[layout], change, count, picture("cat"), random.Random(7))


def shrunk(page, scale, quality=60):
    return saved(page.resize([round(scale * side) for side in page.size]), quality=quality)


def grey(data):
    return in_grey(Image.open(io.BytesIO(data)))


def groups(http, field="id"):
    items = ok(http.get("/v1/duplicates"))["items"]
    return sorted(sorted(image[field] for image in group["images"]) for group in items)


def backfill(http):
    *_, report = DuplicatesBackfill(http.context.settings).run(http.context.reloader.current())
    return report.done, report.waiting


@pytest.mark.parametrize("layout", ["invoice", "receipt", "chat", "slide", "ticket", "desktop"])
def test_one_digit_tells_documents_apart_and_compression_does_not(layout):
    first, second = pages(layout, 2)
    assert difference(in_grey(first), in_grey(second)) > 1
    assert difference(grey(saved(first, quality=50)), grey(saved(second, quality=70))) > 1
    assert difference(in_grey(first), grey(shrunk(first, 0.5))) <= 1


@pytest.mark.parametrize("name", ["astronaut", "motorcycle", "coins"])
def test_a_photo_is_known_however_roughly_it_was_shrunk(name):
    photo = picture(name)
    rough = photo.resize((photo.width // 3, photo.height // 3), Image.Resampling.NEAREST)
    for copy in rough, photo.reduce(3):
        assert difference(in_grey(photo), grey(saved(copy))) <= 1


def test_each_document_is_grouped_with_its_own_copy_and_none_is_hidden(empty):
    receipts = pages("receipt", 4)
    for name, data in [
        ("0-small", shrunk(receipts[0], 0.6)),
        *((str(number), saved(page, "PNG")) for number, page in enumerate(receipts)),
        ("2-small", shrunk(receipts[2], 0.5)),
    ]:
        ok(upload(empty, data, id=name))
    assert groups(empty) == [["0", "0-small"], ["2", "2-small"]]
    cursor = ok(empty.get("/v1/duplicates?limit=1"))["next_cursor"]
    assert len(ok(empty.get("/v1/duplicates", params={"cursor": cursor}))["items"]) == 1
    hits = search(empty, "a receipt", collapse_duplicates=True)
    assert sorted(hit["id"][0] for hit in hits) == list("0123")


@pytest.fixture(scope="module")
def ambiguous():
    """Return two tickets, and a copy of the first that is too small to show their difference."""
    first, second = pages("ticket", 2)
    files = {"a": saved(first, "PNG"), "b": saved(second, "PNG"), "tiny": shrunk(first, 0.2, 90)}
    assert all(difference(grey(files[name]), grey(files["tiny"])) <= 1 for name in "ab")
    return files


@pytest.mark.parametrize(("quality", "expected"), [(90, [["a", "tiny"]]), (40, [])])
def test_a_copy_that_passes_for_two_documents_joins_one_only_if_clearly_nearer(
    empty, ambiguous, quality, expected
):
    files = ambiguous | {"tiny": shrunk(pages("ticket", 2)[0], 0.2, quality)}
    for order in ("a", "b", "tiny"), ("b", "tiny", "a"), ("tiny", "a", "b"):
        for name in order:
            ok(upload(empty, files[name], id=name))
        assert groups(empty) == expected, order
        for name in order:
            assert empty.delete(f"/v1/images/{name}").is_success


def test_two_comparisons_at_once_chain_nothing(empty, ambiguous, monkeypatch):
    ok(upload(empty, ambiguous["tiny"], id="tiny"))
    is_news = duplicates._Comparison.is_news

    def overtaken(comparison, group):
        monkeypatch.undo()
        ok(upload(empty, ambiguous["a"], id="a"))
        return is_news(comparison, group)

    monkeypatch.setattr(duplicates._Comparison, "is_news", overtaken)
    ok(upload(empty, ambiguous["b"], id="b"))
    assert groups(empty) == [["a", "tiny"]]


def test_a_copy_waits_for_a_file_that_is_offline_or_missing(tmp_path):
    data, cat = tmp_path / "data", picture("cat")
    (disk := tmp_path / "disk").mkdir()
    cat.save(disk / "cat.png")
    picture("coffee").save(disk / "coffee.png")
    cli("index", disk, "--data-dir", data)
    with serving(data) as http:
        away = disk.rename(tmp_path / "away")
        ok(upload(http, shrunk(cat, 0.5), "half.jpg"))
        writes = sql(data, "SELECT sequence FROM state")
        assert (backfill(http), groups(http)) == ((0, 1), [])
        assert sql(data, "SELECT sequence FROM state") == writes
        away.rename(disk)
        assert (backfill(http), groups(http, "name")) == ((1, 0), [["cat.png", "half.jpg"]])

        (disk / "cat.png").rename(tmp_path / "cat.png")
        cli("index", disk, "--data-dir", data)
        ok(upload(http, shrunk(cat, 0.4), "less.jpg"))
        assert groups(http, "name") == [["half.jpg", "less.jpg"]]
        (tmp_path / "cat.png").rename(disk / "cat.png")
        cli("index", disk, "--data-dir", data)
        assert groups(http, "name") == [["cat.png", "half.jpg", "less.jpg"]]
