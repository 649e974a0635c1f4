"""Chooses the fields that keywords may match.

The index has each word once as it is, and once more under its field. So a search of some fields
never meets the words of the others, and a new choice of fields needs no new index.
"""

from collections.abc import Sequence
from typing import NamedTuple

from crosslens_errors import InputError
from crosslens_index.catalogue.fields import FIELDS, is_storable
from crosslens_index.catalogue.keywords.words import Term, in_scope
from crosslens_index.catalogue.schema import Kind, keyword_fields
from crosslens_index.catalogue.transactions import Reader, WriteTransaction

Only = Sequence[str] | None  # A search's own list of fields, which narrows the collection's.

_NAMES = (
    *("id", "name", "file.source", "picture", "text", "captions", "captions.id"),
    *(
        name
        for name, field in FIELDS.items()
        if name.startswith(("about.", "place.")) and field.type in (str, list[str])
    ),
)
_MAX_NAMES, _MAX_LENGTH, _MAX_LEVELS = 64, 200, 3


def names_covering(field: str) -> list[str]:
    """Return the names that select a field: its own, and those of the objects that it lies in.

    >>> names_covering("metadata.shop.name"), names_covering("captions.id")
    (['metadata.shop', 'metadata.shop.name'], ['captions.id'])
    """
    start, metadata, rest = field.partition("metadata.")
    if not metadata:
        return [field]
    keys = rest.split(".")[:_MAX_LEVELS]
    return [start + metadata + ".".join(keys[: level + 1]) for level in range(len(keys))]


def scope(kind: Kind, name: str) -> str:
    """Return what a field's words are indexed under. A caption's are in its own row, as a text."""
    if kind == "images" and name.partition(".")[0] == "captions":
        return scope("texts", name.partition(".")[2] or "text")
    return f"{kind}:{name}"


class SearchedFields(NamedTuple):
    kind: Kind
    names: Sequence[str] | None  # None stands for every field.

    def has(self, field: str) -> bool:
        return self.names is None or any(name in self.names for name in names_covering(field))

    def indexed(self, term: Term) -> Term:
        """Return the forms that a term has in the index, where it stands in one of the fields."""
        if self.names is None:
            return term
        return [in_scope(scope(self.kind, name), form) for name in self.names for form in term]


def searched_fields(reader: Reader, kind: Kind, only: Only = None) -> SearchedFields:
    allowed = SearchedFields(kind, reader.keyword_fields)
    if only is None:
        return allowed
    check_keyword_fields(only)
    asked = SearchedFields(kind, only)
    names = [*filter(allowed.has, only), *filter(asked.has, allowed.names or ())]
    if refused := [name for name in only if not any(name in names_covering(n) for n in names)]:
        raise InputError(
            f"The collection's keyword_fields don't include {refused[0]!r}. A search can only "
            "narrow them."
        )
    return SearchedFields(kind, list(dict.fromkeys(names)))


def check_keyword_fields(names: Sequence[str] | None) -> None:
    if len(names or ()) > _MAX_NAMES:
        raise InputError(
            f"keyword_fields may have {_MAX_NAMES} names. Put the fields into one object, and name "
            "that."
        )
    for name in names or ():
        start, _, key = name.partition("metadata.")
        is_of_metadata = start in ("", "captions.") and key and is_storable(name)
        if len(name) > _MAX_LENGTH or not (is_of_metadata or name in _NAMES):
            raise InputError(
                f"Keywords can't match the field {name[:_MAX_LENGTH]!r}. In keyword_fields, use "
                f"metadata.NAME, captions.metadata.NAME, or {', '.join(_NAMES)}. A name may have "
                f"{_MAX_LENGTH} characters."
            )
        if name not in (covering := names_covering(name)):
            raise InputError(
                f"In keyword_fields, {name!r} lies over {_MAX_LEVELS} levels deep in the metadata. "
                f"Use {covering[-1]!r}, which includes it."
            )


def set_keyword_fields(writer: WriteTransaction, names: Sequence[str] | None) -> None:
    """Let keywords match only these fields from this write on, or every field with None."""
    check_keyword_fields(names)
    writer.run(keyword_fields.delete())
    if names is not None:
        writer.insert(keyword_fields, {"names": list(dict.fromkeys(names))})
    writer.__dict__.pop("keyword_fields", None)  # The cached property is out of date.
