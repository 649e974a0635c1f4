"""Decides whether a new file under an old name is an edit of a photo that had the name."""

import io
from collections.abc import Iterable
from contextlib import suppress

from PIL import Image

from crosslens.collection.storage import Storage
from crosslens.folders.reconcile import KnownPhoto
from crosslens.ingest.prepare import PreparedImage
from crosslens.media.edits import is_document, is_edit
from crosslens.media.images import Picture, decode
from crosslens.media.perceptual_hash import PerceptualHash
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, duplicates, locations, missing
from crosslens_index.catalogue.records import ImageItem


def edited_photo(
    storage: Storage, photos: Iterable[KnownPhoto], prepared: PreparedImage, picture: Picture
) -> KnownPhoto | None:
    """Return the first photo that the new picture looks like. In doubt, there is none."""
    for photo in photos:
        with storage.read() as reader:
            old = _editable_image(reader, photo.pk)
        if old and (old.sha256 == prepared.sha256 or _looks_like(storage, old, prepared, picture)):
            return photo
    return None


def _editable_image(reader: Reader, pk: int) -> ImageItem | None:
    if locations.is_uploaded(reader, pk):
        return None
    row = missing.get(reader, pk=pk)
    kept = missing.kept(reader, row) if row else None
    return kept[0] if kept else reader.get(ImageItem, pk=pk)


def _looks_like(storage: Storage, old: ImageItem, new: PreparedImage, picture: Picture) -> bool:
    if thumbnail := storage.read_thumbnail(old.sha256):
        with suppress(InputError):
            return thumbnail == new.thumbnail or is_edit(
                decode(io.BytesIO(thumbnail)).image, picture.image, not _is_another_shot(old, new)
            )
    # A backup has no thumbnails. The perceptual hash still tells a turned or resaved photo, but
    # it is too coarse for two pages of one layout or two shots of one scene.
    if is_document(picture.image) or _is_another_shot(old, new):
        return False
    with storage.read() as reader:
        signature = duplicates.hash_of(reader, old.sha256)
    turned = [picture.image, *map(picture.image.transpose, Image.Transpose)] if signature else []
    return any(PerceptualHash.of(image).looks_like(signature) for image in turned)


def _is_another_shot(old: ImageItem, new: PreparedImage) -> bool:
    """Say whether a camera took them at different times. Editors leave that time as it is."""
    taken = new.metadata.dates.get("exif_original")
    was_taken = (old.facts or {}).get("inside", {}).get("dates", {}).get("exif_original")
    return bool(taken and was_taken and taken.isoformat() != was_taken)
