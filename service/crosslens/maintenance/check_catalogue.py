"""Reads a whole catalogue, and says what is wrong with it. It needs no model."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import sqlalchemy as sa
from tqdm import tqdm

from crosslens.collection.encodings import read_encodings
from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import is_bundle_damaged
from crosslens_errors import DamagedError
from crosslens_index.catalogue import Reader, bin_entries, integrity, missing, views
from crosslens_index.catalogue.records import ITEM_TYPES, Item
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_models.encodings import ImageEncoding, TextEncoding

_PAGE = 100
_FROM_A_BACKUP = "Write it again, or restore a backup."


class Finding(NamedTuple):
    what: str
    cause: Literal["lost", "model", "count", "unreadable", "vectors", "unindexed"] = "lost"
    kind: Kind = "images"
    pk: int = 0


def file_damage(storage: Storage) -> list[Finding]:
    """Check the database file itself. If it is damaged, nothing in it can be trusted."""
    with storage.read() as reader:
        lines = integrity.file_faults(reader)
    return [Finding(str(DamagedError("The catalogue's file", "; ".join(lines))))] if lines else []


def find_faults(storage: Storage) -> Iterator[Finding]:
    with storage.read() as reader:
        is_behind, missing_photos = integrity.is_sequence_behind(reader), missing.find(reader)
        is_model_damaged = is_bundle_damaged(reader.state, storage.bundle_files(reader))
    if is_behind:
        yield Finding("The catalogue's count of writes is too low.", "count")
    if is_model_damaged:
        yield Finding("The catalogue's copy of its model is damaged.", "model")
    for kind in KINDS:
        for page in tqdm(_keys(storage, kind), f"Checking {kind}", unit_scale=_PAGE, delay=1):
            yield from _check_items(storage, kind, page)
    for row in missing_photos:
        try:
            with storage.read() as reader:
                missing.kept(reader, row)
        except DamagedError as error:
            yield Finding(str(error))
    for damage in storage.pages(bin_entries.check_page, 0, lambda row: row[0]):
        yield from (Finding(str(error)) for _, error in damage if error)


def _keys(storage: Storage, kind: Kind) -> Iterator[list[int]]:
    return storage.pages(lambda reader, after: reader.keys(kind, sa.true(), after, _PAGE), 0, int)


def _check_items(storage: Storage, kind: Kind, pks: list[int]) -> list[Finding]:
    try:
        with storage.read() as reader:
            return list(_compare(reader, kind, list(reader.by_pk(ITEM_TYPES[kind], pks).values())))
    except (DamagedError, TypeError, AttributeError, ValueError):  # Damage can change any type.
        if len(pks) > 1:
            return [finding for pk in pks for finding in _check_items(storage, kind, [pk])]
    with storage.read() as reader:
        name = integrity.stored_id(reader, kind, pks[0])
    return [Finding(f"{name!r} can't be read. {_FROM_A_BACKUP}", "unreadable", kind, pks[0])]


def _compare(reader: Reader, kind: Kind, items: list[Item]) -> Iterator[Finding]:
    changed, unindexed = integrity.find_inconsistent_items(reader, kind, items)
    for item in changed:
        yield Finding(f"The name, text or metadata of {item.id!r} is damaged. {_FROM_A_BACKUP}")
    hashes = {
        item.pk: {view.sha256 for view in views.of_item(reader, item).values()} for item in items
    }
    wanted = set[str]().union(*hashes.values())
    if kind == "images":
        intact = set(read_encodings(reader, ImageEncoding, wanted))
    else:
        intact = set(read_encodings(reader, TextEncoding, wanted))
    for item in items:
        if item not in changed and not (hashes[item.pk] and hashes[item.pk] <= intact):
            yield Finding(f"{item.id!r} has no vectors, or damaged ones.", "vectors", kind, item.pk)
    for item in unindexed:
        yield Finding(f"{item.id!r} can't be found.", "unindexed", kind, item.pk)
