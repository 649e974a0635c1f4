"""Group each picture with its resized and recompressed copies, by perceptual hash."""

from collections.abc import Sequence
from typing import Protocol

import sqlalchemy as sa

from crosslens_index.catalogue.schema import companions, images, perceptual_hashes
from crosslens_index.catalogue.transactions import IN_LIST, Reader, WriteTransaction

_GROUP, _HASH = perceptual_hashes.c.family, perceptual_hashes.c.look
_KEYS = [column for column in perceptual_hashes.c if column.name.startswith("key_")]
_MAX_CANDIDATES = 100  # Blank pages and time lapses would give one key very many.
_CANDIDATES = [
    sa.select(_GROUP, _HASH).where(key.in_(IN_LIST)).limit(_MAX_CANDIDATES) for key in _KEYS
]
_HASHES = sa.select(_HASH)
_DELETE = perceptual_hashes.delete().filter_by(sha256=sa.bindparam("sha256"))
_SAME_CONTENT = images.c.sha256 == perceptual_hashes.c.sha256
_GROUPS_OF_IMAGES = (
    sa.select(images.c.pk, sa.func.coalesce(_GROUP, images.c.sha256))
    .outerjoin_from(images, perceptual_hashes, _SAME_CONTENT)
    .where(images.c.pk.in_(IN_LIST))
)


class PerceptualHash(Protocol):
    @property
    def signature(self) -> bytes: ...

    def keys(self) -> list[int]: ...

    def keys_of_copies(self) -> list[list[int]]: ...

    def is_copy_of(self, other: bytes, /) -> bool: ...


def put(writer: WriteTransaction, sha256: str, perceptual_hash: PerceptualHash | None) -> None:
    """Store a hash and merge the groups it matches. With none, only the same bytes are a copy."""
    data = perceptual_hash.signature if perceptual_hash else b""
    if data == writer.select(_HASHES, perceptual_hashes, sha256=sha256).scalar():
        return
    writer.run(_DELETE, {"sha256": sha256})
    matched, keys = set[str](), [-1] * len(_KEYS)
    if perceptual_hash:
        keys = perceptual_hash.keys()
        for query, near_keys in zip(_CANDIDATES, perceptual_hash.keys_of_copies(), strict=True):
            for group, other in writer.run(query, {"in_list": near_keys}).all():
                if group not in matched and perceptual_hash.is_copy_of(other):
                    matched.add(group)
    group, *merged = sorted(matched) or [sha256]
    if merged:
        writer.run(perceptual_hashes.update().where(_GROUP.in_(merged)).values({_GROUP: group}))
    row: dict[str, object] = {"sha256": sha256, _GROUP.name: group, _HASH.name: data}
    row |= {column.name: key for column, key in zip(_KEYS, keys, strict=True)}
    writer.insert(perceptual_hashes, row)


def groups_of(reader: Reader, image_pks: Sequence[int]) -> dict[int, str]:
    return {row[0]: row[1] for row in reader.rows_in(_GROUPS_OF_IMAGES, image_pks)}


def groups(reader: Reader, after: str = "", limit: int | None = None) -> dict[str, list[int]]:
    """Return the images of each group that has several, in the order of the groups' names."""
    is_no_companion = ~sa.exists().where(companions.c.image_pk == images.c.pk)
    joined = perceptual_hashes.join(images, _SAME_CONTENT & is_no_companion)
    names = sa.select(_GROUP).select_from(joined).where(after < _GROUP).group_by(_GROUP)
    names = names.having(sa.func.count() > 1).order_by(_GROUP).limit(limit)
    members: dict[str, list[int]] = {group: [] for group in reader.run(names).scalars()}
    query = sa.select(_GROUP, images.c.pk).select_from(joined).where(_GROUP.in_(IN_LIST))
    for group, pk in reader.rows_in(query, list(members)):
        members[group].append(pk)
    return members
