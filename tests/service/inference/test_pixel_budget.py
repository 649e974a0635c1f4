import threading

import pytest
from PIL import Image

from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.inference.pixel_budget import PixelBudget
from tests.support.photos import blotches

ONE_LARGE_PICTURE = 64_000_000


def test_a_picture_waits_until_a_large_one_has_made_room():
    budget, events = PixelBudget(ONE_LARGE_PICTURE + 1000), []

    def decode_another():
        with budget.reserve():
            events.append("the second began")

    with budget.reserve() as keep:
        keep(Image.new("RGB", (20, 20)))
        (second := threading.Thread(target=decode_another, daemon=True)).start()
        second.join(0.05)
        events.append("the first shrank")
        keep(Image.new("RGB", (10, 10)))
        second.join(120)
        assert events == ["the first shrank", "the second began"]


@pytest.mark.tiny
def test_a_scan_with_large_batches_holds_only_the_pictures_that_fit(empty, tmp_path, monkeypatch):
    context, held, counts = empty.context, [], []
    engine, collection = context.engine, context.reloader.current()
    encode = engine.encode_view

    def counted(*arguments):
        held.append(None)
        counts.append(len(held))
        try:
            return encode(*arguments)
        finally:
            held.pop()

    # There is room for two pictures of 32 by 32 pixels, while one more is decoded.
    monkeypatch.setattr(engine, "pixel_budget", PixelBudget(ONE_LARGE_PICTURE + 2 * 4096))
    monkeypatch.setattr(engine, "image_batch", 64)
    monkeypatch.setattr(engine, "encode_view", counted)
    (root := tmp_path / "photos").mkdir()
    for number in range(20):
        (root / f"{number}.png").write_bytes(b"no picture" if number == 7 else blotches(number))
    report = FolderScan(engine, context.settings).run(collection, open_source(collection, root))
    assert (report.added, report.failed) == (19, 1) and max(counts) <= 3
