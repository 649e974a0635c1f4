"""Measure the memory of a server with 1,000 photos, after a scan, uploads, OCR and searches.

FOLDER holds captioned photos. The stored photos are synthetic, but for those that are added here.
"""

import io
import shutil
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import click
import torch
from PIL import Image, ImageDraw

from benchmarks import synthetic
from benchmarks.known_words import known_word_queries
from benchmarks.shared import Server, cache_option, hardware, per_second, started, work_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens_models.data.feature_cache import FeatureCache

_PHOTOS = 1000
_TYPO = "Lisbn"  # To correct it, the server loads most of its dictionaries.


def _screenshot(lines: list[str]) -> bytes:
    image, file = Image.new("RGB", (1920, 1200), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((40, 40), "\n".join(lines), "black", font_size=28, spacing=20)
    image.save(file, "PNG")
    return file.getvalue()


def _post_file(server: Server, route: str, data: bytes) -> None:
    server.http.post(route, files={"file": ("photo", data)}).raise_for_status()


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option(
    "--added",
    default=12,
    help="So many 12-megapixel photos are scanned, and as many sent.",
    show_default=True,
)
@work_option
@cache_option
def main(folder: Path, added: int, work_dir: Path, cache: FeatureCache) -> None:
    photos = load_dataset(folder)
    kept, _ = synthetic.collection_of(_PHOTOS, synthetic.real_images([photos], cache), work_dir)
    jpegs = synthetic.twelve_megapixel_jpegs(photos, 2 * added)
    queries = [query for _, query in islice(known_word_queries(), 5 * added)]
    queries += [*photos.texts[: 5 * added], _TYPO]
    report: dict[str, Any] = {"hardware": hardware(), "torch": torch.__version__}
    with tempfile.TemporaryDirectory(dir=work_dir) as scratch:
        data, watched = shutil.copytree(kept, Path(scratch, "data")), Path(scratch, "album")
        watched.mkdir()
        for number, jpeg in enumerate(jpegs[:added]):
            (watched / f"{number}.jpg").write_bytes(jpeg)
        with started("crosslens", "serve", watched, "--data-dir", data, ocr="true") as server:
            report["at_the_start"] = server.memory_megabytes()
            server.wait_until_idle()
            report["after_a_scan"] = server.memory_megabytes()
            uploads = [*jpegs[added:], _screenshot(list(photos.texts[:added]))]
            per_second(partial(_post_file, server, "/v1/images"), uploads, 4)
            server.wait_until_idle()
            report["after_uploads_and_ocr"] = server.memory_megabytes()
            per_second(partial(server.search, explain=True), queries, 8)
            per_second(partial(_post_file, server, "/v1/search/image"), jpegs[:2], 2)
            report["after_searches"] = server.memory_megabytes()
            info = server.http.get("/v1/info").json()
    print_json(report | {name: info[name] for name in ("counts", "ocr", "devices")})


if __name__ == "__main__":
    main()
