"""Tests which new files under an old name are edits."""

import io
import itertools
import random

import pytest
from PIL import Image
from skimage.data import stereo_motorcycle

from benchmarks.edits import EDITS
from crosslens.media.edits import is_edit
from crosslens.media.images import THUMBNAIL_SIDE, Picture, as_jpeg
from crosslens.media.tiles import thumbnail_box
from tests.support.api import by_name, listed, ok
from tests.support.library import exif
from tests.support.photos import blotches, picture, receipt, saved

pytestmark = pytest.mark.tiny


def thumbnail(image):
    return Image.open(io.BytesIO(as_jpeg(image.copy(), THUMBNAIL_SIDE)))


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_looks_like_its_photo(kind):
    photo = picture("astronaut")
    assert is_edit(thumbnail(photo), EDITS[kind](photo, random.Random(0)))


def test_another_picture_does_not_even_of_the_same_scene_or_layout():
    left, right = map(Image.fromarray, stereo_motorcycle()[:2])
    first, second = (Image.open(io.BytesIO(receipt(number))) for number in (48213, 48219))
    cat, dot = picture("cat"), Image.new("RGB", (1, 1))
    panned = cat.crop((0, 0, 300, 300)), cat.crop((100, 0, 400, 300))
    for old, new in (left, right), (first, second), panned, (cat, left), (dot, cat), (cat, dot):
        assert not is_edit(thumbnail(old), new)
    assert is_edit(thumbnail(first), first.rotate(90, expand=True))


@pytest.mark.parametrize("size", [(200, 40_000), (1500, 300)])
def test_a_long_picture_looks_like_the_part_that_its_thumbnail_shows(size):
    long = Image.new("RGB", size)
    for start in range(0, 2000, 300):
        long.paste(
            picture("cat" if start % 600 else "coffee"), (start, 0) if size[0] > 200 else (0, start)
        )
    old = thumbnail(Picture(long, *size, "image/png", {}).part(thumbnail_box(*size)))
    assert is_edit(old, long.convert("L"))
    assert not is_edit(old, Image.new("RGB", (5000, 2)))


def test_blurred_pictures_are_not_each_others_edits():
    blurs = [Image.open(io.BytesIO(blotches(seed))).resize((64, 64)) for seed in range(30, 40)]
    assert not any(is_edit(*pair) for pair in itertools.combinations(blurs, 2))


@pytest.fixture
def save(empty, scan, root):
    """Give a function that saves a picture under one name, and says if that has the first's id."""

    def write(image, taken="2020:01:01 10:00:00"):
        (root / "c.jpg").write_bytes(saved(image, exif=exif(DateTimeOriginal=taken)))
        scan()
        return by_name(empty)["c.jpg"]

    name = write(picture("cat"))["id"]
    ok(empty.patch(f"/v1/images/{name}", json={"metadata": {"n": 1}, "captions": ["Zuzu"]}))

    def save(*arguments):
        item = write(*arguments)
        typed = item["metadata"], [caption["text"] for caption in item["captions"]]
        assert typed == (({"n": 1}, ["Zuzu"]) if item["id"] == name else ({}, []))
        return item["id"] == name

    return save


def test_an_edit_is_found_even_after_another_photo_had_the_name(empty, save):
    cat = picture("cat")
    assert save(cat.rotate(90, expand=True))
    assert not save(picture("coffee"))
    assert save(cat.crop((50, 20, 400, 280)))
    assert len(listed(empty)) == 3


def test_the_time_of_the_shot_tells_a_retouch_from_the_next_shot(save):
    cat = picture("cat")
    retouched = EDITS["retouched"](cat, random.Random(0))
    assert save(cat, "2019:05:05 10:00:00")  # Only its date was corrected.
    assert not save(retouched, "2019:05:05 10:00:01")
    assert save(cat, "2019:05:05 10:00:00")
    assert save(retouched, "2019:05:05 10:00:00")


def test_a_turned_photo_is_an_edit_when_the_thumbnails_are_lost(empty, save):
    def lose_thumbnails():
        for sha256 in list(thumbnails := empty.context.reloader.current().thumbnails):
            thumbnails.delete(sha256)

    lose_thumbnails()
    assert save(picture("cat").rotate(90, expand=True))
    lose_thumbnails()
    assert not save(picture("coffee"))
