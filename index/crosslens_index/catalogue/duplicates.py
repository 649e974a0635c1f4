"""Store each picture's perceptual hash, and its group of resized and recompressed copies.

A hash only finds lookalikes. A picture that has any is alone until the files have been compared.
"""

import secrets
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

import sqlalchemy as sa

from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.schema import (
    IS_UNCOMPARED,
    companions,
    images,
    perceptual_hashes,
    texts,
)
from crosslens_index.catalogue.transactions import IN_LIST, Reader, WriteTransaction

_SHA256, _SINCE = perceptual_hashes.c.sha256, perceptual_hashes.c.uncompared_since
_GROUP, _HASH = perceptual_hashes.c.family, perceptual_hashes.c.look
_KEYS = [column for column in perceptual_hashes.c if column.name.startswith("key_")]
# Blank pages and time lapses would give one key very many candidates.
_CANDIDATES_IN_A_WRITE, _MAX_CANDIDATES = 100, 2000
_CANDIDATES = [
    sa.select(_SHA256, _HASH).where(key.in_(IN_LIST)).limit(sa.bindparam("most")) for key in _KEYS
]
_HASHES = sa.select(_HASH)
_UNCOMPARED_HASHES = _HASHES.where(IS_UNCOMPARED)
_DELETE = perceptual_hashes.delete().filter_by(sha256=sa.bindparam("sha256"))
_SAME_CONTENT = images.c.sha256 == _SHA256
_GROUPS_OF_IMAGES = (
    sa.select(images.c.pk, sa.func.coalesce(_GROUP, images.c.sha256))
    .outerjoin_from(images, perceptual_hashes, _SAME_CONTENT)
    .where(images.c.pk.in_(IN_LIST))
)
_CAPTION_COUNTS = (
    sa.select(texts.c.image_pk, sa.func.count())
    .where(texts.c.image_pk.in_(IN_LIST))
    .group_by(texts.c.image_pk)
)


class PerceptualHash(Protocol):
    @property
    def signature(self) -> bytes: ...

    def keys(self) -> list[int]: ...

    def keys_of_copies(self) -> list[list[int]]: ...

    def looks_like(self, other: bytes, /) -> bool: ...


def lookalikes(
    reader: Reader, perceptual_hash: PerceptualHash, most: int = _MAX_CANDIDATES
) -> Iterator[tuple[str, bytes]]:
    """Yield the SHA-256 and the perceptual hash of each picture that looks like this one."""
    seen = set[str]()
    for query, near_keys in zip(_CANDIDATES, perceptual_hash.keys_of_copies(), strict=True):
        for sha256, other in reader.run(query, {"in_list": near_keys, "most": most}).all():
            if sha256 not in seen and perceptual_hash.looks_like(other):
                yield sha256, other
            seen.add(sha256)


def put(writer: WriteTransaction, sha256: str, perceptual_hash: PerceptualHash | None) -> None:
    """Store a picture's hash. With none, only the same bytes are a copy."""
    data = perceptual_hash.signature if perceptual_hash else b""
    if data == writer.select(_HASHES, perceptual_hashes, sha256=sha256).scalar():
        return
    writer.run(_DELETE, {"sha256": sha256})
    row: dict[str, object] = {"sha256": sha256, _GROUP.name: sha256, _HASH.name: data}
    keys = perceptual_hash.keys() if perceptual_hash else [-1] * len(_KEYS)
    row |= {column.name: key for column, key in zip(_KEYS, keys, strict=True)}
    if perceptual_hash and any(lookalikes(writer, perceptual_hash, _CANDIDATES_IN_A_WRITE)):
        row[_SINCE.name] = writer.state.sequence
    writer.insert(perceptual_hashes, row)


def uncompared(reader: Reader, after: int = 0) -> list[str]:
    """Return the pictures that began to wait, or whose image came back, after this write."""
    is_due = sa.exists().where(_SAME_CONTENT, (after < _SINCE) | (images.c.version > after))
    return list(reader.run(sa.select(_SHA256).where(IS_UNCOMPARED, is_due)).scalars())


def hash_if_uncompared(reader: Reader, sha256: str) -> bytes | None:
    return reader.select(_UNCOMPARED_HASHES, perceptual_hashes, sha256=sha256).scalar()


def set_uncompared(writer: WriteTransaction, hashes: Collection[str]) -> None:
    update = perceptual_hashes.update().where(_SHA256.in_(hashes), _SINCE.is_(None))
    writer.run(update.values({_SINCE: writer.state.sequence}))


def set_compared(writer: WriteTransaction, sha256: str) -> None:
    writer.run(perceptual_hashes.update().filter_by(sha256=sha256).values({_SINCE: None}))


def members(reader: Reader, sha256: str) -> set[str]:
    """Return the pictures in this one's group, with those that are missing or deleted."""
    group = sa.select(_GROUP).filter_by(sha256=sha256).correlate(None).scalar_subquery()
    return set(reader.run(sa.select(_SHA256).where(group == _GROUP)).scalars())


def form_group(writer: WriteTransaction, hashes: Collection[str]) -> None:
    """Take these pictures out of their groups, and make one of them."""
    update = perceptual_hashes.update().where(_SHA256.in_(hashes))
    writer.run(update.values({_GROUP: secrets.token_hex(32)}))  # It looks like a SHA-256.


def groups_of(reader: Reader, image_pks: Sequence[int]) -> dict[int, str]:
    return {row[0]: row[1] for row in reader.rows_in(_GROUPS_OF_IMAGES, image_pks)}


def count_captions(reader: Reader, image_pks: Sequence[int]) -> dict[int, int]:
    """An image with no caption is left out."""
    return {row[0]: row[1] for row in reader.rows_in(_CAPTION_COUNTS, image_pks)}


def hash_of(reader: Reader, sha256: str) -> bytes:
    return reader.select(_HASHES, perceptual_hashes, sha256=sha256).scalar() or b""


def groups(
    reader: Reader, after: str = "", limit: int | None = None, where: Filter | None = None
) -> dict[str, list[int]]:
    """Return the images of each group that has several, in the order of the groups' names.

    Only the images that pass the filter count.
    """
    is_no_companion = ~sa.exists().where(companions.c.image_pk == images.c.pk)
    joined = perceptual_hashes.join(images, _SAME_CONTENT & is_no_companion)
    names = sa.select(_GROUP).select_from(joined).where(after < _GROUP).group_by(_GROUP)
    names = names.having(sa.func.count() > 1).order_by(_GROUP).limit(limit)
    query = sa.select(_GROUP, images.c.pk).select_from(joined).where(_GROUP.in_(IN_LIST))
    if where:
        names, query = names.where(where.for_all), query.where(where.for_each)
    found: dict[str, list[int]] = {group: [] for group in reader.run(names).scalars()}
    for group, pk in reader.rows_in(query, list(found)):
        found[group].append(pk)
    return found
