"""Photos with their texts, from a manifest or from a collection."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from crosslens.collection.encodings import read_image_encoding
from crosslens.collection.storage import Storage
from crosslens.folders.datasets import in_folder
from crosslens.ingest.manifest_lines import manifest_lines, parse_operation
from crosslens_errors import InputError
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.data.datasets import Dataset
from crosslens_models.encodings import ImageEncoding
from crosslens_models.text_files import read_text

log = logging.getLogger(__name__)
_PAGE = 200


def _texts(captions: Sequence[str], metadata: Any, field: str | None) -> list[str]:
    """
    >>> _texts(["A cap"], {"name": {"en": "A hat"}}, "metadata.name.en")
    ['A hat']
    """
    found: Any = captions
    if field:
        found = metadata
        for key in field.removeprefix("metadata.").split("."):
            found = found.get(key) if isinstance(found, dict) else None
    listed = found if isinstance(found, list) else [found]
    return [own for own in listed if isinstance(own, str) and any(map(str.isalnum, own))]


def _none_in(place: object, field: str | None) -> InputError:
    if field:
        return InputError(f"No image in {place} has a text in its metadata under {field!r}.")
    return InputError(
        f"No image in {place} has a caption. To learn from a metadata field, add --field title."
    )


def of_manifest(manifest: Path, field: str | None) -> Dataset:
    """Its files lie beside it."""
    found, skipped = dict[str, list[str]](), 0
    for number, text in manifest_lines(read_text(manifest)):
        try:
            line = parse_operation(text)
            if line.file is not None and not (manifest.parent / line.file).is_file():
                raise InputError(f"There is no file {line.file!r} beside it.")
        except (InputError, ValueError) as error:
            raise InputError(f"{manifest}, line {number}: {error}") from None
        if line.file is not None and (texts := _texts(line.captions or [], line.metadata, field)):
            found[line.file] = list(dict.fromkeys([*found.get(line.file, []), *texts]))
        else:
            skipped += 1
    if not found:
        raise _none_in(manifest, field)
    if skipped:
        log.warning("%d lines lack a file or its text, and are left out.", skipped)
    return in_folder(Dataset(list(found), list(found.values())), manifest.parent)


def _described(storage: Storage, field: str | None) -> Iterator[tuple[ImageItem, list[str]]]:
    for pks in storage.pages(
        lambda own, after: own.keys("images", sa.true(), after, _PAGE), 0, int
    ):
        with storage.read() as reader:
            images, captions = reader.by_pk(ImageItem, pks), reader.captions(pks)
        for pk, image in sorted(images.items()):
            if texts := _texts([own.text for own in captions.get(pk, [])], image.metadata, field):
                yield image, texts


def of_collection(storage: Storage, field: str | None, most: int) -> Dataset:
    """With their stored vectors, so no file is read. Of more than `most`, an even spread."""
    total = sum(1 for _ in _described(storage, field))
    if not total:
        raise _none_in("the collection", field)
    found: dict[str, tuple[list[str], ImageEncoding]] = {}
    for image, texts in islice(_described(storage, field), 0, None, -(-total // most)):
        with storage.read() as reader:
            found[image.sha256] = texts, read_image_encoding(reader, image)
    captions, encodings = zip(*found.values(), strict=True)
    return Dataset(list(found), list(captions), encodings=encodings)
