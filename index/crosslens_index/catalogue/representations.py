"""Store what models compute, under the hash of a view's content and the model's fingerprint."""

import logging
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa
from safetensors import SafetensorError

from crosslens_index.arrays import Arrays, pack, unpack
from crosslens_index.catalogue.records import (
    REGION_VECTORS_KEY,
    AnItem,
    Item,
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
# A missing photo or an item in the bin needs it.
_IS_KEPT = sa.or_(
    *(sa.exists().where(t.c.sha256 == _stored.sha256) for t in (missing_views, bin_views))
)
log = logging.getLogger(__name__)


def _unpack_checked(data: bytes | None, checksum: int | None) -> Arrays:
    """Return the stored arrays, or none if they are damaged or their vector isn't finite."""
    if data is None:
        return {}
    try:
        if checksum is None or checksum == zlib.crc32(data):
            arrays = unpack(data)
            # A search runs this for hundreds of rows, and counting is faster than `all`.
            vector = arrays.get("vector")
            if vector is None or np.count_nonzero(np.isfinite(vector)) == vector.size:
                return arrays
    except (SafetensorError, ValueError, TypeError, OverflowError):
        pass
    log.warning("A stored vector is damaged, and is left out. `crosslens check` mends it.")
    return {}


def read(
    reader: Reader, fingerprint: str | None, hashes: Iterable[str]
) -> dict[str, Representation]:
    """Return the representations by hash, without those that are damaged."""
    intact = {}
    rows = reader.rows_in(_READ, list(set(hashes)), fingerprint=fingerprint)
    for sha256, precision, vector, vector_checksum, packed, parts_checksum in rows:
        indexed = _unpack_checked(vector, vector_checksum)
        parts = _unpack_checked(packed, parts_checksum)
        if "vector" in indexed and (parts or packed == _NO_PARTS):
            region_vectors = indexed.get(REGION_VECTORS_KEY)
            intact[sha256] = Representation(indexed["vector"], parts, precision, region_vectors)
    return intact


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
