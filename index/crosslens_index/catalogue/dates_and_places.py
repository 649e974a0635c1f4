"""Conditions on when and where images were taken, and on whether that is known."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from crosslens_index.catalogue.fields import field_named
from crosslens_index.catalogue.filters import Filter, any_of, has_row
from crosslens_index.catalogue.schema import field_changes, fields, images
from crosslens_index.catalogue.transactions import Condition, Reader

Days = tuple[date, date]  # The first and the last day.
_PAST_ANY_TIME = "U"  # It sorts after the "T" that a day goes on with.


def _having(name: str, passes: Condition, is_one_text: bool = False) -> Filter:
    field = field_named(name, "images")
    for_all, for_each = (
        has_row("images", field, passes, each, is_one_text) for each in (False, True)
    )
    return Filter("images", for_all, for_each, ((name, passes),))


EVERY_IMAGE = Filter("images", sa.true(), sa.true())
HAS_POSITION = _having("place.latitude", sa.true())
HAS_PLACE = any_of([HAS_POSITION, _having("place.city", sa.true())])  # A city may be only written.
NORTH, SOUTH = (_having("place.latitude", c) for c in (fields.c.number >= 0, fields.c.number < 0))
DATED_BY_FILE = _having("date_source", fields.c.text == "file", is_one_text=True)


def on_days(ranges: Sequence[Days]) -> Filter:
    if len(ranges) == 1:
        first, last = (day.isoformat() for day in ranges[0])
        return _having("date", (fields.c.text >= first) & (fields.c.text < last + _PAST_ANY_TIME))
    # A holiday of every year has hundreds of days, which would use up a statement's parameters.
    days = [str(a + timedelta(more)) for a, b in ranges for more in range((b - a).days + 1)]
    listed: sa.BindParameter[str] = sa.bindparam(None, days, expanding=True, literal_execute=True)
    return _having("date", sa.func.substr(fields.c.text, 1, 10).in_(listed))


def in_every_year(first: date, last: date) -> Filter:
    """Only the months and days count, and the range may run into the next year."""
    day, start = sa.func.substr(fields.c.text, 6, 5), first.strftime("%m-%d")
    end = "02-29" if (last + timedelta(1)).strftime("%m-%d") == "03-01" else last.strftime("%m-%d")
    join = sa.and_ if start <= end else sa.or_
    return _having("date", join(day >= start, day <= end))


def named(level: str, names: Collection[str]) -> Filter:
    """`level` is "city", "region" or "country"."""
    return _having(f"place.{level}", fields.c.text.in_(sorted(names)), len(names) == 1)


def exists(reader: Reader, where: Filter) -> bool:
    """Return whether any image passes. The search starts from the filter's first field."""
    name, passes = where.bounds[0]
    owners = sa.select(fields.c.item_pk).where(
        fields.c.name == name, fields.c.kind == "images", passes
    )
    found = owners.subquery()
    query = sa.select(images.c.pk).join_from(found, images, images.c.pk == found.c.item_pk)
    return reader.run(query.where(where.for_each).limit(1)).first() is not None


def is_mostly_south(reader: Reader) -> bool:
    """Return whether most of the images that have a position were taken south of the equator."""
    latitudes = fields.c.name == "place.latitude", fields.c.kind == "images"
    query = sa.select(sa.func.sum(sa.case((fields.c.number < 0, 1), else_=-1)))
    return (reader.run(query.where(*latitudes, fields.c.number.is_not(None))).scalar() or 0) > 0


def changed_since(sequence: int) -> Condition:
    """Return the condition that an image was written after this write. With 0, every image was."""
    is_later = field_changes.c.kind == "images", field_changes.c.sequence > sequence
    later = images.c.pk.in_(sa.select(field_changes.c.item_pk).where(*is_later))
    return later if sequence else sa.true()


def named_by_another(reader: Reader, gazetteer: int, changed: Condition) -> list[int]:
    """Return the images whose position got its names from another gazetteer than this one."""
    is_old = sa.func.coalesce(images.c.facts["gazetteer"].as_integer(), 0) != gazetteer
    query = sa.select(images.c.pk).where(changed, HAS_POSITION.for_each, is_old)
    return list(reader.run(query.order_by(images.c.pk)).scalars())
