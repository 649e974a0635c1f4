"""Lists the groups of duplicates, and picks the best image of each."""

from pydantic import BaseModel, Field

from crosslens.notes import Notes
from crosslens.settings import ANSWER_BYTES
from crosslens_index.catalogue import Reader, companions, duplicates
from crosslens_index.catalogue.answer_sizes import count_fitting
from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.records import ImageItem

_MAX_LISTED = 1000


class Copy(BaseModel):
    id: str
    name: str
    source: str | None = Field(None, description="The name of its indexed folder.")
    path: str | None = Field(None, description="Its path within that folder.")
    width: int | None = None
    height: int | None = None
    size: int | None = Field(None, description="The file's size in bytes.")
    date: str | None = None
    companions: list[str] = Field([], description="The ids of its RAW file and Live Photo video.")
    captions: int = Field(0, description="The number of its captions.")
    fields: int = Field(0, description="The number of fields in its metadata.")


class DuplicateGroup(BaseModel):
    best: str = Field(
        description="The best image's id. Pixels decide, then companions, EXIF, bytes, captions "
        "and metadata."
    )
    count: int
    identical: bool = Field(description="Whether the listed images have the same bytes.")
    images: list[Copy] = Field(description="At most 1,000 images, with the best first.")


class DuplicatePage(BaseModel):
    items: list[DuplicateGroup]
    next_cursor: str | None = Field(description="It is null on the last page.")
    uncompared: int = Field(
        0, description="So many pictures wait to be compared with those that look like them."
    )
    notes: Notes = []


def _quality(image: ImageItem, copy: Copy) -> tuple[int, ...]:
    """The file comes first, since the copy that is kept takes over what was typed on the others."""
    pixels, typed = (copy.width or 0) * (copy.height or 0), (copy.captions, copy.fields)
    return pixels, bool(copy.companions), bool(image.exif), copy.size or 0, *typed, -image.pk


def _copy(image: ImageItem, companion_ids: list[str], captions: int) -> Copy:
    fields = {"id": image.id, "name": image.name, "date": facts_of(image).get("date")}
    fields |= {"captions": captions, "fields": len(image.metadata)}
    return Copy(**image.file | fields, companions=companion_ids)


def _group(reader: Reader, pks: list[int]) -> DuplicateGroup:
    listed = sorted(pks)[:_MAX_LISTED]
    listed = listed[: max(2, count_fitting(reader, "images", listed, ANSWER_BYTES))]
    companion_ids = companions.ids_by_main(reader, listed)
    images = list(reader.by_pk(ImageItem, listed).values())
    captions = duplicates.count_captions(reader, listed)
    copies = {
        image.pk: _copy(image, companion_ids.get(image.pk, []), captions.get(image.pk, 0))
        for image in images
    }
    images.sort(key=lambda image: _quality(image, copies[image.pk]), reverse=True)
    return DuplicateGroup(
        best=images[0].id,
        count=len(pks),
        identical=len({image.sha256 for image in images}) == 1,
        images=[copies[image.pk] for image in images],
    )


def page_of_duplicates(
    reader: Reader, cursor: str | None, limit: int, where: Filter | None = None
) -> DuplicatePage:
    groups = duplicates.groups(reader, cursor or "", limit + 1, where)
    page, listed = list[DuplicateGroup](), 0
    uncompared = len(duplicates.uncompared(reader))
    for pks in groups.values():
        if len(page) == limit or listed >= 10 * _MAX_LISTED:
            cursor = list(groups)[len(page) - 1]
            return DuplicatePage(items=page, next_cursor=cursor, uncompared=uncompared)
        page.append(_group(reader, pks))
        listed += len(page[-1].images)
    return DuplicatePage(items=page, next_cursor=None, uncompared=uncompared)
