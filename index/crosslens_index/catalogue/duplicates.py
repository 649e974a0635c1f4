"""Files each picture, by its content, in a family with its resized and recompressed copies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import sqlalchemy as sa

from crosslens_index.catalogue.reader import AMONG, Reader
from crosslens_index.catalogue.schema import companions, images, likenesses, missing_views

if TYPE_CHECKING:
    from crosslens_index.catalogue.writer import Writer

_KEYS = [column for column in likenesses.c if column.name.startswith("key_")]
_MOST_COMPARED = 100  # For each key. Blank pages and time lapses share theirs.
_NEAR = [
    sa.select(likenesses.c.family, likenesses.c.look).where(key.in_(AMONG)).limit(_MOST_COMPARED)
    for key in _KEYS
]
_FAMILY = sa.func.coalesce(likenesses.c.family, images.c.sha256)
_OWN = images.c.sha256 == likenesses.c.sha256
_FAMILIES = sa.select(images.c.pk, _FAMILY).select_from(images.outerjoin(likenesses, _OWN))
_OF_IMAGES = _FAMILIES.where(images.c.pk.in_(AMONG))


class PerceptualHash(Protocol):
    @property
    def look(self) -> bytes: ...

    def keys(self) -> list[int]: ...

    def keys_of_copies(self) -> list[list[int]]: ...

    def is_copy_of(self, look: bytes) -> bool: ...


def put(writer: "Writer", sha256: str, perceptual_hash: PerceptualHash | None) -> None:
    """With no likeness, as for a video, only the same bytes are a copy."""
    stored = writer.run(sa.select(likenesses.c.look).filter_by(sha256=sha256)).scalar()
    if stored == (look := perceptual_hash.look if perceptual_hash else b""):
        return
    writer.run(likenesses.delete().filter_by(sha256=sha256))
    families, keys = set[str](), [-1] * len(_KEYS)
    if perceptual_hash:
        keys = perceptual_hash.keys()
        for query, near in zip(_NEAR, perceptual_hash.keys_of_copies(), strict=True):
            for family, other in writer.run(query, {"among": near}).all():
                if family not in families and perceptual_hash.is_copy_of(other):
                    families.add(family)
    family, *joined = sorted(families) or [sha256]
    if joined:
        writer.run(likenesses.update().where(likenesses.c.family.in_(joined)).values(family=family))
    by_name = {column.name: key for column, key in zip(_KEYS, keys, strict=True)}
    writer.run(likenesses.insert(), {"sha256": sha256, "family": family, "look": look, **by_name})


def drop_unused(writer: "Writer", hashes: Sequence[str]) -> None:
    unused = (
        ~sa.exists().where(table.c.sha256 == likenesses.c.sha256)
        for table in (images, missing_views)
    )
    writer.run(likenesses.delete().where(likenesses.c.sha256.in_(hashes), *unused))


def groups_of(reader: Reader, image_pks: Sequence[int]) -> dict[int, str]:
    return {row[0]: row[1] for row in reader.rows_among(_OF_IMAGES, image_pks)}


def groups(reader: Reader, after: str = "", limit: int | None = None) -> dict[str, list[int]]:
    """The images of each family that has several, in the order of the families' names."""
    is_no_companion = ~sa.exists().where(companions.c.image_pk == images.c.pk)
    family, joined = likenesses.c.family, likenesses.join(images, _OWN & is_no_companion)
    several = sa.select(family).select_from(joined).where(family > after).group_by(family)
    several = several.having(sa.func.count() > 1).order_by(family).limit(limit)
    found: dict[str, list[int]] = {own: [] for own in reader.run(several).scalars()}
    members = sa.select(family, images.c.pk).select_from(joined).where(family.in_(AMONG))
    for own, pk in reader.rows_among(members, list(found)):
        found[own].append(pk)
    return found
