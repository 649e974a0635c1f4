"""Measure how often text in pictures is found, its effect on ordinary captions, and OCR's time.

FOLDER holds captioned photos. Their captions are the queries, and aren't stored.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from statistics import fmean

import click
from more_itertools import consume
from tqdm import tqdm

from benchmarks import synthetic
from benchmarks.searching.documents import Document, document
from benchmarks.shared import hardware, plain_engine, started, work_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.collection.collection import Collection
from crosslens.folders.datasets import load_dataset
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.maintenance.ocr_backfill import OcrBackfill
from crosslens.settings import Settings
from crosslens_models.data.datasets import Dataset


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def index_files(data_dir: Path, name: str, files: dict[str, bytes]) -> dict[str, float]:
    """Index the files, and return the CPU seconds per file. A resumed run understates them."""
    (folder := data_dir.with_name(name)).mkdir(parents=True, exist_ok=True)
    for file, data in files.items():
        if not (folder / file).exists():
            (folder / file).write_bytes(data)
    settings = Settings.model_construct(data_dir=data_dir)
    with plain_engine() as engine, Collection(settings, engine) as collection:
        engine.prepare_images(collection.bundle)
        source, scan = open_source(collection, folder), FolderScan(engine, settings)
        vectors = _cpu_seconds(lambda: scan.run(collection, source))
        ocr = _cpu_seconds(lambda: consume(tqdm(OcrBackfill(settings).run(collection), name)))
    return {"vectors": round(vectors / len(files), 3), "ocr": round(ocr / len(files), 3)}


def _searched(data_dir: Path, dataset: Dataset, documents: list[Document]) -> dict[str, object]:
    outcomes, changed, unanswered = defaultdict[str, list[bool]](list), [], list[str]()
    with started("crosslens", "serve", "--data-dir", data_dir) as server:

        def first(query: str, **options: bool) -> tuple[str, bool]:
            """Return the first hit's name, and whether a keyword put it first."""
            for hit in server.search(query, k=1, **options)["results"]:
                return PurePosixPath(hit["name"]).stem, bool(hit["matches"])
            unanswered.append(query)  # The query names a date that no photo has.
            return "", False

        for number, (kind, _, word, digits) in enumerate(documents):
            for query in word, digits:
                is_right = first(query)[0] == f"document-{number}"
                outcomes[kind].append(is_right)
                outcomes["all_documents"].append(is_right)
        for text, photo in zip(tqdm(dataset.texts, "Captions"), dataset.owners, strict=True):
            (name, by_keyword), right = first(text), PurePosixPath(dataset.names[photo]).stem
            plain = first(text, keywords=False)[0] if by_keyword else name
            outcomes["captions"].append(name == right)
            outcomes["captions_without_keywords"].append(plain == right)
            if name != plain:
                changed.append(text)
    percents = {name: round(100 * fmean(rights), 2) for name, rights in outcomes.items()}
    return {
        "first_percent": percents,
        "captions_whose_first_hit_changed": changed,
        "captions_with_no_hit": unanswered,
    }


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--documents", "count", default=100, show_default=True)
@click.option("--camera-photos", default=60, show_default=True, help="Enlarged to 12 megapixels.")
@work_option
def main(folder: Path, count: int, camera_photos: int, work_dir: Path) -> None:
    dataset, data_dir = load_dataset(folder), work_dir / "pictures"
    photos = {PurePosixPath(name).name: dataset.read(n) for n, name in enumerate(dataset.names)}
    documents = [document(seed, dataset.image(seed, None)) for seed in range(count)]
    endings = {"receipt": "jpg", "phone": "png", "desktop": "png"}
    pages = {f"document-{n}.{endings[page.kind]}": page.data for n, page in enumerate(documents)}
    jpegs = synthetic.twelve_megapixel_jpegs(dataset, camera_photos)
    large = {f"{n}.jpg": jpeg for n, jpeg in enumerate(jpegs)}
    seconds = {
        "photos": index_files(data_dir, "photos", photos),
        "documents": index_files(data_dir, "documents", pages),
        "camera": index_files(work_dir / "large", "camera", large),
    }
    click.echo(json.dumps(seconds), err=True)
    searches = _searched(data_dir, dataset, documents)
    print_json({"hardware": hardware(), "cpu_seconds": seconds, **searches})


if __name__ == "__main__":
    main()
