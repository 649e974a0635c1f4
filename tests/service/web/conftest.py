import shutil

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect, sync_playwright

from tests.support import pages
from tests.support.api import cli
from tests.support.library import LISBON, PORTO, SYDNEY, dng, exif, video
from tests.support.photos import collage, picture, saved
from tests.support.processes import Service
from tests.support.servers import program, wait_until

expect.set_options(timeout=pages.TIMEOUT)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")  # Without it, Playwright may not even start, so check first.
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium)
        yield opened
        opened.close()


@pytest.fixture
def page(browser):
    with pages.opened(browser) as opened:
        yield opened


@pytest.fixture
def phone(browser):
    with pages.opened(browser, **pages.PHONE) as opened:
        yield opened


@pytest.fixture
def service(library):
    """Serve the six photos, for a test that changes them."""
    with Service(data_dir=library) as started:
        yield started


@pytest.fixture(scope="module")
def six(_library, tmp_path_factory):
    """Serve the six photos, for tests that only read."""
    folder = shutil.copytree(_library, tmp_path_factory.mktemp("six") / "data")
    with Service(data_dir=folder) as started:
        yield started


def _taken(name, date, position, kind="JPEG"):
    return saved(
        picture(name), kind, exif=exif(position, DateTimeOriginal=f"{date} 10:30:00").tobytes()
    )


def _screenshot():
    image = Image.new("RGB", (900, 600), "white")
    for down, line in ((60, "Your parcel is on its way"), (420, "<b>Zorvath</b> 48213")):
        ImageDraw.Draw(image).text((60, down), line, "black", ImageFont.load_default(48))
    return saved(image, "PNG")


@pytest.fixture(scope="session")
def _family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family") / "Pictures"
    files = {
        "2024/Trip/cat.jpg": _taken("cat", "2024:07:02", LISBON),
        "2024/Trip/coffee.heic": _taken("coffee", "2024:07:01", LISBON, "HEIF"),
        "2024/Home/rocket.jpg": _taken("rocket", "2024:02:01", PORTO),
        "2012/astronaut.jpg": _taken("astronaut", "2012:04:01", SYDNEY),
        "2012/IMG_20120405_103000.png": saved(picture("motorcycle"), "PNG"),
        "coins.dng": dng(
            picture("coins").resize((1500, 1200)), picture("coins").resize((1500, 1200))
        ),
        "parcel.png": _screenshot(),
        "long.jpg": collage("rocket", "rocket", "rocket", "rocket", "coffee", across=False),
        "clip.mp4": video([picture("astronaut"), picture("motorcycle")]),
        "old.avi": video([picture("coins")], kind="avi", codec="mpeg4"),
        "broken.jpg": b"no picture",
        "notes.txt": b"no picture",
        "captions.jsonl": b'{"image": "parcel.png", "caption": "A note"}\n{"image"\n',
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    cli("index", folder, "--data-dir", folder.with_name("data"), "--ocr", status=None)
    return folder


@pytest.fixture(scope="module")
def family(_family):
    """Serve a folder with dates, places and every kind of item."""
    with Service(_family, data_dir=_family.with_name("data"), ocr=True) as started:
        started.wait_for_folder()
        wait_until(lambda: started.http.get("/v1/info").json()["ocr"])
        yield started
