"""Builds large synthetic collections from the vectors of real photos.

Each global vector is the real mean plus three real photos' offsets from it, weighted to keep their
spread, plus a little noise. The image gets the regions of the first of the three photos, and each
region vector is mixed with a random real one. The rows are what a folder scan would store, but
they are written in bulk.
"""

import hashlib
import io
import secrets
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from PIL import Image, ImageOps
from tqdm import tqdm

from benchmarks.shared import milliseconds
from crosslens.collection.collection import Collection
from crosslens.collection.encodings import as_representation
from crosslens.collection.storage import Storage
from crosslens.inference.engine import Engine
from crosslens.ingest.facts import with_facts
from crosslens.media.file_metadata import FileMetadata
from crosslens.settings import Settings
from crosslens_index.arrays import pack
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.keywords.item_texts import keywords_row
from crosslens_index.catalogue.records import REGION_VECTORS_KEY, ImageItem
from crosslens_index.catalogue.schema import (
    changes,
    fields,
    images,
    keywords,
    locations,
    representations,
    views,
)
from crosslens_index.catalogue.sources import put_source
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.encodings import ImageEncoding
from crosslens_models.loading import load_bundle

_WEIGHTS, _NOISE, _ROWS_AT_ONCE = np.array([0.8, 0.5, 0.3], np.float32), 0.1, 10_000
FILE_SIZE, FILE_TIME_NS = 3_000_000, 1719837000 * 10**9


def real_images(datasets: Sequence[Dataset], cache: FeatureCache) -> list[ImageEncoding]:
    bundle = load_bundle("default", choose_runtime())
    return [item for dataset in datasets for item in cache.encoded_images(dataset, bundle)]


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


def _item(row: int) -> ImageItem:
    sha256, path = hashlib.sha256(b"%d" % row).hexdigest(), f"{row // 1000}/IMG_{row}.jpg"
    folder, _, name = path.partition("/")
    file = {"path": path, "name": name, "folder": folder, "source": "photos", "type": "image/jpeg"}
    sizes = {"size": 3_000_000 + row, "width": 4000, "height": 3000}
    item = ImageItem(id=f"{row:020}", sha256=sha256, name=path, pk=row + 1)
    taken = datetime(2005, 1, 1) + timedelta(minutes=row * 10)
    exif = {"date": taken.isoformat(), "make": "Maker", "model": "Camera"}
    facts = {**file, **sizes, "modified": "2024-07-01T12:30:00"}
    metadata = {"colour": f"colour {row * 7 % 12}", "price": row * 7919 % 50_000 / 100}
    embedded = FileMetadata.of({"exif_original": taken})
    return with_facts(replace(item, file=facts, exif=exif, metadata=metadata), embedded)


def _open_once(settings: Settings) -> None:
    with Engine(settings) as engine:
        Collection(settings, engine).close()


def fill(storage: Storage, count: int, real: Sequence[ImageEncoding]) -> np.ndarray:
    """Add images to an empty collection that has its model, and return their vectors."""
    parts = [pack(as_representation(item).parts) for item in real]
    rng = np.random.default_rng(0)
    region_vectors = [np.asarray(item.region_vectors) for item in real]
    pool = np.concatenate(region_vectors).astype(np.float32)
    all_vectors = np.empty((count, len(real[0].vector)), np.float16)
    batches = tqdm(_mixed(real, count), f"Making {count}", count / _ROWS_AT_ONCE, delay=1)
    for start, vectors, parents in batches:
        all_vectors[start : start + len(vectors)] = vectors
        with storage.write() as writer:
            writer.run(sa.text("PRAGMA cache_size=-1000000"))
            source, state = put_source(writer, "photos", b"/photos"), writer.state
            model = {"fingerprint": state.images_fingerprint, "precision": real[0].precision}
            place = {"source_pk": source.pk, "stamp": f"{FILE_SIZE}:{FILE_TIME_NS}"}
            rows: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
            for row, (vector, parent) in enumerate(zip(vectors, parents, strict=True), start):
                item, regions = _item(row), region_vectors[parent]
                others = pool[rng.integers(len(pool), size=len(regions))]
                mixed = (0.9 * regions + 0.4 * others).clip(-127, 127).astype(np.int8)
                indexed = pack({"vector": vector, REGION_VECTORS_KEY: mixed})
                arrays = {"vector": indexed, "parts": parts[parent]}
                rows[images].append(vars(item))
                rows[locations].append({"image_pk": item.pk, "path": item.name.encode(), **place})
                rows[views].append({"pk": item.pk, "image_pk": item.pk, "sha256": item.sha256})
                rows[representations].append({"sha256": item.sha256, **model, **arrays})
                rows[changes].append(
                    {"kind": "images", "view_pk": item.pk, "sequence": state.sequence}
                )
                rows[fields] += rows_of(item)
                rows[keywords].append(keywords_row(item))
            for table, values in rows.items():
                writer.run(table.insert(), values)
    return all_vectors


def collection_of(count: int, real: Sequence[ImageEncoding], work_dir: Path) -> tuple[Path, Path]:
    """Return a data folder and a NumPy file of its vectors. Later runs reuse both."""
    folder, vectors_file = work_dir / f"data-{count}", work_dir / f"vectors-{count}.npy"
    if vectors_file.exists():
        return folder, vectors_file
    settings = Settings.model_construct(data_dir=folder)  # This ignores the environment.
    _open_once(settings)
    with Storage(settings) as storage:
        all_vectors = fill(storage, count, real)
    seconds = milliseconds(lambda: _open_once(settings)) / 1000
    tqdm.write(f"The index was built in {seconds:.0f} s.", sys.stderr)
    np.save(vectors_file, all_vectors)
    return folder, vectors_file


def small_jpegs(dataset: Dataset, count: int) -> list[bytes]:
    """Return 640-pixel JPEGs. A random comment in each keeps the server from reusing vectors."""
    jpegs = []
    for photo in range(count):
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
