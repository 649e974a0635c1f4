"""Keeps one of a group of duplicates. It takes over what was typed on the others."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from more_itertools import unique_everseen
from pydantic import BaseModel, Field

from crosslens.collection.collection import Collection
from crosslens.collection.originals import open_unchanged_original
from crosslens.ingest.items import delete_items, etag, new_id, with_companions, with_metadata
from crosslens.settings import Settings
from crosslens_errors import ConflictError, InputError, NotFoundError
from crosslens_index.catalogue import Writer, companions, duplicates, representations
from crosslens_index.catalogue.records import ImageItem, TextItem, View

_TAGS = "tags"  # The page also takes one word in this field as a list of tags.
_SHEET = "_sheet"  # With another's sheet, the kept image would fall to that sheet's next prune.


class Kept(BaseModel):
    id: str
    etag: str
    binned: list[str] = Field(description="The ids of the copies that went to the bin.")
    added_captions: list[str] = Field(description="The ids of the captions that it gained.")
    metadata: dict[str, Any]
    old_metadata: dict[str, Any] = Field(description="Its metadata before this request.")
    conflicts: list[str] = Field(
        description="The fields in which a copy had another value. That stays with the copy."
    )


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _joined(kept: Any, other: Any, name: str, conflicts: list[str]) -> Any:
    """Add what `kept` lacks, and note the fields in which the two disagree.

    >>> _joined({"tags": "a", "n": 1}, {"tags": ["b", "a"], "n": 2, "m": 3}, "", found := []), found
    ({'tags': ['a', 'b'], 'n': 1, 'm': 3}, ['n'])
    """
    if kept is None or other is None or _as_json(kept) == _as_json(other):
        return other if kept is None else kept
    if isinstance(kept, dict) and isinstance(other, dict):
        return kept | {
            key: _joined(kept.get(key), value, f"{name}.{key}" if name else key, conflicts)
            for key, value in other.items()
        }
    first, second = (value if isinstance(value, list) else [value] for value in (kept, other))
    # A list of numbers, such as a size or a position, is one value and no set of labels.
    are_labels = not any(isinstance(value, int | float) for value in first + second)
    if name == _TAGS or (are_labels and list in (type(kept), type(other))):
        known = set(map(_as_json, first))
        return first + [v for v in unique_everseen(second, _as_json) if _as_json(v) not in known]
    conflicts.append(name)
    return kept


def _copy_captions(writer: Writer, kept: ImageItem, others: Sequence[ImageItem]) -> list[str]:
    """Copy the captions, so that each of the others is still whole in the bin."""
    present = writer.find(TextItem, image_pk=kept.pk)
    known = {(text.text, _as_json(data)) for text in present for data in (text.metadata, {})}
    added = []
    for caption in (each for image in others for each in writer.find(TextItem, image_pk=image.pk)):
        if (caption.text, _as_json(caption.metadata)) in known:
            continue
        known |= {(caption.text, _as_json(data)) for data in (caption.metadata, {})}
        if not (represented := representations.of_views(writer, caption, [View(caption.sha256)])):
            raise ConflictError(f"The text {caption.id!r} is damaged. Run `crosslens check`.")
        # No caption file gave it to this image, so no scan may take it away.
        copy = replace(caption, pk=0, id=new_id(), image_pk=kept.pk, from_file=False)
        added.append(writer.put(copy, represented).id)
    return added


def _copies(writer: Writer, kept: ImageItem, other_ids: Sequence[str]) -> list[ImageItem]:
    """Return the images that are left of those named, so that a retry is harmless."""
    others = [
        image for name in unique_everseen(other_ids) if (image := writer.get(ImageItem, id=name))
    ]
    pks = [image.pk for image in (kept, *others)]
    groups, mains = duplicates.groups_of(writer, pks), companions.mains_of(writer, pks)
    for image in (kept, *others):
        if image.pk in mains:
            raise ConflictError(f"{image.id!r} is a photo's companion. Name that photo instead.")
        if groups[image.pk] != groups[kept.pk]:
            raise ConflictError(
                f"{image.id!r} is no duplicate of {kept.id!r}, so nothing was deleted. List the "
                "duplicates again."
            )
    return others


def keep_one(
    collection: Collection, settings: Settings, image_id: str, other_ids: Sequence[str]
) -> Kept:
    if image_id in other_ids:
        raise InputError(f"{image_id!r} is the image to keep. Leave it out of `others`.")
    with collection.read() as reader:
        checked = reader.require(ImageItem, image_id)
    try:  # The catalogue may not know yet that its file is gone.
        with open_unchanged_original(collection, checked):
            pass
    except (InputError, NotFoundError) as error:
        raise ConflictError(
            f"Nothing was deleted, since this copy can't be kept. {error}"
        ) from None
    with collection.write() as writer:
        old = writer.require(ImageItem, image_id)
        others = _copies(writer, old, other_ids)
        leaving = [each for image in others for each in with_companions(writer, image)]
        metadata, conflicts = old.metadata, list[str]()
        for image in leaving:
            typed = {key: value for key, value in image.metadata.items() if key != _SHEET}
            metadata = _joined(metadata, typed, "", conflicts)
        kept = writer.put(with_metadata(old, metadata, False, settings))
        if added := _copy_captions(writer, kept, leaving):
            kept = writer.touch(kept)
        delete_items(writer, leaving, to_bin=True)
    return Kept(
        id=kept.id,
        etag=etag(kept),
        binned=[image.id for image in others],
        added_captions=added,
        metadata=kept.metadata,
        old_metadata=old.metadata,
        conflicts=sorted(set(conflicts)),
    )
