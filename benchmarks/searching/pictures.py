"""Whether words in pictures are found, what that costs ordinary captions, and what OCR takes.

FOLDER has captioned photos. Their captions are the queries, and aren't stored.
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
from crosslens.maintenance.picture_reading import Reading
from crosslens.settings import Settings
from crosslens_models.data.datasets import Dataset


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _index(data_dir: Path, name: str, files: dict[str, bytes]) -> dict[str, float]:
    """Gives the CPU seconds for each file. In a run that resumes, they mean nothing."""
    (folder := data_dir.with_name(name)).mkdir(parents=True, exist_ok=True)
    for file, data in files.items():
        if not (folder / file).exists():
            (folder / file).write_bytes(data)
    settings = Settings.model_construct(data_dir=data_dir)
    with plain_engine() as engine, Collection(settings, engine) as collection:
        engine.prepare_images(collection.bundle)
        source, scan = open_source(collection, folder), FolderScan(engine, settings)
        vectors = _cpu_seconds(lambda: scan.run(collection, source))
        ocr = _cpu_seconds(lambda: consume(tqdm(Reading(settings).run(collection), name)))
    return {"vectors": round(vectors / len(files), 3), "ocr": round(ocr / len(files), 3)}


def _searched(data_dir: Path, dataset: Dataset, documents: list[Document]) -> dict[str, object]:
    found, changed, unanswered = defaultdict[str, list[bool]](list), [], list[str]()
    with started("crosslens", "serve", "--data-dir", data_dir) as server:

        def first(query: str, **options: bool) -> tuple[str, bool]:
            for hit in server.search(query, k=1, **options)["results"]:
                return PurePosixPath(hit["name"]).stem, bool(hit["matches"])
            unanswered.append(query)  # It names a date, which no photo here has.
            return "", False

        for number, own in enumerate(documents):
            for query in (own.word, own.number):
                is_right = first(query)[0] == f"document-{number}"
                found[own.kind].append(is_right)
                found["all_documents"].append(is_right)
        for text, photo in zip(tqdm(dataset.texts, "Captions"), dataset.owners, strict=True):
            (name, is_lifted), right = first(text), PurePosixPath(dataset.names[photo]).stem
            plain = first(text, keywords=False)[0] if is_lifted else name
            found["captions"].append(name == right)
            found["captions_without_keywords"].append(plain == right)
            changed += [text] * (name != plain)
    percents = {name: round(100 * fmean(own), 2) for name, own in found.items()}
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
    photos = {PurePosixPath(name).name: dataset.read(at) for at, name in enumerate(dataset.names)}
    documents = [document(seed, dataset.image(seed, None)) for seed in range(count)]
    endings = {"receipt": "jpg", "phone": "png", "desktop": "png"}
    made = {f"document-{at}.{endings[own.kind]}": own.data for at, own in enumerate(documents)}
    large = synthetic.twelve_megapixel_jpegs(dataset, camera_photos)
    seconds = {
        "photos": _index(data_dir, "photos", photos),
        "documents": _index(data_dir, "documents", made),
        "camera": _index(
            work_dir / "large", "camera", {f"{at}.jpg": own for at, own in enumerate(large)}
        ),
    }
    click.echo(json.dumps(seconds), err=True)
    print_json(
        {"hardware": hardware(), "cpu_seconds": seconds, **_searched(data_dir, dataset, documents)}
    )


if __name__ == "__main__":
    main()
