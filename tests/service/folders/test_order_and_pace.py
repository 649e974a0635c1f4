import logging
import os
from itertools import count
from types import SimpleNamespace

import pytest
from PIL import ExifTags, Image

from crosslens.folders import order, pace
from crosslens.folders.listing import list_images
from crosslens.folders.reconcile import Arrival, SeenFile
from crosslens.folders.report import ScanReport, combine_reports
from crosslens.folders.sources import open_source
from crosslens.folders.watch import SourceWatch
from crosslens_index.catalogue import locations
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny


def write(path, year, content):
    path.write_bytes(content)
    os.utime(path, (0, (year - 1970) * 365.25 * 86400))


def taken_in(year, path, edited="2026:01:01 00:00:00"):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = edited
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{year}:05:06 07:08:09"
    Image.new("RGB", (8, 8)).save(path, exif=exif.tobytes())


def in_order(folder):
    stamps = sorted(list_images(folder).stamps.items())
    arrivals = [Arrival(SeenFile(path, stamp, None), None) for path, stamp in stamps]
    source = SimpleNamespace(file=lambda path: folder / os.fsdecode(path))
    groups = order.newest_first(source, arrivals)
    return ([arrival.file.path.decode() for arrival in group] for group in groups)


def test_photos_are_ordered_by_exif_then_by_name_then_by_their_files_time(tmp_path):
    taken_in(2004, tmp_path / "a.jpg")
    taken_in(2020, tmp_path / "b.jpg")
    taken_in(2012, tmp_path / "c.tif")
    write(tmp_path / "IMG_20080102_030405.png", 2025, blotches(0))
    write(tmp_path / "d.png", 2016, blotches(1))
    write(tmp_path / "e.png", 1960, blotches(2))
    names = ["b.jpg", "d.png", "c.tif", "IMG_20080102_030405.png", "a.jpg", "e.png"]
    assert list(in_order(tmp_path)) == [[name] for name in names]


def test_the_first_photo_waits_for_few_files_to_be_read(tmp_path, monkeypatch):
    for number in range(20):
        write(tmp_path / f"{number}.png", 2000 + number, b"x" * number)
    reads, peek = [], order._peek
    monkeypatch.setattr(order, "_peek", lambda *given: reads.append(given) or peek(*given))
    assert (next(in_order(tmp_path)), len(reads)) == (["19.png"], 1)

    monkeypatch.setattr(order, "_MAX_READS_PER_PHOTO", 5)
    for number in range(20):  # A copy of the folder has lost the files' times.
        write(tmp_path / f"{number}.png", 2025, b"2001:02:03 04:05:06" + b"x" * number)
    groups = in_order(tmp_path)
    next(groups)
    assert (len(reads), len(list(groups))) == (1 + 5, 19)


def test_a_scan_begins_with_the_newest_and_adds_copies_in_the_order_of_their_paths(
    empty, scan, tmp_path, monkeypatch
):
    monkeypatch.setattr(empty.context.engine, "image_batch", 1)
    (folder := tmp_path / "years").mkdir()
    for number in range(9):
        write(folder / f"{number}.png", 2000 + number, blotches(number))
    write(folder / "copy of 0.png", 2024, blotches(0))
    collection = empty.context.reloader.current()
    scan(folder)
    paths = [os.fsencode(path.name) for path in folder.iterdir()]
    with collection.read() as reader:
        rows = locations.at_paths(reader, open_source(collection, folder).pk, paths)
    added = [row.path.decode() for row in sorted(rows, key=lambda row: row.image_pk)]
    assert added[0] in ("8.png", "7.png", "6.png")  # Three are begun at once.
    assert added.index("0.png") < added.index("copy of 0.png")


def test_a_scan_says_how_long_it_has_left(empty, scan, root, monkeypatch, caplog):
    scan()
    for number in range(4):
        (root / f"{number}.png").write_bytes(blotches(10 + number))
    note_file, ends = pace.Pace.note_file, count(500, 100)
    monkeypatch.setattr(pace.Pace, "note_file", lambda self, _: note_file(self, next(ends)))
    context, estimates = empty.context, []
    source = open_source(context.reloader.current(), root)
    watch = SourceWatch(context.reloader, context.engine, context.settings, source)

    def note(report):
        estimates.append(report.seconds_left)
        watch._publish(report)

    with caplog.at_level(logging.INFO):
        scan(on_progress=note)
    assert (estimates[-4:], set(estimates[:-4])) == ([200, 100, 0, None], {None})
    assert "Indexing the source 'photos': 4 of 6 files, about 3 min left." in caplog.messages


def test_several_sources_have_as_long_left_as_the_slowest():
    reports = [ScanReport(seconds_left=seconds) for seconds in (30, None, 90)]
    assert combine_reports(reports).seconds_left == 90
