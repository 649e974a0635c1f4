"""Indexes images that come as features, with no file."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from crosslens.collection.collection import Collection
from crosslens.collection.encodings import as_representation
from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.captions import check_captions, prepare_captions, set_captions
from crosslens.ingest.feature_files import load_precomputed, read_tsv
from crosslens.settings import Settings
from crosslens.validation import ID_PATTERN, printable
from crosslens_errors import ConflictError, InputError
from crosslens_index.arrays import pack
from crosslens_index.catalogue import missing
from crosslens_index.catalogue.records import ImageItem, View
from crosslens_models.data.sequences import in_batches

_IMAGES_PER_WRITE = 32


def index_precomputed(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    path: Path,
    captions: Path | None,
    split: str | None,
) -> dict[str, int]:
    """Add or update each image under its id in the file, and count the outcomes."""
    dataset = (
        load_precomputed(path, None, split)
        if path.is_dir()
        else read_tsv(path, captions, split, settings.encoding)
    )
    detections, counts = dataset.detections or [], Counter(added=0, updated=0, unchanged=0)
    bundle = collection.bundle
    if bundle.kinds["scorer"] in ("fused", "things"):
        raise InputError(
            "The default model needs photos. For precomputed features, give --model a SCAN or MMCA "
            "bundle."
        )
    for rows in in_batches(range(len(dataset)), _IMAGES_PER_WRITE, "Indexing"):
        batch = [detections[row] for row in rows]
        encodings = engine.encode_detections(bundle, batch, Priority.BACKGROUND)
        for row in rows:
            check_captions(dataset.captions[row], settings)
        prepared = [
            prepare_captions(collection, engine, dataset.captions[row] or None, Priority.BACKGROUND)
            for row in rows
        ]
        with collection.write() as writer:
            for row, detected, encoding, texts in zip(
                rows, batch, encodings, prepared, strict=True
            ):
                name, sha256 = printable(dataset.names[row]), content_hash(pack(detected.arrays()))
                image_id = name if re.fullmatch(ID_PATTERN, name) else content_hash(name)[:20]
                old = writer.get(ImageItem, id=image_id)
                if (old and old.file) or missing.get(writer, id=image_id):
                    raise ConflictError(
                        f"The id {image_id!r} is a photo's. Delete that first, or use a new "
                        "--data-dir."
                    )
                new = ImageItem(id=image_id, sha256=sha256, name=name)
                image = replace(old, sha256=sha256) if old else new
                image = writer.put(image, {View(sha256): as_representation(encoding)})
                image = set_captions(writer, image, texts, from_file=True)
                counts["unchanged" if image == old else "updated" if old else "added"] += 1
    return dict(counts)
