"""The texts of an item that keywords can match."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.keywords.words import document
from crosslens_index.catalogue.records import ImageItem, Item, OcrLine, TextItem


class Wording(NamedTuple):
    field: str
    text: str
    whole_values: tuple[str, ...]  # A query that equals one of these names the item.
    box: Sequence[float] | None = None


def _values(field: str, value: Any) -> Iterator[Wording]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _values(f"{field}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _values(field, inner)
    elif value is not None and not isinstance(value, bool):
        yield Wording(field, str(value), (str(value),))


def wordings(item: Item, lines: Sequence[OcrLine] = ()) -> Iterator[Wording]:
    yield from _values("id", item.id)
    if isinstance(item, TextItem):
        yield from _values("text", item.text)
    elif isinstance(item, ImageItem):
        path = PurePosixPath(item.name)
        yield Wording("name", item.name, (item.name, *path.parts, path.stem))
        yield from _values("file.source", item.file.get("source"))
        facts = facts_of(item)
        yield from _values("about", facts.get("about"))
        if isinstance(place := facts.get("place"), dict):
            yield from _values(
                "place", {n: own for n, own in place.items() if isinstance(own, str)}
            )
    yield from _values("metadata", item.metadata)
    # A sign that says "PIZZA" isn't what that query asks for, so no line is a whole value.
    yield from (Wording("picture", line.text, (), line.box) for line in lines)


def keywords_row(item: Item, lines: Sequence[OcrLine] = ()) -> dict[str, Any]:
    found = list(wordings(item, lines))
    whole_values = (value for own in found for value in own.whole_values)
    return {
        "kind": item.kind,
        "item_pk": item.pk,
        "image_pk": item.image_pk if isinstance(item, TextItem) else item.pk,
        "words": document((own.text for own in found), whole_values),
    }
