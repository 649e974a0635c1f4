"""Save the README's picture, which shows the hits of a search above its opened first hit."""

import io
import tempfile
from importlib.resources import files
from pathlib import Path

import click
from PIL import Image
from playwright.sync_api import Page, expect

from benchmarks.page.browser import browser_page
from benchmarks.shared import started

_WIDTH, _HEIGHTS, _GAP = 1280, (640, 520), 8
# These photos of scikit-image are CC0 or in the public domain.
_PHOTOS = "coffee.png chelsea.png astronaut.png rocket.jpg camera.png hubble_deep_field.jpg".split()


def _screenshot(page: Page) -> Image.Image:
    page.wait_for_function("() => [...document.images].every((image) => image.complete)")
    return Image.open(io.BytesIO(page.screenshot()))


@click.command(help=__doc__)
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--query", default="a cup and a spoon, with no cat", show_default=True)
def main(out: Path, query: str) -> None:
    sheet = Image.new("RGB", (_WIDTH, sum(_HEIGHTS) + _GAP), "white")
    with (
        tempfile.TemporaryDirectory() as data_dir,
        started("crosslens", "serve", "--data-dir", data_dir) as server,
        browser_page(_WIDTH, _HEIGHTS[0]) as page,
    ):
        for name in _PHOTOS:
            photo = name, (files("skimage.data") / name).read_bytes()
            server.http.post("/v1/images", files={"file": photo}).raise_for_status()
        page.goto(str(server.http.base_url))
        page.fill("#query", query)
        page.press("#query", "Enter")
        expect(page.locator("#summary")).to_contain_text("match")
        expect(page.locator(".facet", has_text="JPEG")).to_have_count(0)
        expect(page.locator(".facet", has_text="PNG")).to_be_visible()
        expect(page.locator(".heading")).to_be_visible()
        sheet.paste(_screenshot(page))
        page.set_viewport_size({"width": _WIDTH, "height": _HEIGHTS[1]})
        page.locator(".tile > button").first.click()
        expect(page.locator(".box").first).to_be_visible()
        sheet.paste(_screenshot(page), (0, _HEIGHTS[0] + _GAP))
    sheet.save(out, quality=85, subsampling=0)


if __name__ == "__main__":
    main()
