"""Lists what is in the bin."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from crosslens.ingest.prepare import iso_time
from crosslens.settings import MEGABYTE
from crosslens_errors import DamagedError
from crosslens_index.catalogue import Reader, bin_entries
from crosslens_index.catalogue.bin_entries import Entry
from crosslens_index.catalogue.records import ImageItem, Item, TextItem

_PAGE_BYTES = 4 * MEGABYTE


class BinItem(BaseModel):
    id: str
    type: Literal["image", "text"]
    entry: int = Field(description="It tells apart the items that were deleted under one id.")
    deleted: str = Field(description="In UTC: when it went to the bin.")
    expires: str = Field(description="In UTC: when it goes for good.")
    name: str | None = Field(None, description="An image's name.")
    source: str | None = Field(None, description="The name of an image's indexed folder.")
    text: str | None = Field(None, description="A text's words.")
    image_id: str | None = Field(None, description="The id of a caption's image.")
    metadata: dict[str, Any] = {}
    captions: list[str] = Field([], description="The captions that come back with it.")
    companions: list[str] = Field([], description="The ids of the files that come back with it.")


class BinPage(BaseModel):
    items: list[BinItem]
    total: int = Field(description="The number of items in the whole bin.")
    next_cursor: str | None = Field(description="It is null on the last page.")


def _item(reader: Reader, entry: Entry) -> Item | None:
    """A damaged entry is listed by its id alone, so that it doesn't hide the others."""
    try:
        return bin_entries.contents(reader, entry).item
    except DamagedError:
        return None


def _describe(reader: Reader, entry: Entry) -> BinItem:
    children = bin_entries.find(reader, parent_pk=entry.pk)[::-1]
    captions = (_item(reader, child) for child in children if child.kind == "texts")
    described = BinItem(
        id=entry.id,
        type="image" if entry.kind == "images" else "text",
        entry=entry.pk,
        deleted=iso_time(entry.deleted),
        expires=iso_time(entry.deleted + bin_entries.KEPT_SECONDS),
        image_id=entry.image_id,
        captions=[caption.text for caption in captions if isinstance(caption, TextItem)],
        companions=[child.id for child in children if child.kind == "images"],
    )
    if item := _item(reader, entry):
        described.metadata = item.metadata
    if isinstance(item, ImageItem):
        described.name, described.source = item.name, item.file.get("source")
    elif isinstance(item, TextItem):
        described.text = item.text
    return described


def page_of_bin(reader: Reader, cursor: str | None, limit: int) -> BinPage:
    """List the last deleted first. A page ends early if its items are large."""
    entries = bin_entries.page(reader, int(cursor or 0), limit + 1, bin_entries.is_listed())
    items, size = list[BinItem](), 0
    for entry in entries[:limit]:
        items.append(_describe(reader, entry))
        if (size := size + len(items[-1].model_dump_json())) > _PAGE_BYTES:
            break
    next_cursor = str(items[-1].entry) if len(entries) > len(items) else None
    return BinPage(items=items, total=bin_entries.count_listed(reader), next_cursor=next_cursor)
