import io
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from crosslens.inference import turns
from crosslens.maintenance.facts_backfill import FactsBackfill
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import cli, metric, ok, search_image, upload
from tests.support.library import hdr_levels
from tests.support.photos import collage, photo, picture, saved


def test_a_long_picture_gains_tiles_and_a_misread_one_its_colours(empty, monkeypatch):
    coffee, chunks = picture("coffee"), PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([9, 16, 0, 1]))
    hdr = Image.fromarray((255 * hdr_levels(coffee, 16)).round().astype(np.uint8))
    with monkeypatch.context() as older:
        older.setattr("crosslens.ingest.prepare.tiles_of", lambda *_: [])
        older.setattr("crosslens.media.opening._colours", lambda *_: None)
        ok(upload(empty, saved(hdr, "PNG", pnginfo=chunks), id="hdr"))
        ok(upload(empty, collage("coins", "rocket", "cat"), id="wide"))
        ok(upload(empty, saved(picture("rocket"), "PNG"), id="plain"))
    context, collection = empty.context, empty.context.reloader.current()
    with collection.write() as writer:
        for image in writer.find(ImageItem):
            writer.amend(replace(image, facts=None))
    before = search_image(empty, photo("coffee"))[0]["score"]
    encoded = metric(empty, "crosslens_encoded_total", kind="image")

    *_, report = FactsBackfill(context.engine).run(collection)
    assert report.done == 3
    assert metric(empty, "crosslens_encoded_total", kind="image") == encoded + 1 + 3
    assert search_image(empty, photo("cat"))[0]["tile"][2] == 1
    assert search_image(empty, photo("coffee"))[0]["score"] > before
    small = Image.open(io.BytesIO(empty.get("/v1/images/hdr/thumbnail").content))
    assert np.abs(np.asarray(small, float) - coffee.resize(small.size)).mean() < 6
    cli("check", "--dry-run", "--data-dir", context.settings.data_dir)


@pytest.mark.tiny
def test_a_backfill_keeps_still_during_a_search(empty, monkeypatch):
    ok(upload(empty, photo("cat"), id="cat"))
    collection, is_awaited = empty.context.reloader.current(), threading.Event()
    with collection.write() as writer:
        writer.amend(replace(writer.get(ImageItem, id="cat"), facts=None))

    class Search(turns.Turn):
        def wait(self, seconds):
            is_awaited.set()
            super().wait(seconds)

    monkeypatch.setattr(turns, "_MAX_PAUSE_SECONDS", 100)
    (search := Search()).begin(is_search=True)
    search.stop_clock()
    with ThreadPoolExecutor() as pool:
        reports = pool.submit(list, FactsBackfill(empty.context.engine).run(collection))
        try:
            assert is_awaited.wait(60)
            assert not reports.done()
        finally:
            search.end()
    assert reports.result()[-1].done == 1
