"""Large collections made of real photos' vectors, mixed and perturbed.

Each vector is the real mean plus three real photos' offsets from it, weighted to keep their
spread, plus a little noise. Its regions are those of the first of the three. The rows are written
in bulk, and are what a folder scan would store.
"""

import hashlib
import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from benchmarks.shared import milliseconds
from index.arrays import pack
from index.filters import field_rows
from index.records import ImageItem
from index.schema import changes, encodings, fields, images
from models.batches import Arrays
from models.bundle import load_bundle
from models.datasets import Dataset
from models.features import FeatureCache
from models.runtime import choose_runtime
from service.collection import Collection
from service.settings import Settings
from service.storage import Storage

_WEIGHTS, _NOISE, _ROWS_AT_ONCE = np.array([0.8, 0.5, 0.3], np.float32), 0.1, 10_000


def real_images(datasets: Sequence[Dataset], cache: FeatureCache) -> list[Arrays]:
    bundle = load_bundle("default", choose_runtime())
    return [item for dataset in datasets for item in cache.encoded_images(dataset, bundle)]


def _mixed(real: Sequence[Arrays], count: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    rng, vectors = np.random.default_rng(0), np.array([i["vector"] for i in real], np.float32)
    mean = vectors.mean(0)
    for start in range(0, count, _ROWS_AT_ONCE):
        parents = rng.integers(len(real), size=(min(_ROWS_AT_ONCE, count - start), len(_WEIGHTS)))
        mixed = mean + _WEIGHTS @ (vectors - mean)[parents]
        mixed += rng.standard_normal(mixed.shape, np.float32) * _NOISE / len(mean) ** 0.5
        unit = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
        yield start, unit.astype(np.float16), parents[:, 0]


def _item(row: int, source_pk: int) -> ImageItem:
    sha256, path = hashlib.sha256(b"%d" % row).hexdigest(), f"{row // 1000}/IMG_{row}.jpg"
    folder, _, name = path.partition("/")
    file = {"path": path, "name": name, "folder": folder, "source": "photos", "type": "image/jpeg"}
    sizes = {"size": 3_000_000 + row, "width": 4000, "height": 3000}
    item = ImageItem(id=f"{row:020}", sha256=sha256, name=path, pk=row + 1, source_pk=source_pk)
    exif = {"date": "2024-07-01T12:30:00", "make": "Maker", "model": "Camera"}
    facts = {**file, **sizes, "modified": exif["date"]}
    return replace(
        item, file=facts, exif=exif, path=path.encode(), stamp="3000000:1719837000000000000"
    )


def collection_of(count: int, real: Sequence[Arrays], work_dir: Path) -> tuple[Path, Path]:
    """A data folder, and its vectors as a NumPy file. Both are kept for the next run."""
    folder, vectors_file = work_dir / f"data-{count}", work_dir / f"vectors-{count}.npy"
    if vectors_file.exists():
        return folder, vectors_file
    parts = [pack({k: v for k, v in item.items() if k != "vector"}) for item in real]
    kept = np.empty((count, len(real[0]["vector"])), np.float16)
    settings = Settings.model_construct(data_dir=folder)  # With none of the user's own.
    Collection(settings).close()
    with Storage(settings) as storage:
        for start, vectors, parents in tqdm(
            _mixed(real, count), f"Making {count}", count / _ROWS_AT_ONCE
        ):
            kept[start : start + len(vectors)] = vectors
            with storage.catalogue.write() as writer:
                writer.connection.exec_driver_sql("PRAGMA cache_size=-1000000")
                source, state = writer.put_source("photos", b"/photos"), writer.state
                rows: dict[Any, list[dict[str, Any]]] = {
                    t: [] for t in (images, encodings, changes, fields)
                }
                for row, (vector, parent) in enumerate(zip(vectors, parents, strict=True), start):
                    item = _item(row, source.pk)
                    key = {"kind": "images", "item_pk": item.pk}
                    content = {"vector": pack({"vector": vector}), "parts": parts[parent]}
                    rows[images].append(vars(item))
                    rows[encodings].append(
                        {"sha256": item.sha256, "fingerprint": state.images_fingerprint, **content}
                    )
                    rows[changes].append({**key, "sequence": state.sequence})
                    rows[fields] += [
                        key | r for pair in item.fields().items() for r in field_rows(*pair)
                    ]
                for table, own in rows.items():
                    writer.connection.execute(table.insert(), own)
    seconds = milliseconds(lambda: Collection(settings).close()) / 1000
    tqdm.write(f"Its index was built in {seconds:.0f} s.", sys.stderr)
    np.save(vectors_file, kept)
    return folder, vectors_file


def twelve_megapixel_jpegs(dataset: Dataset, count: int) -> list[bytes]:
    """Enlarged photos with sensor-like noise, which brings them to a phone's file size."""
    rng, made = np.random.default_rng(), []  # Unseeded, so that no run finds them known.
    noise = rng.integers(-7, 8, (3000 + count, 4000, 1), np.int16)
    for photo in range(count):
        with Image.open(io.BytesIO(dataset.read(photo % len(dataset)))) as small:
            large = np.asarray(small.convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR))
        pixels, file = (large + noise[photo : photo + 3000]).clip(0, 255), io.BytesIO()
        Image.fromarray(pixels.astype(np.uint8)).save(file, "JPEG", quality=90)
        made.append(file.getvalue())
    return made
