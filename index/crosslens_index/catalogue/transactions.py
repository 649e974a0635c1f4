"""The read transaction and the write transaction, which the tables' modules work with."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, get_args

import sqlalchemy as sa
from more_itertools import chunked

from crosslens_errors import DamagedError, NotFoundError
from crosslens_index.catalogue.records import AnItem, State, TextItem
from crosslens_index.catalogue.schema import (
    ITEMS,
    BundleFlag,
    Kind,
    bundle_files,
    images,
    keyword_fields,
    missing,
    state,
    texts,
)

Condition = sa.ColumnElement[bool]
Query = sa.Select[*tuple[Any, ...]]

VALUES_AT_ONCE = 10_000  # This is under SQLite's limit on a statement's variables.
# Statements that every search or write runs are built once, since building takes longer than
# running. This parameter stands for the values of `IN (...)`, which `Reader.rows_in` supplies.
IN_LIST: sa.BindParameter[Any] = sa.bindparam("in_list", expanding=True)
_STATE = sa.select(state)
_KEYWORD_FIELDS = sa.select(keyword_fields)
_NEXT_SEQUENCE = state.update().values(sequence=state.c.sequence + 1)
_TEXTS_WITH_IMAGE_ID = sa.select(texts, images.c.id.label("image_id")).outerjoin_from(texts, images)
_BY_PK = {
    "images": sa.select(images).where(images.c.pk.in_(IN_LIST)),
    "texts": _TEXTS_WITH_IMAGE_ID.where(texts.c.pk.in_(IN_LIST)),
}
_IN_ORDER: dict[Kind, Query] = {
    "images": sa.select(images).order_by(images.c.pk),
    "texts": _TEXTS_WITH_IMAGE_ID.order_by(texts.c.pk),
}
_FIRST = {kind: query.limit(1) for kind, query in _IN_ORDER.items()}
_insert = cache(sa.insert)


@cache
def _with_parameters(query: Query, table: sa.Table, nulls: tuple[tuple[str, bool], ...]) -> Query:
    """Add a condition on each named column: that it is null, or that it equals a parameter."""
    conditions = (table.c[name] == (None if null else sa.bindparam(name)) for name, null in nulls)
    return query.where(*conditions)


class Reader:
    """A transaction that sees one snapshot of the catalogue, and reads its items."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection, self.run = connection, connection.execute

    @property
    def on_sqlite(self) -> bool:
        return self.connection.dialect.name == "sqlite"

    @cached_property
    def state(self) -> State:
        rows = self.run(_STATE).all()
        if len(rows) != 1 or not isinstance(rows[0].sequence, int):
            raise DamagedError("The catalogue", "its count of writes is lost")
        return State(*rows[0])

    @cached_property
    def keyword_fields(self) -> list[str] | None:
        """The names of the fields that keywords may match, or None if they may match all."""
        return self.run(_KEYWORD_FIELDS).scalar()

    def select(
        self,
        query: Query,
        table: sa.Table,
        /,
        *where: Condition,
        limit: int | None = None,
        **equal: Any,
    ) -> sa.Result[*tuple[Any, ...]]:
        """Run a module's constant query on the rows of `table` that match the conditions."""
        nulls = tuple((name, value is None) for name, value in equal.items())
        query = _with_parameters(query, table, nulls)
        query = query.where(*where) if where else query
        return self.run(query if limit is None else query.limit(limit), equal)

    def rows_in(
        self, query: Query, values: Sequence[Any], **parameters: Any
    ) -> Iterator[sa.Row[*tuple[Any, ...]]]:
        """Yield the rows of a query that uses `IN_LIST`, for any number of values."""
        for batch in chunked(values, VALUES_AT_ONCE):
            yield from self.run(query, {"in_list": batch, **parameters}).all()

    def count(self, kind: Kind) -> int:
        return self.count_rows(ITEMS[kind])

    def count_rows(self, table: sa.FromClause, *where: Condition) -> int:
        return self.run(sa.select(sa.func.count()).select_from(table).where(*where)).scalar_one()

    def largest(self, column: sa.ColumnElement[int], *where: Condition) -> int:
        """Return the largest value in a column, or 0 if it has none."""
        return self.run(sa.select(sa.func.max(column)).where(*where)).scalar() or 0

    def find(
        self, item_type: type[AnItem], *where: Condition, limit: int | None = None, **equal: Any
    ) -> list[AnItem]:
        """Return the matching items, in the order they were added."""
        kind = item_type.kind
        rows = self.select(_IN_ORDER[kind], ITEMS[kind], *where, limit=limit, **equal)
        return [item_type(**row) for row in rows.mappings()]

    def get(self, item_type: type[AnItem], **equal: Any) -> AnItem | None:
        row = self.select(_FIRST[item_type.kind], ITEMS[item_type.kind], **equal).first()
        return None if row is None else item_type(**row._asdict())

    def require(self, item_type: type[AnItem], item_id: str) -> AnItem:
        if (item := self.get(item_type, id=item_id)) is None:
            kind, by_id = item_type.kind, sa.select(missing.c.pk).filter_by(id=item_id)
            if kind == "images" and self.run(by_id).first():
                raise NotFoundError(
                    f"The file of the image {item_id!r} is missing. If it turns up in an indexed "
                    "folder, the image is back."
                )
            raise NotFoundError(
                f"There is no {kind[:-1]} with the id {item_id!r}. GET /v1/{kind} lists them."
            )
        return item

    def by_pk(self, item_type: type[AnItem], pks: Sequence[int]) -> dict[int, AnItem]:
        rows = self.rows_in(_BY_PK[item_type.kind], pks)
        return {row.pk: item_type(**row._asdict()) for row in rows}

    def page(
        self, item_type: type[AnItem], *where: Condition, after: int, limit: int | None
    ) -> list[AnItem]:
        return self.find(item_type, *where, ITEMS[item_type.kind].c.pk > after, limit=limit)

    def keys(self, kind: Kind, where: Condition, after: int, limit: int) -> list[int]:
        pk = ITEMS[kind].c.pk
        query = sa.select(pk).where(where, pk > after).order_by(pk).limit(limit)
        return list(self.run(query).scalars())

    def ids(self, kind: Kind, *where: Condition, **equal: Any) -> dict[int, str]:
        query = sa.select(ITEMS[kind].c.pk, ITEMS[kind].c.id).where(*where).filter_by(**equal)
        return {row.pk: row.id for row in self.run(query)}

    def captions(self, image_pks: Sequence[int]) -> dict[int, list[TextItem]]:
        captions: dict[int, list[TextItem]] = {pk: [] for pk in image_pks}
        for text in self.find(TextItem, texts.c.image_pk.in_(image_pks)):
            captions[text.image_pk or 0].append(text)
        return captions

    def bundle_files(self) -> dict[str, bytes]:
        query = sa.select(bundle_files).where(bundle_files.c.name.not_in(get_args(BundleFlag)))
        return {row.name: row.data for row in self.run(query)}

    def has_flag(self, flag: BundleFlag) -> bool:
        return self.count_rows(bundle_files, bundle_files.c.name == flag) > 0


class WriteTransaction(Reader):
    """A transaction that takes the next sequence number, and commits whole or not at all."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self.run(_NEXT_SEQUENCE)
        self.unviewed: set[str] = set()  # Items have lost these views, so caches must forget them.

    def insert(self, table: sa.Table, rows: dict[str, Any] | Sequence[dict[str, Any]]) -> None:
        self.run(_insert(table), rows)

    def driver_connection(self) -> Any:
        """Return the driver's connection, for a library that must write in this transaction."""
        return self.connection.connection.driver_connection
