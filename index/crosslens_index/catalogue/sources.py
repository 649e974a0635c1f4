"""Store the sources, which are the indexed folders."""

from typing import Any

import sqlalchemy as sa

from crosslens_errors import NotFoundError
from crosslens_index.catalogue.fields import is_storable
from crosslens_index.catalogue.records import Source
from crosslens_index.catalogue.schema import locations, missing, sources, tombstones
from crosslens_index.catalogue.transactions import Condition, Reader, WriteTransaction

_SOURCES = sa.select(sources).order_by(sources.c.pk)


def list_sources(reader: Reader, **equal: Any) -> list[Source]:
    return [Source(*row) for row in reader.select(_SOURCES, sources, **equal)]


def require(reader: Reader, name: str) -> Source:
    if not (named := is_storable(name) and list_sources(reader, name=name)):
        raise NotFoundError(f"There is no source {name!r}. `crosslens sources` lists them.")
    return named[0]


def put_source(
    writer: WriteTransaction, name: str, root: bytes, caption_file: bytes | None = None
) -> Source:
    values = {"root": root, "caption_file": caption_file}
    if not writer.run(sources.update().filter_by(name=name).values(values)).rowcount:
        writer.run(sources.insert().values(name=name, **values))
    return require(writer, name)


def set_excludes(writer: WriteTransaction, source: Source, patterns: list[str]) -> Source:
    writer.run(sources.update().filter_by(pk=source.pk).values(excludes=patterns or None))
    return require(writer, source.name)


def set_mounts(writer: WriteTransaction, source: Source, mounts: dict[str, list[int]]) -> None:
    writer.run(sources.update().filter_by(pk=source.pk).values(mounts=mounts))


def note_scan(writer: WriteTransaction, source: Source, began: float, not_seen: int) -> None:
    writer.run(sources.update().filter_by(pk=source.pk).values(scanned=began, not_seen=not_seen))


def counts(reader: Reader, source: Source) -> dict[str, int]:
    """Count a source's images, its missing photos, and its files that the API deleted."""

    def count(table: sa.Table, *where: Condition) -> int:
        return reader.count_rows(table, table.c.source_pk == source.pk, *where)

    return {
        "images": count(locations),
        "missing": count(missing, missing.c.kept.is_not(None)),
        "deleted": count(tombstones, tombstones.c.since.is_(None)),
    }


def remove(writer: WriteTransaction, source: Source, now: float) -> None:
    """Delete a source that has no images left. Its missing photos and its tombstones stay."""
    orphaned = {"source_pk": None, "reason": "gone", "since": now}
    writer.run(missing.update().filter_by(source_pk=source.pk).values(orphaned))
    writer.run(tombstones.update().filter_by(source_pk=source.pk).values(source_pk=None, since=now))
    writer.run(sources.delete().filter_by(pk=source.pk))
