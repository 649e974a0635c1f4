"""Groups of copies, each with the one that is best to keep."""

from pydantic import BaseModel, Field

from crosslens.settings import ANSWER_BYTES
from crosslens_index.catalogue import Reader, duplicates
from crosslens_index.catalogue.answer_sizes import count_fitting
from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.records import ImageItem

_MOST_LISTED = 1000


class Copy(BaseModel):
    id: str
    name: str
    source: str | None = Field(None, description="The name of its indexed folder.")
    path: str | None = Field(None, description="Within that folder.")
    width: int | None = None
    height: int | None = None
    size: int | None = Field(None, description="In bytes.")
    date: str | None = None


class DuplicateGroup(BaseModel):
    best: str = Field(description="The id of the one with most pixels, then EXIF, then bytes.")
    count: int
    identical: bool = Field(description="Whether those that are listed have the same bytes.")
    images: list[Copy] = Field(description="The best first, and at most 1,000.")


class DuplicatePage(BaseModel):
    items: list[DuplicateGroup]
    next_cursor: str | None = Field(description="Null on the last page.")


def _worth(image: ImageItem) -> tuple[int, bool, int, int]:
    file = image.file
    pixels = file.get("width", 0) * file.get("height", 0)
    return pixels, bool(image.exif), file.get("size", 0), -image.pk


def _group(reader: Reader, pks: list[int]) -> DuplicateGroup:
    listed = sorted(pks)[:_MOST_LISTED]
    listed = listed[: max(2, count_fitting(reader, "images", listed, ANSWER_BYTES))]
    images = sorted(reader.by_pk(ImageItem, listed).values(), key=_worth, reverse=True)
    return DuplicateGroup(
        best=images[0].id,
        count=len(pks),
        identical=len({own.sha256 for own in images}) == 1,
        images=[
            Copy(**own.file | {"id": own.id, "name": own.name, "date": facts_of(own).get("date")})
            for own in images
        ],
    )


def page_of_duplicates(reader: Reader, cursor: str | None, limit: int) -> DuplicatePage:
    found = duplicates.groups(reader, cursor or "", limit + 1)
    families, page, listed = list(found), list[DuplicateGroup](), 0
    while len(page) < min(limit, len(found)) and listed < 10 * _MOST_LISTED:
        page.append(_group(reader, found[families[len(page)]]))
        listed += len(page[-1].images)
    cursor = families[len(page) - 1] if len(found) > len(page) else None
    return DuplicatePage(items=page, next_cursor=cursor)
