"""Measure how often a rare word finds its screenshot in each script, and what that costs.

FOLDER holds photos. The baseline is OCR with only its built-in scripts.
"""

import io
import os
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import click
from PIL import Image

from benchmarks import synthetic
from benchmarks.searching.pictures import index_files
from benchmarks.searching.screenshots import SCRIPTS, screenshots
from benchmarks.shared import hardware, started
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens.media.images import decode_image
from crosslens_models.ocr import OcrReader
from crosslens_models.ocr_scripts import BUILT_IN, extra_scripts

EXTRA = [script for script in SCRIPTS if script not in BUILT_IN]


def _png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _found_first(scripts: Iterable[str], count: int, half: int) -> dict[str, object]:
    shots = {script: list(islice(screenshots(script, half), count)) for script in scripts}
    files = {f"{name}-{n}.png": _png(shots[name][n].image) for name in shots for n in range(count)}
    results: dict[str, object] = {"screenshots_in_each": count}
    with tempfile.TemporaryDirectory() as folder:
        index_files(data := Path(folder, "data"), "screenshots", files)
        with started("crosslens", "serve", "--data-dir", data) as server:
            for script, drawn in shots.items():
                unmatched, outranked = [], []
                for n, shot in enumerate(drawn):
                    hits = server.search(shot.word, k=len(files))["results"]
                    rank = [hit["name"] for hit in hits].index(f"{script}-{n}.png")
                    if not any(match["box"] for match in hits[rank]["matches"]):
                        unmatched.append(f"{shot.word} ({shot.font})")
                    elif rank:
                        outranked.append(f"{shot.word} (rank {rank + 1})")
                first = count - len(unmatched) - len(outranked)
                results[script] = {"first": first, "unmatched": unmatched, "outranked": outranked}
    return results


def _compared(files: Iterable[bytes]) -> dict[str, object]:
    """Read each file without the extra scripts and with them, counting Tesseract's time too."""
    readers = OcrReader(), OcrReader(extra_scripts(EXTRA))
    seconds, lines, lost, gained = [0.0, 0.0], 0, list[str](), list[str]()
    for reader in readers:  # The models load at their first use.
        reader.read(lambda _: next(screenshots("latin", 0)).image)
    for data in files:
        texts = []
        for n, reader in enumerate(readers):
            start = sum(os.times()[:4])
            reading = reader.read(lambda side: decode_image(io.BytesIO(data), side))  # noqa: B023
            seconds[n] += sum(os.times()[:4]) - start
            texts.append({line.text for line in reading.lines})
        lines += len(texts[0])
        lost += texts[0] - texts[1]
        gained += texts[1] - texts[0]
    return {
        "cpu_seconds_before_and_after": [round(value, 1) for value in seconds],
        "ratio": round(seconds[1] / seconds[0], 3),
        "lines_before": lines,
        "lost": lost,
        "gained": gained,
    }


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--screenshots", "count", default=40, show_default=True, help="In each script.")
@click.option("--script", "scripts", type=click.Choice(EXTRA), multiple=True, default=EXTRA)
@click.option("--photos", default=200, show_default=True, help="To count false text in.")
@click.option("--camera-photos", default=60, show_default=True, help="Enlarged to 12 megapixels.")
@click.option("--half", type=click.Choice(["even", "odd"]), default="odd", show_default=True)
def main(
    folder: Path,
    count: int,
    scripts: list[str],
    photos: int,
    camera_photos: int,
    half: str,
) -> None:
    dataset, odd = load_dataset(folder).half(half), int(half == "odd")
    report: dict[str, object] = {"hardware": hardware()}
    if count:
        report["rare_words"] = _found_first(scripts, count, odd)
    if photos:
        built_in = (shot for script in BUILT_IN for shot in islice(screenshots(script, odd), 6))
        report["built_in_scripts"] = _compared(_png(shot.image) for shot in built_in)
        report["photos"] = _compared(map(dataset.read, range(len(dataset))[:photos]))
    if camera_photos:
        report["camera"] = _compared(synthetic.twelve_megapixel_jpegs(dataset, camera_photos))
    print_json(report)


if __name__ == "__main__":
    main()
