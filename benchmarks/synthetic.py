"""Builds large synthetic collections from the vectors of real photos.

Each global vector is the real mean plus three real photos' offsets from it, weighted to keep their
spread, plus a little noise. The image gets the regions of the first of the three photos, and each
region vector is mixed with a random real one. Every other outing has a place. The rows are what
a folder scan would store, but they are written in bulk.
"""

import hashlib
import io
import secrets
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import click
import numpy as np
import sqlalchemy as sa
from PIL import Image, ImageOps
from tqdm import tqdm

from benchmarks.shared import milliseconds
from crosslens.collection.collection import Collection
from crosslens.collection.editions import bundle_hash
from crosslens.collection.encodings import as_representation
from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import fingerprints
from crosslens.inference.engine import Engine
from crosslens.ingest.facts import EDITION
from crosslens.media.places import place_facts
from crosslens.settings import Settings
from crosslens_index.arrays import pack
from crosslens_index.catalogue import Writer, sources
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.keywords.item_texts import keywords_row
from crosslens_index.catalogue.records import REGION_VECTORS_KEY, ImageItem
from crosslens_index.catalogue.schema import (
    changes,
    field_changes,
    fields,
    images,
    keywords,
    locations,
    representations,
    views,
)
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle_files import read_files
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.encodings import ImageEncoding
from crosslens_models.loading import load_bundle

_WEIGHTS, _NOISE, _ROWS_AT_ONCE = np.array([0.8, 0.5, 0.3], np.float32), 0.1, 10_000
_SOURCE, _PLACES, _PHOTOS_OF_AN_OUTING = "photos", 256, 50
FILE_SIZE, FILE_TIME_NS = 3_000_000, 1719837000 * 10**9


def real_images(datasets: Sequence[Dataset], features: FeatureCache) -> Iterator[ImageEncoding]:
    """Nothing is encoded until it is asked for, which a kept collection never does."""
    bundle = load_bundle("default", choose_runtime())
    for dataset in datasets:
        yield from features.encoded_images(dataset, bundle)


def noise_images() -> list[ImageEncoding]:
    """Encode random pictures, for a benchmark in which their content doesn't matter."""
    pixels = np.random.default_rng(0).integers(256, size=(16, 8, 8, 3), dtype=np.uint8)
    bundle = load_bundle("default", choose_runtime())
    return bundle.encode_images(list(map(Image.fromarray, pixels)))


def _mixed(
    real: Sequence[ImageEncoding], count: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield batches of the first row's number, the vectors, and each vector's main real photo."""
    rng = np.random.default_rng(0)
    vectors = np.array([image.vector for image in real], np.float32)
    mean = vectors.mean(0)
    for start in range(0, count, _ROWS_AT_ONCE):
        parents = rng.integers(len(real), size=(min(_ROWS_AT_ONCE, count - start), len(_WEIGHTS)))
        mixed = mean + _WEIGHTS @ (vectors - mean)[parents]
        mixed += rng.standard_normal(mixed.shape, np.float32) * _NOISE / len(mean) ** 0.5
        unit = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
        yield start, unit.astype(np.float16), parents[:, 0]


@cache
def _place(number: int) -> dict[str, Any]:
    """Return one of the places, which lie on a grid over Europe. The first is in Lisbon."""
    return place_facts((38.72 + number % 16, -9.14 + number // 16 * 2), {})


def date_of(row: int) -> datetime:
    return datetime(2005, 1, 1) + timedelta(minutes=row * 10)


def _item(row: int) -> ImageItem:
    sha256, path = hashlib.sha256(b"%d" % row).hexdigest(), f"{row // 1000}/IMG_{row}.jpg"
    folder, _, name = path.partition("/")
    file = {"path": path, "name": name, "folder": folder, "source": _SOURCE, "type": "image/jpeg"}
    sizes = {"size": 3_000_000 + row, "width": 4000, "height": 3000}
    exif = {"date": date_of(row).isoformat(), "make": "Maker", "model": "Camera"}
    metadata = {"colour": f"colour {row * 7 % 12}", "price": row * 7919 % 50_000 / 100}
    facts = {
        "date": exif["date"],
        "date_source": "exif_original",
        "inside": {"dates": {"exif_original": exif["date"]}},
        "edition": EDITION,
    }
    outing, has_no_place = divmod(row // _PHOTOS_OF_AN_OUTING, 2)
    return ImageItem(
        id=f"{row:020}",
        sha256=sha256,
        name=path,
        pk=row + 1,
        file={**file, **sizes, "modified": "2024-07-01T12:30:00"},
        exif=exif,
        metadata=metadata,
        facts=facts if has_no_place else facts | _place(outing % _PLACES),
    )


def _open_once(settings: Settings) -> None:
    with Engine(settings) as engine:
        Collection(settings, engine).close()


def _insert(writer: Writer, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    """Insert rows that need no conversion, at a fraction of SQLAlchemy's cost."""
    names, marks = ", ".join(rows[0]), ", ".join("?" * len(rows[0]))
    statement = f"INSERT INTO {table.name} ({names}) VALUES ({marks})"
    writer.driver_connection().executemany(statement, map(itemgetter(*rows[0]), rows))


def fill(storage: Storage, count: int, real: Sequence[ImageEncoding]) -> np.ndarray:
    """Add images to an empty collection that has its model, and return their vectors."""
    packed = (pack(as_representation(item).parts) for item in real)
    parts = [{"parts": data, "parts_checksum": zlib.crc32(data)} for data in packed]
    rng = np.random.default_rng(0)
    region_vectors = [np.asarray(item.region_vectors, np.float32) for item in real]
    pool = np.concatenate(region_vectors)
    all_vectors = np.empty((count, len(real[0].vector)), np.float16)
    batches = tqdm(_mixed(real, count), f"Making {count}", count / _ROWS_AT_ONCE, delay=1)
    for start, vectors, parents in batches:
        all_vectors[start : start + len(vectors)] = vectors
        with storage.write() as writer:
            writer.run(sa.text("PRAGMA cache_size=-1000000"))
            source, state = sources.put_source(writer, _SOURCE, b"/photos"), writer.state
            model = {"fingerprint": state.images_fingerprint, "precision": real[0].precision}
            place = {"source_pk": source.pk, "stamp": f"{FILE_SIZE}:{FILE_TIME_NS}"}
            logged = {"kind": "images", "sequence": state.sequence}
            items = [_item(row) for row in range(start, start + len(vectors))]
            writer.insert(images, list(map(vars, items)))
            rows: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
            for item, vector, parent in zip(items, vectors, parents, strict=True):
                regions = region_vectors[parent]
                others = pool[rng.integers(len(pool), size=len(regions))]
                mixed = (0.9 * regions + 0.4 * others).clip(-127, 127).astype(np.int8)
                indexed = pack({"vector": vector, REGION_VECTORS_KEY: mixed})
                arrays = {"vector": indexed, "vector_checksum": zlib.crc32(indexed)}
                rows[locations].append({"image_pk": item.pk, "path": item.name.encode(), **place})
                rows[views].append({"pk": item.pk, "image_pk": item.pk, "sha256": item.sha256})
                rows[representations].append(
                    {"sha256": item.sha256, **model, **arrays, **parts[parent]}
                )
                rows[changes].append({"view_pk": item.pk, **logged})
                rows[field_changes].append({"item_pk": item.pk, **logged})
                rows[fields] += rows_of(item)
                rows[keywords].append(keywords_row(item))
            for table, values in rows.items():
                _insert(writer, table, values)
    return all_vectors


def _bring_up_to_date(settings: Settings) -> None:
    """Give a kept collection this release's format and model, with no backup and no encoding."""
    files = read_files("default")
    with Storage(settings) as storage:
        storage.migrate()
        with storage.read() as reader:
            state = reader.state
        if state.bundle == bundle_hash(files):
            return
        current = fingerprints(load_bundle("default", choose_runtime()))
        if current["images"] != state.images_fingerprint:
            raise click.ClickException(
                f"{settings.data_dir} has another model's vectors. Use another --work-dir."
            )
        with storage.write() as writer:  # It has no texts, so their fingerprint is free to change.
            storage.set_bundle(writer, bundle_hash(files), files, current)


def collection_of(count: int, real: Iterable[ImageEncoding], work_dir: Path) -> tuple[Path, Path]:
    """Return a data folder and a NumPy file of its vectors. Later runs reuse both."""
    folder, vectors_file = work_dir / f"data-{count}", work_dir / f"vectors-{count}.npy"
    # This ignores the environment.
    settings = Settings.model_construct(data_dir=folder, upgrade_backup=False)
    if vectors_file.exists():
        _bring_up_to_date(settings)
        return folder, vectors_file
    _open_once(settings)
    with Storage(settings) as storage:
        all_vectors = fill(storage, count, list(real))
    seconds = milliseconds(lambda: _open_once(settings)) / 1000
    tqdm.write(f"The index was built in {seconds:.0f} s.", sys.stderr)
    np.save(vectors_file, all_vectors)
    return folder, vectors_file


def remove_additions(folder: Path, count: int) -> None:
    """Delete the images and the sources that an earlier run has added to a kept collection."""
    with Storage(Settings.model_construct(data_dir=folder)) as storage, storage.write() as writer:
        for image in writer.find(ImageItem, images.c.pk > count):
            writer.delete(image)
        for source in sources.list_sources(writer):
            if source.name != _SOURCE:
                sources.remove(writer, source, time.time())


def small_jpegs(dataset: Dataset, count: int, first: int = 0) -> list[bytes]:
    """Return 640-pixel JPEGs. A random comment in each keeps the server from reusing vectors."""
    jpegs = []
    for photo in range(first, first + count):
        with Image.open(io.BytesIO(dataset.read(photo % len(dataset)))) as image:
            fitted, file = ImageOps.contain(image.convert("RGB"), (640, 640)), io.BytesIO()
        fitted.save(file, "JPEG", quality=90, comment=secrets.token_hex())
        jpegs.append(file.getvalue())
    return jpegs


def twelve_megapixel_jpegs(dataset: Dataset, count: int) -> list[bytes]:
    """Return enlarged photos with sensor-like noise, which brings them to a phone's file size."""
    rng, jpegs = np.random.default_rng(), []  # It has no seed, so every run makes new files.
    noise = rng.integers(-7, 8, (3000 + count, 4000, 1), np.int16)
    for photo in range(count):
        with Image.open(io.BytesIO(dataset.read(photo % len(dataset)))) as small:
            large = np.asarray(small.convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR))
        pixels, file = (large + noise[photo : photo + 3000]).clip(0, 255), io.BytesIO()
        Image.fromarray(pixels.astype(np.uint8)).save(file, "JPEG", quality=90)
        jpegs.append(file.getvalue())
    return jpegs
