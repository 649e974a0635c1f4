"""Reads the photos and texts to tune on, from a manifest or from a collection."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from crosslens.collection.encodings import read_image_encoding
from crosslens.collection.storage import Storage
from crosslens.ingest.manifest_lines import manifest_lines, parse_operation
from crosslens.media.images import decode_image
from crosslens_errors import InputError
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.data.datasets import Dataset
from crosslens_models.encodings import ImageEncoding
from crosslens_models.text_files import read_text

log = logging.getLogger(__name__)
_PAGE = 200


def _texts(captions: Sequence[str], metadata: Any, field: str | None) -> list[str]:
    """Return the texts in the metadata field, or the captions if no field is named.

    >>> _texts(["A cap"], {"name": {"en": "A hat"}}, "metadata.name.en")
    ['A hat']
    """
    value: Any = metadata if field else captions
    for key in field.removeprefix("metadata.").split(".") if field else []:
        value = value.get(key) if isinstance(value, dict) else None
    values = value if isinstance(value, list) else [value]
    return [text for text in values if isinstance(text, str) and any(map(str.isalnum, text))]


def _no_texts_error(place: object, field: str | None) -> InputError:
    if field:
        return InputError(f"No image in {place} has a text in its metadata under {field!r}.")
    return InputError(
        f"No image in {place} has a caption. To learn from a metadata field, add --field title."
    )


def from_manifest(manifest: Path, field: str | None) -> Dataset:
    """Return the manifest's photos that have a text. Their files must lie beside it."""
    texts_of, skipped = dict[str, list[str]](), 0
    for number, text in manifest_lines(read_text(manifest)):
        try:
            line = parse_operation(text)
            if line.file is not None and not (manifest.parent / line.file).is_file():
                raise InputError(f"There is no file {line.file!r} beside it.")
        except (InputError, ValueError) as error:
            raise InputError(f"{manifest}, line {number}: {error}") from None
        if line.file is not None and (texts := _texts(line.captions or [], line.metadata, field)):
            texts_of[line.file] = list(dict.fromkeys([*texts_of.get(line.file, []), *texts]))
        else:
            skipped += 1
    if not texts_of:
        raise _no_texts_error(manifest, field)
    if skipped:
        log.warning("%d lines lack a file or its text, and are left out.", skipped)
    return Dataset(list(texts_of), list(texts_of.values()), manifest.parent, decode_image)


def _images_with_texts(
    storage: Storage, field: str | None
) -> Iterator[tuple[ImageItem, list[str]]]:
    for pks in storage.pages(
        lambda reader, after: reader.keys("images", sa.true(), after, _PAGE), 0, int
    ):
        with storage.read() as reader:
            images, captions = reader.by_pk(ImageItem, pks), reader.captions(pks)
        for pk, image in sorted(images.items()):
            caption_texts = [caption.text for caption in captions.get(pk, [])]
            if texts := _texts(caption_texts, image.metadata, field):
                yield image, texts


def from_collection(storage: Storage, field: str | None, max_photos: int) -> Dataset:
    """Return an even sample of the photos with a text, as stored vectors. No file is read."""
    total = sum(1 for _ in _images_with_texts(storage, field))
    if not total:
        raise _no_texts_error("the collection", field)
    by_content: dict[str, tuple[list[str], ImageEncoding]] = {}
    for image, texts in islice(
        _images_with_texts(storage, field), 0, None, -(-total // max_photos)
    ):
        with storage.read() as reader:
            by_content[image.sha256] = texts, read_image_encoding(reader, image)
    captions, encodings = zip(*by_content.values(), strict=True)
    return Dataset(list(by_content), list(captions), encodings=encodings)
