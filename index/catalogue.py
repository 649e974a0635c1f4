"""The truth about a collection. Everything else can be rebuilt from it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa

from index.arrays import Arrays, pack, unpack
from index.database import Database
from index.filters import Condition, Filter, field_rows
from index.records import ImageItem, Item, Source, State, TextItem, Tombstone
from index.schema import (
    ITEMS,
    Kind,
    bundle_files,
    changes,
    encodings,
    fields,
    images,
    sources,
    state,
    texts,
    tombstones,
)

AnItem = TypeVar("AnItem", bound=Item)
T = TypeVar("T")

_VALUES_AT_ONCE = 10_000  # Under SQLite's limit on a statement's variables.
_TEXTS_WITH_IMAGE_ID = sa.select(texts, images.c.id.label("image_id")).outerjoin_from(texts, images)


def _chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    return (values[at : at + _VALUES_AT_ONCE] for at in range(0, len(values), _VALUES_AT_ONCE))


class Reader:
    """The catalogue at one moment."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection, self._run = connection, connection.execute

    @cached_property
    def state(self) -> State:
        return State(**self._run(sa.select(state)).mappings().one())

    def count(self, kind: Kind) -> int:
        return self._run(sa.select(sa.func.count()).select_from(ITEMS[kind])).scalar_one()

    def find(
        self, item_type: type[AnItem], *where: Condition, limit: int | None = None, **equal: Any
    ) -> list[AnItem]:
        """Items in the order that they were added."""
        table = ITEMS[item_type.kind]
        query = _TEXTS_WITH_IMAGE_ID if item_type is TextItem else sa.select(table)
        query = query.where(*where, *(table.c[name] == value for name, value in equal.items()))
        rows = self._run(query.order_by(table.c.pk).limit(limit)).mappings()
        return [item_type(**row) for row in rows]

    def get(self, item_type: type[AnItem], **equal: Any) -> AnItem | None:
        return next(iter(self.find(item_type, limit=1, **equal)), None)

    def by_pk(self, item_type: type[AnItem], pks: Sequence[int]) -> dict[int, AnItem]:
        column = ITEMS[item_type.kind].c.pk
        return {i.pk: i for some in _chunks(pks) for i in self.find(item_type, column.in_(some))}

    def page(
        self, item_type: type[AnItem], *where: Condition, after: int, limit: int | None
    ) -> list[AnItem]:
        return self.find(item_type, *where, ITEMS[item_type.kind].c.pk > after, limit=limit)

    def captions(self, image_pks: Sequence[int]) -> dict[int, list[TextItem]]:
        found: dict[int, list[TextItem]] = {pk: [] for pk in image_pks}
        for text in self.find(TextItem, texts.c.image_pk.in_(image_pks)):
            found[text.image_pk or 0].append(text)
        return found

    def matching(self, where: Filter) -> np.ndarray:
        query = sa.select(ITEMS[where.kind].c.pk).where(where.for_all)
        return np.fromiter(self._run(query).scalars(), np.int64)

    def passing(self, where: Filter, pks: Sequence[int]) -> list[int]:
        column = ITEMS[where.kind].c.pk
        query = sa.select(column).where(where.for_each)
        return [
            pk for some in _chunks(pks) for pk in self._run(query.where(column.in_(some))).scalars()
        ]

    def bundle_files(self) -> dict[str, bytes]:
        return {row.name: row.data for row in self._run(sa.select(bundle_files))}

    def encodings(self, fingerprint: str | None, hashes: Iterable[str]) -> dict[str, Arrays]:
        query = sa.select(encodings.c.sha256, encodings.c.vector, encodings.c.parts)
        query = query.where(encodings.c.fingerprint == fingerprint)
        return {
            sha256: unpack(vector) | unpack(parts)
            for some in _chunks(list(set(hashes)))
            for sha256, vector, parts in self._run(query.where(encodings.c.sha256.in_(some)))
        }

    def encoding(self, item: Item) -> Arrays:
        return self.encodings(self.state.fingerprint(item.kind), [item.sha256])[item.sha256]

    def changes(self, kind: Kind, after: int) -> Iterator[list[tuple[int, np.ndarray | None]]]:
        """In batches, each item written since `after`, with its vector or None if it is gone."""
        table = ITEMS[kind]
        current = encodings.c.fingerprint == self.state.fingerprint(kind)
        query = (
            sa.select(changes.c.item_pk, encodings.c.vector)
            .outerjoin_from(changes, table, table.c.pk == changes.c.item_pk)
            .outerjoin(encodings, current & (encodings.c.sha256 == table.c.sha256))
            .where(changes.c.kind == kind, changes.c.sequence > after)
        )
        with self._run(query.execution_options(yield_per=_VALUES_AT_ONCE)) as result:
            for rows in result.partitions():
                yield [(pk, unpack(vector)["vector"] if vector else None) for pk, vector in rows]

    def count_changes(self, kind: Kind, after: int) -> int:
        since = changes.c.kind == kind, changes.c.sequence > after
        return self._run(sa.select(sa.func.count()).where(*since)).scalar_one()

    def unencoded(
        self,
        item_type: type[AnItem],
        fingerprint: str | None,
        after: int = 0,
        limit: int | None = 256,
    ) -> list[AnItem]:
        """A page of the items that have no encoding under `fingerprint`."""
        own = encodings.c.sha256 == ITEMS[item_type.kind].c.sha256
        encoded = sa.exists().where(own, encodings.c.fingerprint == fingerprint)
        return self.page(item_type, ~encoded, after=after, limit=limit)

    def sources(self) -> list[Source]:
        return [Source(*row) for row in self._run(sa.select(sources).order_by(sources.c.pk))]

    def tombstones(self, source_pk: int, path: bytes | None = None) -> list[Tombstone]:
        query = sa.select(tombstones).where(tombstones.c.source_pk == source_pk)
        query = query if path is None else query.where(tombstones.c.path == path)
        return [Tombstone(*row) for row in self._run(query)]


class Writer(Reader):
    """One write, whole or not at all, with one sequence number."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._run(state.update().values(sequence=state.c.sequence + 1))
        # Hashes of images whose files may have lost their last user.
        self.released: set[str] = set()

    def set_bundle(self, name: str, files: dict[str, bytes], fingerprints: dict[Kind, str]) -> None:
        sides = {f"{kind}_fingerprint": own for kind, own in fingerprints.items()}
        self._run(state.update().values(bundle=name, **sides))
        self._run(bundle_files.delete())
        self._run(bundle_files.insert(), [{"name": n, "data": data} for n, data in files.items()])
        self.__dict__.pop("state", None)

    def put(self, item: AnItem, encoding: Arrays | None = None) -> AnItem:
        """Insert an item, or update the one with its `pk`. New content needs its `encoding`."""
        table = ITEMS[item.kind]
        old = self.get(type(item), pk=item.pk) if item.pk else None
        if item == old:
            return item  # A retry changes nothing, not even the version.
        item = replace(item, version=self.state.sequence)
        values = {c.name: getattr(item, c.name) for c in table.c if c.name != "pk"}
        if old is None:
            pk = self._run(table.insert().values(values).returning(table.c.pk)).scalar_one()
            item = replace(item, pk=pk)
        else:
            self._run(table.update().where(table.c.pk == item.pk).values(values))
        self.set_fields(item)
        if old is None or old.sha256 != item.sha256:
            self.put_encoding(item.sha256, self.state.fingerprint(item.kind), encoding)
            self.log_change(item)
            if old is not None:
                self._release(old)
        return item

    def delete(self, item: Item) -> None:
        if isinstance(item, ImageItem):
            for caption in self.find(TextItem, image_pk=item.pk):
                self.delete(caption)
        table = ITEMS[item.kind]
        self._run(table.delete().where(table.c.pk == item.pk))
        self._clear_fields(item)
        self.log_change(item)
        self._release(item)

    def put_source(self, name: str, root: bytes) -> Source:
        if not self._run(sources.update().where(sources.c.name == name).values(root=root)).rowcount:
            self._run(sources.insert().values(name=name, root=root))
        return next(source for source in self.sources() if source.name == name)

    def put_tombstone(self, tombstone: Tombstone) -> None:
        self.delete_tombstone(tombstone.source_pk, tombstone.path)
        self._run(tombstones.insert().values(asdict(tombstone)))

    def delete_tombstone(self, source_pk: int, path: bytes) -> None:
        self._run(tombstones.delete().filter_by(source_pk=source_pk, path=path))

    def set_fields(self, item: Item) -> None:
        self._clear_fields(item)
        rows = [row for name, value in item.fields().items() for row in field_rows(name, value)]
        self._run(fields.insert(), [{"kind": item.kind, "item_pk": item.pk, **row} for row in rows])

    def _clear_fields(self, item: Item) -> None:
        self._run(fields.delete().filter_by(kind=item.kind, item_pk=item.pk))

    def log_change(self, item: Item) -> None:
        key = {"kind": item.kind, "item_pk": item.pk}
        self._run(changes.delete().filter_by(**key))
        self._run(changes.insert().values(sequence=self.state.sequence, **key))

    def put_encoding(self, sha256: str, fingerprint: str | None, encoding: Arrays | None) -> None:
        key = {"sha256": sha256, "fingerprint": fingerprint}
        if self._run(sa.select(encodings.c.sha256).filter_by(**key)).first() is None:
            assert encoding is not None
            parts = {name: array for name, array in encoding.items() if name != "vector"}
            vector = pack({"vector": encoding["vector"]})
            self._run(encodings.insert().values(vector=vector, parts=pack(parts), **key))

    def drop_unused_encodings(self, after: str, limit: int = 1000) -> str | None:
        """Drop those of other models or of no item, in the next `limit` hashes. Gives the last."""
        query = sa.select(encodings.c.sha256).where(encodings.c.sha256 > after)
        hashes = self._run(query.order_by(encodings.c.sha256).limit(limit)).scalars().all()
        used = [
            (encodings.c.fingerprint == self.state.fingerprint(kind))
            & sa.exists().where(table.c.sha256 == encodings.c.sha256)
            for kind, table in ITEMS.items()
        ]
        self._run(encodings.delete().where(encodings.c.sha256.in_(hashes), ~sa.or_(*used)))
        return hashes[-1] if hashes else None

    def _release(self, item: Item) -> None:
        if self.get(type(item), sha256=item.sha256) is None:
            fingerprint = self.state.fingerprint(item.kind)
            self._run(encodings.delete().filter_by(sha256=item.sha256, fingerprint=fingerprint))
        if isinstance(item, ImageItem):
            self.released.add(item.sha256)


class Catalogue:
    def __init__(self, location: Path | str) -> None:
        """A path is SQLite's file, and a string is PostgreSQL's URL."""
        self._database = Database(location)

    def lock(self, name: str) -> AbstractContextManager[None]:
        return self._database.lock(name)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._database.transaction(write=False) as connection:
            yield Reader(connection)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self._database.transaction(write=True) as connection:
            yield Writer(connection)

    def close(self) -> None:
        self._database.close()
