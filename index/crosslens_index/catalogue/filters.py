"""Compile filters in MongoDB's style to SQL over the `fields` table, and run them."""

import math
import operator
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from crosslens_errors import FilterError
from crosslens_index.catalogue.fields import (
    MAX_ORDERED_LENGTH,
    Field,
    field_named,
    is_storable,
    shortened,
    typed,
    without_case,
)
from crosslens_index.catalogue.schema import ITEMS, ITEMS_WITH_VIEWS, VIEWS, Kind, fields, texts
from crosslens_index.catalogue.transactions import IN_LIST, Condition, Reader

MAX_DEPTH, MAX_CONDITIONS, MAX_VALUES = 6, 100, 5000
_RANGES = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}
_PAST_ANY_TIME = "U"  # It sorts after the "-", " " and "T" that a longer date goes on with.


class Filter(NamedTuple):
    """A filter as two equivalent SQL conditions, which databases plan differently."""

    kind: Kind
    for_all: Condition  # This starts from the index of values, which suits listing every match.
    for_each: Condition  # This starts from the item, which suits testing a few items.
    # A match has a row of each of these fields that passes the condition. Browsing uses them.
    bounds: tuple[tuple[str, Condition], ...] = ()


def both(first: Filter | None, second: Filter) -> Filter:
    if first is None:
        return second
    conditions = first.for_all & second.for_all, first.for_each & second.for_each
    return Filter(first.kind, *conditions, first.bounds + second.bounds)


def any_of(filters: Sequence[Filter]) -> Filter:
    if len(filters) == 1:
        return filters[0]
    for_all, for_each = zip(*((each.for_all, each.for_each) for each in filters), strict=True)
    return Filter(filters[0].kind, sa.or_(*for_all), sa.or_(*for_each))


def negated(where: Filter) -> Filter:
    return Filter(where.kind, sa.not_(where.for_all), sa.not_(where.for_each))


def among(few: Filter, test: Filter) -> Filter:
    """Return the same as `both`, for a `test` whose own matches would take long to list."""
    return both(few, test._replace(for_all=test.for_each))


def _after_prefix(prefix: str) -> str | None:
    """Return the first string that sorts after all strings that start with `prefix`.

    >>> _after_prefix("2024/")
    '20240'
    """
    if not (stem := prefix.rstrip("\U0010ffff")):
        return None
    return stem[:-1] + ("\ue000" if stem[-1] == "\ud7ff" else chr(ord(stem[-1]) + 1))


def _keys(reader: Reader, query: sa.Select[int]) -> np.ndarray:
    """The database joins the keys into one text, since a row for each would take longer."""
    joined = sa.func.aggregate_strings(sa.cast(query.selected_columns[0], sa.Text), ",")
    text = reader.run(query.with_only_columns(joined)).scalar() or ""
    return np.fromstring(text, np.int64, sep=",")


def matching_views(reader: Reader, where: Filter) -> np.ndarray:
    """Return the keys of the views of every matching item."""
    query = sa.select(VIEWS[where.kind].c.pk).select_from(ITEMS_WITH_VIEWS[where.kind])
    return _keys(reader, query.where(where.for_all))


def matching_items(reader: Reader, where: Filter) -> np.ndarray:
    query = sa.select(ITEMS[where.kind].c.pk).where(where.for_all)
    return _keys(reader, query)


def passing_items(reader: Reader, where: Filter, pks: Sequence[int]) -> list[int]:
    """Return those of these items that match."""
    pk = ITEMS[where.kind].c.pk
    query = sa.select(pk).where(pk.in_(IN_LIST), where.for_each)
    return [passed for (passed,) in reader.rows_in(query, pks)]


def views_of_passing(reader: Reader, where: Filter, item_pks: Sequence[int]) -> np.ndarray:
    """Return the keys of the views of those of these items that match."""
    query = sa.select(VIEWS[where.kind].c.pk).select_from(ITEMS_WITH_VIEWS[where.kind])
    query = query.where(ITEMS[where.kind].c.pk.in_(IN_LIST), where.for_each)
    return np.array([key for (key,) in reader.rows_in(query, item_pks)], np.int64)


def passing_views(reader: Reader, where: Filter, keys: Sequence[int]) -> list[int]:
    """Return those of these views whose items match."""
    key = VIEWS[where.kind].c.pk
    query = sa.select(key).select_from(ITEMS_WITH_VIEWS[where.kind]).where(where.for_each)
    return [passed for (passed,) in reader.rows_in(query.where(key.in_(IN_LIST)), keys)]


def compile_filter(query: Any, kind: Kind) -> Filter:
    for_all, for_each = _Compiler(kind, for_each=False), _Compiler(kind, for_each=True)
    conditions = for_all.document(query, depth=1), for_each.document(query, depth=1)
    return Filter(kind, *conditions, tuple(for_all.bounds))


def fixed_answer(query: Any, is_of_field: bool = False) -> bool | None:
    """Return what a valid filter's empty parts make of it: True, False, or None if items decide.

    An empty prefix counts as true, though it passes only the items that have the field.

    >>> fixed_answer({"$or": [{}, {"id": "a"}]}), fixed_answer({"$not": {"id": {"$in": []}}})
    (True, True)
    >>> fixed_answer({"$and": [{}, {"id": "a"}]}), fixed_answer({"$not": {}})
    (None, False)
    """

    def joined(answers: list[bool | None], decisive: bool) -> bool | None:
        return decisive if decisive in answers else None if None in answers else not decisive

    def answer(key: str, value: Any) -> bool | None:
        if key in ("$and", "$or"):
            return joined([fixed_answer(inner) for inner in value], decisive=key == "$or")
        if key == "$not":
            inner = fixed_answer(value, is_of_field)
            return None if inner is None else not inner
        if not is_of_field:
            return fixed_answer(value, is_of_field=True)
        if key in ("$in", "$nin") and not value:
            return key == "$nin"
        return True if key in ("$prefix", "$contains", "$gt", "$gte") and value == "" else None

    if not isinstance(query, dict):
        return None
    return joined([answer(*part) for part in query.items()], decisive=False)


class _Compiler:
    def __init__(self, kind: Kind, for_each: bool) -> None:
        self.kind, self.for_each, self.conditions, self.values = kind, for_each, 0, 0
        self.bounds: list[tuple[str, Condition]] = []

    def count(self, depth: int) -> None:
        self.conditions += 1
        if depth > MAX_DEPTH or self.conditions > MAX_CONDITIONS:
            raise FilterError(
                f"A filter may be {MAX_DEPTH} levels deep and have {MAX_CONDITIONS} conditions. "
                "Use $in for a list of values."
            )

    def document(self, query: Any, depth: int) -> Condition:
        if not isinstance(query, dict):
            raise FilterError('A filter is a JSON object, such as {"metadata.price": {"$lt": 20}}.')
        parts: list[Condition] = []
        if not query:
            self.count(min(depth, MAX_DEPTH))
        for key, value in query.items():
            if key in ("$and", "$or"):
                self.count(depth)
                if not isinstance(value, list) or not value:
                    raise FilterError(f"{key} takes a list of one or more filters.")
                join = sa.and_ if key == "$and" else sa.or_
                parts.append(join(*(self.document(inner, depth + 1) for inner in value)))
            elif key == "$not":
                self.count(depth)
                parts.append(sa.not_(self.document(value, depth + 1)))
            else:
                field_named(key, self.kind)
                parts.append(self.field(key, value, depth))
        return sa.and_(sa.true(), *parts)

    def field(self, name: str, test: Any, depth: int) -> Condition:
        tests = test if isinstance(test, dict) and test else {"$eq": test}
        return sa.and_(*(self.test(name, key, operand, depth) for key, operand in tests.items()))

    def test(self, name: str, key: str, operand: Any, depth: int) -> Condition:
        self.count(depth)
        field = field_named(name, self.kind)
        if key == "$not":
            return sa.not_(self.field(name, operand, depth + 1))
        if key == "$exists":
            if not isinstance(operand, bool):
                raise FilterError(f"$exists on {name} takes true or false.")
            exists = has_row(self.kind, field, sa.true(), self.for_each)
            return exists if operand else sa.not_(exists)
        if key in ("$eq", "$ne", "$in", "$nin"):
            passes = self.one_of(name, key, operand)
        elif key in ("$prefix", "$contains", *_RANGES):
            passes = self.comparison(name, key, operand)
        else:
            raise FilterError(
                f"Unknown operator {key!r} on {name}. Use $eq, $ne, $in, $nin, $lt, $lte, $gt, "
                "$gte, $exists, $prefix, $contains or $not, and dots to name a nested field."
            )
        is_one_text = key in ("$eq", "$ne") and not field.is_date  # A date may be a whole year.
        matches = has_row(self.kind, field, passes, self.for_each, is_one_text)
        if key in ("$ne", "$nin"):
            return sa.not_(matches)
        if depth == 1:
            self.bounds.append((name, passes))
        return matches

    def one_of(self, name: str, key: str, operand: Any) -> Condition:
        takes_list, field = key in ("$in", "$nin"), field_named(name, self.kind)
        if takes_list and not isinstance(operand, list):
            raise FilterError(f"{key} on {name} takes a list.")
        row, by_type = row_of(self.kind, field), dict[str, list[str]]()
        for value in operand if takes_list else [operand]:
            columns = self.scalar(name, value)
            forms = _unicode_forms(value, field) if isinstance(value, str) else None
            stored = map(shortened, forms) if forms else [columns["text"]]
            by_type.setdefault(columns["type"], []).extend(stored)
        if field.is_date and not takes_list and _is_period(operand, field):
            return _starts_with(row.text, operand)
        return row.is_one_of(by_type)

    def comparison(self, name: str, key: str, operand: Any) -> Condition:
        columns, field = self.scalar(name, operand), field_named(name, self.kind)
        row, is_string = row_of(self.kind, field), columns["type"] == "string"
        if is_string and len(operand) > MAX_ORDERED_LENGTH:
            raise FilterError(f"{key} on {name} takes at most {MAX_ORDERED_LENGTH} characters.")
        if key == "$prefix" and is_string:
            prefixes = _unicode_forms(operand, field)
            passes = sa.or_(*(_starts_with(row.text, prefix) for prefix in prefixes))
        elif key == "$contains" and is_string:
            folded = sa.func.coalesce(row.folded, sa.func.lower(row.text), type_=sa.Text)
            passes = folded.contains(without_case(operand), autoescape=True)
        elif key in ("$lte", "$gt") and _is_period(operand, field):
            passes = _RANGES[key](row.text, operand + _PAST_ANY_TIME)
        elif key in _RANGES and columns["type"] != "literal":
            column = "text" if is_string else "number"
            passes = _RANGES[key](getattr(row, column), columns[column])
        else:
            wanted = "a number or a string" if key in _RANGES else "a string"
            raise FilterError(f"{key} on {name} takes {wanted}.")
        return (row.type == columns["type"]) & passes

    def scalar(self, name: str, value: Any) -> dict[str, Any]:
        self.values += 1
        if self.values > MAX_VALUES:
            raise FilterError(f"A filter may hold {MAX_VALUES} values. Split the request.")
        if isinstance(value, dict | list):
            raise FilterError(
                f"{name} can't be compared with an object or a list. Use $in, or dots."
            )
        if isinstance(value, float) and not math.isfinite(value):
            raise FilterError(f"{name} can't be compared with {value}. Give a finite number.")
        if isinstance(value, str) and not is_storable(value):
            raise FilterError(f"The value for {name} holds NUL or a lone surrogate. Remove it.")
        return typed(value)


def _unicode_forms(text: str, field: Field) -> list[str]:
    if not field.is_path:
        return [text]
    return sorted({text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)})


def _starts_with(text: sa.ColumnElement[str], prefix: str) -> Condition:
    end = _after_prefix(prefix)
    return (text >= prefix) & (text < end if end else sa.true())


def _is_period(operand: Any, field: Field) -> bool:
    """Return whether the operand is a day or, in a date field, a month or a year."""
    pattern = r"\d{4}(-\d\d){0,2}" if field.is_date else r"\d{4}(-\d\d){2}"
    return isinstance(operand, str) and bool(re.fullmatch(pattern, operand))


class Row(NamedTuple):
    """The columns that a condition on one value tests."""

    type: sa.ColumnElement[Any]
    text: sa.ColumnElement[Any]
    number: sa.ColumnElement[Any]
    folded: sa.ColumnElement[Any]

    def is_one_of(self, texts_by_type: dict[str, list[str]]) -> Condition:
        equal = ((self.type == key) & self.text.in_(texts) for key, texts in texts_by_type.items())
        return sa.or_(sa.false(), *equal)


def row_of(kind: Kind, field: Field) -> Row:
    if field.has_rows:
        return Row(*(fields.c[name] for name in Row._fields))
    nulls = (sa.cast(sa.null(), sql_type) for sql_type in (sa.Double, sa.Text))
    return Row(sa.literal("string"), ITEMS[kind].c[field.stored_as], *nulls)


def owner_of(kind: Kind, field: Field) -> tuple[Kind, sa.Column[int]]:
    """Return the kind whose rows hold the field, and the column that equals their `item_pk`."""
    of_image = kind == "texts" and field.of_image
    return ("images", texts.c.image_pk) if of_image else (kind, ITEMS[kind].c.pk)


def has_row(
    kind: Kind, field: Field, passes: Condition, for_each: bool, is_one_text: bool = False
) -> Condition:
    """Return the condition that an item has a row of this field that passes.

    Set `is_one_text` if only one text passes. The index of values then leads straight to the row.
    """
    if not field.has_rows:
        return passes
    owner_kind, owner = owner_of(kind, field)
    # Appending "" hides the index on the name, so the planner must use the index on the item.
    names = fields.c.name + "" if for_each and not is_one_text else fields.c.name
    owners = sa.select(fields.c.item_pk).where(
        fields.c.kind == owner_kind, names == shortened(field.stored_as), passes
    )
    if for_each:
        return owners.where(fields.c.item_pk == owner).correlate_except(fields).exists()
    return owner.is_not(None) & owner.in_(owners.correlate(None))


_IS_VIDEO = fields.c.name == "file.type", fields.c.text > "video/", fields.c.text < "video0"
_VIDEOS = sa.select(fields.c.item_pk).where(fields.c.kind == "images", *_IS_VIDEO)
_ANY_VIDEO, _VIDEO_COUNT = _VIDEOS.limit(1), _VIDEOS.with_only_columns(sa.func.count())
_PHOTOS_ONLY = compile_filter({"file.type": {"$not": {"$prefix": "video/"}}}, "images")


def count_videos(reader: Reader) -> int:
    return reader.run(_VIDEO_COUNT).scalar_one()


def without_videos(reader: Reader, kind: Kind, where: Filter | None) -> Filter | None:
    """Exclude videos from a filter's matches. A collection without videos needs no condition."""
    has_videos = kind == "images" and reader.run(_ANY_VIDEO).first()
    return both(where, _PHOTOS_ONLY) if has_videos else where
