"""Refuses to sort, group, boost or count by a field in which no item has a value for that."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from crosslens.search.boosts import boosting_number
from crosslens.search.chosen_fields import is_chosen
from crosslens.search.facets import is_month
from crosslens.search.queries import Request
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, browsing
from crosslens_index.catalogue.field_notes import FieldNotes
from crosslens_index.catalogue.field_usage import has_field
from crosslens_index.catalogue.fields import FIELDS, field_named
from crosslens_index.catalogue.filters import Filter, owner_of
from crosslens_index.catalogue.keywords.keyword_fields import searched_fields
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values, sample_values

_SAMPLED_ITEMS = 20
_A_NUMBER = Value("number", "1", 1)


class _Use(NamedTuple):
    """An option's field. It needs a value that `fits`, which the words in `needs` describe."""

    option: str
    field: str
    needs: str = ""
    fits: Callable[[Value], bool] | None = None


def check_fields(request: Request, reader: Reader, where: Filter | None) -> list[str]:
    """Return notes on the fields that a search names, unless one is a reason to refuse it."""
    options, kind = request.options, request.options.target
    # `fields` keeps even the names of private metadata out of an answer.
    notes_on = FieldNotes(reader, kind, partial(is_chosen, fields=options.fields))
    notes: list[str | None] = []
    for use in _uses(request):
        absence = notes_on.on_absence(use.option, use.field)
        notes.append(fault := absence or _misfit(use, reader, kind, notes_on))
        # A later page goes on, even if the last item with the field has just been deleted. And a
        # field that Crosslens itself fills can't be misspelt.
        is_allowed = (
            options.allow_unused_fields or options.cursor or (absence and use.field in FIELDS)
        )
        if fault and not is_allowed and _has_items(reader, kind, where):
            raise InputError(f"{fault} To search anyway, set `allow_unused_fields`.")
    notes += notes_on.on_filter(request.filter)
    notes += notes_on.on_filter([boost.filter for boost in options.boost or ()], "boost")
    if options.keyword_fields:  # This refuses a field that keywords may not match.
        searched_fields(reader, kind, options.keyword_fields)
    for option, names in ("fields", options.fields), ("keyword_fields", options.keyword_fields):
        notes += (notes_on.on_absence(option, n) for n in names or () if n.startswith("metadata."))
    return list(dict.fromkeys(filter(None, notes)))


def _uses(request: Request) -> Iterator[_Use]:
    options = request.options
    for name in options.sort or ():
        yield _Use("sort", name.removeprefix("-"))
    if options.group_by:
        yield _Use("group_by", options.group_by)
    for boost in options.boost or ():
        if boost.field is not None:
            needs = "numbers, booleans or dates"
            yield _Use("boost", boost.field, needs, lambda of: boosting_number(of) is not None)
    for facet in request.facets or ():
        if facet.ranges:
            yield _Use("facets", facet.field, "numbers", lambda value: value.type == "number")
        elif facet.by in ("year", "month"):
            yield _Use("facets", facet.field, "dates such as 2024-07-01", is_month)
        else:
            yield _Use("facets", facet.field, "plain values", bool)


def _misfit(use: _Use, reader: Reader, kind: Kind, notes_on: FieldNotes) -> str | None:
    option, name, needs, fits = use
    if option == "sort" and _has_only_containers(reader, kind, name):
        return f"`sort` can't order the lists or objects of {name!r}."
    if fits is None or (fits(_A_NUMBER) and has_field(reader, kind, name, "number")):
        return None
    if any(map(fits, notes_on.sample(name))):
        return None
    return f"`{option}` needs {needs}, and {name!r} has {notes_on.types(name)}."


def _has_only_containers(reader: Reader, kind: Kind, name: str) -> bool:
    if not has_field(reader, kind, name, "container"):
        return False
    field, pks = field_named(name, kind), [pk for pk, _ in sample_values(reader, kind, name)]
    pks = pks[:: max(1, len(pks) // _SAMPLED_ITEMS)]
    values = read_values(reader, owner_of(kind, field)[0], field.stored_as, pks)
    return all(value.type == "container" for value in values.values())


def _has_items(reader: Reader, kind: Kind, where: Filter | None) -> bool:
    with closing(browsing.browse(reader, kind, where, None)) as pks:
        return next(pks, None) is not None
