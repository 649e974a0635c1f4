"""The texts of an item that keywords can match."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.keywords.keyword_fields import names_covering, scope
from crosslens_index.catalogue.keywords.words import (
    Phrase,
    distinct_phrases,
    document,
    in_scope,
    phrase_of,
    umlaut_words,
    whole_value,
)
from crosslens_index.catalogue.records import ImageItem, Item, OcrLine, TextItem

PEOPLE = "about.people"


class ItemText(NamedTuple):
    field: str
    text: str
    whole_values: tuple[str, ...]  # A query that equals one of these names the item.
    box: Sequence[float] | None = None  # A line in the picture has one, and so may a person.
    caption_id: str | None = None


def _texts_of_field(field: str, value: Any) -> Iterator[ItemText]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts_of_field(f"{field}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts_of_field(field, inner)
    elif value is not None and not isinstance(value, bool):
        yield ItemText(field, str(value), (str(value),))


def texts_of(
    item: Item, lines: Sequence[OcrLine] = (), captions: Sequence[TextItem] = ()
) -> Iterator[ItemText]:
    yield from _texts_of_field("id", item.id)
    if isinstance(item, TextItem):
        yield from _texts_of_field("text", item.text)
    elif isinstance(item, ImageItem):
        path = PurePosixPath(item.name)
        yield ItemText("name", item.name, (item.name, *path.parts, path.stem))
        yield from _texts_of_field("file.source", item.file.get("source"))
        facts = facts_of(item)
        boxes = {face["name"]: face["box"] for face in facts.get("faces", ())}
        for text in _texts_of_field("about", facts.get("about")):
            if text.field != "about.rating":  # The number of stars is no word.
                yield text._replace(box=boxes.get(text.text)) if text.field == PEOPLE else text
        if isinstance(place := facts.get("place"), dict):
            names = {key: name for key, name in place.items() if isinstance(name, str)}
            yield from _texts_of_field("place", names)
    yield from _texts_of_field("metadata", item.metadata)
    # A sign that says "PIZZA" isn't what that query asks for, so no line is a whole value.
    yield from (ItemText("picture", line.text, (), line.box) for line in lines)
    for caption in captions:
        for text in texts_of(caption):
            field = "captions" if text.field == "text" else f"captions.{text.field}"
            yield text._replace(field=field, caption_id=caption.id)


def keywords_row(item: Item, lines: Sequence[OcrLine] = ()) -> dict[str, Any]:
    """Return the item's row of the `keywords` table. Each caption has a row of its own."""
    plain, scoped = list[Phrase](), list[Phrase]()
    for text in texts_of(item, lines):
        words = phrase_of(text.text)
        is_whole = words and text.whole_values == (text.text,)
        values = [words] if is_whole else distinct_phrases(text.whole_values)
        phrases = [words, *map(whole_value, values), *zip(umlaut_words(text.text))]
        plain += phrases
        for name in names_covering(text.field):
            scoped += [in_scope(scope(item.kind, name), phrase) for phrase in phrases]
    return {
        "kind": item.kind,
        "item_pk": item.pk,
        "image_pk": item.image_pk if isinstance(item, TextItem) else item.pk,
        "words": document([*plain, *scoped]),
    }
