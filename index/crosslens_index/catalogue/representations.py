"""Store what models compute, under the hash of a view's content and the model's fingerprint."""

import logging
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sa

from crosslens_index.arrays import UNREADABLE, Arrays, pack, unpack, unpack_one, unpack_stacked
from crosslens_index.catalogue.records import (
    REGION_VECTORS_KEY,
    AnItem,
    Item,
    Packed,
    Representation,
    Represented,
    View,
)
from crosslens_index.catalogue.schema import (
    IS_OF_UNKNOWN_PRECISION,
    ITEMS,
    UNKNOWN_PRECISION,
    VIEWS,
    Kind,
    bin_views,
    changes,
    locations,
    missing_views,
    representations,
    views,
)
from crosslens_index.catalogue.transactions import (
    IN_LIST,
    VALUES_AT_ONCE,
    Condition,
    Reader,
    WriteTransaction,
)
from crosslens_index.catalogue.views import log_changes

_stored = representations.c
ENCODING = "encoding"  # A bundle's representations have this name.
_VECTOR, _PARTS = (_stored.vector, _stored.vector_checksum), (_stored.parts, _stored.parts_checksum)
_READ = sa.select(_stored.sha256, _stored.precision, *_VECTOR, *_PARTS).where(
    _stored.fingerprint == sa.bindparam("fingerprint"), _stored.sha256.in_(IN_LIST)
)
_PRECISIONS = sa.select(_stored.precision)
_NO_PARTS = pack({})
_DAMAGED = "A stored vector is damaged, and is left out. `crosslens check` mends it."
# A missing photo or an item in the bin needs it.
_IS_KEPT = sa.or_(
    *(sa.exists().where(t.c.sha256 == _stored.sha256) for t in (missing_views, bin_views))
)
log = logging.getLogger(__name__)


def _is_intact(data: bytes, checksum: int | None) -> bool:
    # A damaged row may hold a value of another type.
    if type(data) is bytes and (checksum is None or checksum == zlib.crc32(data)):
        return True
    log.warning(_DAMAGED)
    return False


def _unpack_finite(data: bytes) -> Arrays:
    """Return the arrays, or none if they can't be read or their vector isn't finite."""
    with suppress(*UNREADABLE):
        if np.isfinite((arrays := unpack(data)).get("vector", 0)).all():
            return arrays
    log.warning(_DAMAGED)
    return {}


def _unpack_checked(data: bytes | None, checksum: int | None) -> Arrays:
    return _unpack_finite(data) if data is not None and _is_intact(data, checksum) else {}


def read_packed(
    reader: Reader, fingerprint: str | None, hashes: Iterable[str]
) -> dict[str, Packed]:
    """Return the rows by hash, without those that fail a checksum."""
    rows = reader.rows_in(_READ, list(set(hashes)), fingerprint=fingerprint)
    return {
        sha256: Packed(indexed, parts, precision)
        for sha256, precision, indexed, indexed_checksum, parts, parts_checksum in rows
        if _is_intact(indexed, indexed_checksum) and _is_intact(parts, parts_checksum)
    }


def unpacked(rows: Mapping[str, Packed]) -> dict[str, Representation]:
    """Leave out the damaged rows. An old one has no checksum that could have shown them."""
    intact = {}
    for sha256, row in rows.items():
        indexed, parts = _unpack_finite(row.indexed), _unpack_finite(row.parts)
        if "vector" in indexed and (parts or row.parts == _NO_PARTS):
            region_vectors = indexed.get(REGION_VECTORS_KEY)
            intact[sha256] = Representation(indexed["vector"], parts, row.precision, region_vectors)
    return intact


def stacked(rows: Collection[Packed]) -> Arrays | None:
    """Return the rows' vectors and parts, unless they differ in shape or one is damaged."""
    with suppress(*UNREADABLE, KeyError):
        if rows and (parts := unpack_stacked([row.parts for row in rows])):
            vectors = np.array([unpack_one(row.indexed, "vector") for row in rows])
            return parts | {"vector": vectors} if np.isfinite(vectors).all() else None
    return None


def read(
    reader: Reader, fingerprint: str | None, hashes: Iterable[str]
) -> dict[str, Representation]:
    """Return the representations by hash, without those that are damaged."""
    return unpacked(read_packed(reader, fingerprint, hashes))


def sample_vectors(reader: Reader, kind: Kind, count: int) -> np.ndarray:
    """Return the vectors with the lowest hashes, which are a fair and repeatable sample."""
    sha256, current = VIEWS[kind].c.sha256, _stored.fingerprint == reader.state.fingerprint(kind)
    hashes = reader.run(sa.select(sha256).distinct().order_by(sha256).limit(count)).scalars().all()
    query = sa.select(*_VECTOR).where(current, _stored.sha256.in_(IN_LIST)).order_by(_stored.sha256)
    unpacked = (_unpack_checked(*row) for row in reader.rows_in(query, hashes))
    return np.array([arrays["vector"] for arrays in unpacked if "vector" in arrays], np.float32)


def put(
    writer: WriteTransaction, fingerprint: str | None, sha256: str, new: Representation
) -> None:
    """Store a representation, unless an intact one of known precision is already there."""
    key: dict[str, Any] = {"sha256": sha256, "fingerprint": fingerprint}
    old_precision = writer.select(_PRECISIONS, representations, **key).scalar()
    if old_precision not in (None, UNKNOWN_PRECISION) and read(writer, fingerprint, [sha256]):
        return
    packed = {"vector": pack(new.indexed()), "parts": pack(new.parts)}
    checksums = {f"{name}_checksum": zlib.crc32(data) for name, data in packed.items()}
    row = {**packed, **checksums, "precision": new.precision}
    if old_precision is None:
        writer.insert(representations, {**key, **row, "name": ENCODING})
        return
    writer.run(representations.update().filter_by(**key).values(row))
    for kind, table in VIEWS.items():
        if fingerprint == writer.state.fingerprint(kind):
            keys = writer.run(sa.select(table.c.pk).filter_by(sha256=sha256)).scalars().all()
            log_changes(writer, kind, keys)


def outdate(writer: WriteTransaction, sha256: str) -> None:
    """Mark a view's representations so that `put` replaces them."""
    update = representations.update().filter_by(sha256=sha256)
    writer.run(update.values(precision=UNKNOWN_PRECISION))


def _of_unknown_precision(reader: Reader, kind: Kind) -> sa.Select[str]:
    """Select the hashes to encode again. Precomputed features have no file, and are left out."""
    has_original = _is_viewed(kind)
    if kind == "images":
        has_original = has_original.where(locations.c.image_pk == views.c.image_pk)
    current = _stored.fingerprint == reader.state.fingerprint(kind)
    return sa.select(_stored.sha256).where(IS_OF_UNKNOWN_PRECISION, current, has_original)


def count_of_unknown_precision(reader: Reader, kind: Kind) -> int:
    return reader.count_rows(_of_unknown_precision(reader, kind).subquery())


def hashes_of_unknown_precision(
    reader: Reader, kind: Kind, after: str, up_to: str, limit: int
) -> list[str]:
    in_range = _stored.sha256 > after, _stored.sha256 <= up_to
    query = _of_unknown_precision(reader, kind).where(*in_range)
    return list(reader.run(query.order_by(_stored.sha256).limit(limit)).scalars())


def items_viewing(reader: Reader, item_type: type[AnItem], hashes: list[str]) -> list[AnItem]:
    kind = item_type.kind
    owners = sa.select(views.c.image_pk if kind == "images" else VIEWS[kind].c.pk)
    pks = reader.run(owners.where(VIEWS[kind].c.sha256.in_(hashes))).scalars().all()
    return list(reader.by_pk(item_type, pks).values())


def changed_arrays(reader: Reader, kind: Kind, after: int) -> Iterator[list[tuple[int, Arrays]]]:
    """Yield chunks of the views changed since `after`, with their arrays (none if deleted)."""
    table, current = VIEWS[kind], _stored.fingerprint == reader.state.fingerprint(kind)
    query = (
        sa.select(changes.c.view_pk, *_VECTOR)
        .outerjoin_from(changes, table, table.c.pk == changes.c.view_pk)
        .outerjoin(representations, current & (_stored.sha256 == table.c.sha256))
        .where(changes.c.kind == kind, changes.c.sequence > after)
    )
    with reader.run(query.execution_options(yield_per=VALUES_AT_ONCE)) as result:
        for rows in result.partitions():
            yield [(key, _unpack_checked(vector, checksum)) for key, vector, checksum in rows]


def _lacks(kind: Kind, fingerprint: str | None) -> Condition:
    is_of_view = _stored.sha256 == VIEWS[kind].c.sha256
    lacks = ~sa.exists().where(is_of_view, _stored.fingerprint == fingerprint)
    if kind == "images":
        return sa.exists().where(views.c.image_pk == ITEMS[kind].c.pk, lacks)
    return lacks


def count_lacking(reader: Reader, kind: Kind, fingerprint: str | None) -> int:
    return reader.count_rows(ITEMS[kind], _lacks(kind, fingerprint))


def items_lacking(
    reader: Reader,
    item_type: type[AnItem],
    fingerprint: str | None,
    after: int = 0,
    limit: int | None = None,
) -> list[AnItem]:
    """Return a page of the items with a view that has no representation for `fingerprint`."""
    return reader.page(item_type, _lacks(item_type.kind, fingerprint), after=after, limit=limit)


def _is_viewed(kind: Kind) -> sa.Exists:
    return sa.exists().where(VIEWS[kind].c.sha256 == _stored.sha256)


_DROP_UNVIEWED = {
    kind: representations.delete()
    .filter_by(fingerprint=sa.bindparam("fingerprint"))
    .where(_stored.sha256.in_(IN_LIST), ~_is_viewed(kind), ~_IS_KEPT)
    for kind in ITEMS
}


def drop_unviewed(writer: WriteTransaction, kind: Kind, hashes: list[str]) -> None:
    """Drop the current representations of these hashes that nothing uses or keeps."""
    parameters = {"in_list": hashes, "fingerprint": writer.state.fingerprint(kind)}
    writer.run(_DROP_UNVIEWED[kind], parameters)
    writer.unviewed.update(hashes)


def drop_unused(writer: WriteTransaction, after: str, limit: int = 1000) -> str | None:
    """Drop other models' and unused encodings in a page of hashes. Return its last hash."""
    query = sa.select(_stored.sha256).where(_stored.sha256 > after).order_by(_stored.sha256)
    hashes = writer.run(query.limit(limit)).scalars().all()
    used = [
        (_stored.fingerprint == writer.state.fingerprint(kind)) & (_is_viewed(kind) | _IS_KEPT)
        for kind in ITEMS
    ]
    unused = _stored.sha256.in_(hashes), ~sa.or_(*used), _stored.name == ENCODING
    writer.run(representations.delete().where(*unused))
    return hashes[-1] if hashes else None


def of_views(reader: Reader, item: Item, views: list[View]) -> Represented | None:
    """Return the views with the current model's representations, or None if one is lacking."""
    hashes = {view.sha256 for view in views}
    stored = read(reader, reader.state.fingerprint(item.kind), hashes)
    return {view: stored[view.sha256] for view in views} if stored.keys() >= hashes else None
