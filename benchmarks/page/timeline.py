"""Count the page's requests and tiles, in a large synthetic collection that has no files."""

import random
from functools import partial
from pathlib import Path
from statistics import median

import click
from playwright.sync_api import Page, expect

from benchmarks import synthetic
from benchmarks.page.browser import browser_page
from benchmarks.shared import hardware, milliseconds, started, work_option
from crosslens.cli.output import print_json

_JUMPS, _SCROLLS = 20, 200


def _settle(page: Page) -> None:
    page.wait_for_function(
        "() => document.querySelector('.tile') && !document.querySelector('.waiting')"
    )


def _jump(page: Page, month: str) -> None:
    page.get_by_label("Go to a month").select_option(label=month)
    expect(page.locator(".heading h2", has_text=month)).to_be_in_viewport()
    _settle(page)


@click.command(help=__doc__)
@click.option("--images", default=100_000, show_default=True)
@work_option
def main(images: int, work_dir: Path) -> None:
    data_dir, _ = synthetic.collection_of(images, synthetic.noise_images(), work_dir)
    calls, tiles = list[str](), list[int]()
    with (
        started("crosslens", "serve", "--data-dir", data_dir) as server,
        browser_page(1920, 1080) as page,
    ):
        page.route("**/thumbnail", lambda route: route.abort())
        page.on("request", lambda sent: calls.extend([sent.url] * (sent.resource_type == "fetch")))
        page.goto(str(server.http.base_url))
        expect(page.locator(".facet").first).to_be_visible()
        _settle(page)
        first_screen = [url.rpartition("/")[2] for url in calls]
        months = page.locator("#scrubber option").all_text_contents()
        wanted = [months[-1], *random.Random(0).sample(months, _JUMPS)]
        jumps = [milliseconds(partial(_jump, page, month)) for month in wanted]
        page.mouse.move(900, 600)
        for _ in range(_SCROLLS):
            page.mouse.wheel(0, 700)
            tiles.append(page.locator(".tile").count())
    print_json(
        {
            "hardware": hardware(),
            "calls_for_the_first_screen": first_screen,
            "months": len(months),
            "jump_ms": {"median": round(median(jumps)), "slowest": round(max(jumps))},
            "most_tiles": max(tiles),
        }
    )


if __name__ == "__main__":
    main()
