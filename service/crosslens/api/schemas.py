"""The schemas of requests and answers. Those of search results are in `search.schemas`."""

from typing import Annotated, Any, Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, create_model, field_validator

from crosslens.folders.report import ScanReport
from crosslens.ingest.captions import MAX_CAPTIONS, CaptionEdit
from crosslens.ingest.items import etag
from crosslens.ingest.manifest_lines import Texts
from crosslens.maintenance.backfill import BackfillReport
from crosslens.maintenance.upgrade import UpgradeReport
from crosslens.media.file_metadata import DATE_SOURCES
from crosslens.notes import Notes
from crosslens.search.schemas import BOX, COMPANIONS, Region
from crosslens.validation import ID_PATTERN, RequestModel
from crosslens_index.catalogue.api_keys import Role
from crosslens_index.catalogue.fields import FIELDS
from crosslens_index.catalogue.records import TextItem

Id = Annotated[str, Field(pattern=ID_PATTERN)]
# Client generators recognise a file by this format.
File = Annotated[UploadFile, Field(json_schema_extra={"format": "binary"})]
FILTER = "Conditions on `id`, `metadata.*`, `date`, `file.*` and other fields, in MongoDB's style."
CURSOR_PATTERN = r"^[0-9]{1,18}$"
GROUP_CURSOR_PATTERN = r"^[0-9a-f]{64}$"
CURSOR = "The `next_cursor` of the page before."
NEXT_CURSOR = "Give this as `cursor` for the next page. It is null on the last page."
TO_BIN = "Move what is deleted to the bin, from which it can be restored for 30 days."
_ETAG = "Send this as `If-Match`, to write only if the item hasn't changed since."
_STORED_IMAGE = "The id of a stored image, in place of `file`."


class TextIn(RequestModel):
    text: str = Field(examples=["An astronaut in an orange suit."])
    id: Id | None = Field(None, description="Creates or replaces the text with this id.")
    image_id: Id | None = Field(None, description="Makes it a caption of this image.")
    metadata: dict[str, Any] | None = None


class TextPatch(RequestModel):
    """This is a JSON merge patch, so null removes a key of the metadata."""

    text: str | None = None
    metadata: dict[str, Any] | None = Field(None, examples=[{"checked": True}])

    @field_validator("text")
    @classmethod
    def _check_is_not_removed(cls, text: str | None) -> str:
        if text is None:
            raise ValueError("a text can't lose its words. Leave this out, or delete the text")
        return text


class Text(BaseModel):
    id: str
    text: str
    image_id: str | None
    metadata: dict[str, Any]
    etag: str | None = Field(None, description=_ETAG)

    @classmethod
    def of(cls, item: TextItem) -> Self:
        return cls(**vars(item), etag=etag(item))


class TextPage(BaseModel):
    items: list[Text]
    next_cursor: str | None = Field(description=NEXT_CURSOR)
    notes: Notes = []


class ImageUpload(BaseModel, extra="forbid"):
    file: File
    id: Id | None = Field(None, description="Creates or replaces the image with this id.")
    caption: list[str] = Field(
        [], description="If any are given, they replace the image's captions."
    )
    metadata: str | None = Field(None, description="A JSON object.", examples=['{"price": 20}'])


class ImagePatch(RequestModel):
    """This is a JSON merge patch, so null removes a key of the metadata."""

    metadata: dict[str, Any] | None = Field(None, examples=[{"price": 18, "sale": None}])
    captions: Texts | None = Field(None, description="Replaces the image's captions.")
    caption_edits: list[CaptionEdit] = Field(
        [],
        max_length=MAX_CAPTIONS,
        fail_fast=True,
        description="Adds, rewords and deletes single captions, and leaves the others.",
    )


def _fields_model(group: str) -> Any:
    """Return a model with the fields that are declared under `group`."""
    fields: dict[str, Any] = {
        name.removeprefix(f"{group}."): (
            field.type | None,
            Field(
                None,
                description=field.description,
                examples=[field.example] if field.example else None,
            ),
        )
        for name, field in FIELDS.items()
        if name.startswith(f"{group}.")
    }
    return create_model(group, **fields)


class FileFields(_fields_model("file")):  # type: ignore[misc]
    pass


class ExifFields(_fields_model("exif")):  # type: ignore[misc]
    pass


class PlaceFields(_fields_model("place")):  # type: ignore[misc]
    pass


class AboutFields(_fields_model("about")):  # type: ignore[misc]
    pass


class Face(BaseModel):
    name: str
    box: list[float] = Field(description=BOX)


class Image(BaseModel):
    id: str
    name: str
    sha256: str
    metadata: dict[str, Any]
    captions: list[Text]
    file: FileFields
    exif: ExifFields
    date: str | None = Field(None, description="When it was taken, in local time.")
    date_source: str | None = Field(None, description=f"One of {', '.join(DATE_SOURCES)}.")
    place: PlaceFields | None = None
    about: AboutFields | None = Field(
        None, description="What its file and its sidecars say about the image."
    )
    faces: list[Face] = Field([], description="Where the people of `about.people` are.")
    companions: list[str] = Field([], description=COMPANIONS)
    etag: str | None = Field(None, description=_ETAG)


class ImagePage(BaseModel):
    items: list[Image]
    next_cursor: str | None = Field(description=NEXT_CURSOR)
    notes: Notes = []


class RegionList(BaseModel):
    regions: list[Region]


class PageQuery(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=CURSOR_PATTERN, description=CURSOR)
    filter: str | None = Field(None, description=f"{FILTER} Give it as JSON.")


class ImagePageQuery(PageQuery):
    videos: bool = Field(False, description="Also list videos.")


class MatchRequest(BaseModel, extra="forbid"):
    file: File | None = None
    image_id: Id | None = Field(None, description=_STORED_IMAGE)
    text: list[str] = Field(min_length=1, examples=[["a cat", "a dog"]])
    explain: bool = False
    interpret: bool = True


class BatchRequest(BaseModel, extra="forbid"):
    manifest: File = Field(description="JSON Lines, one operation a line.")
    files: list[File] = Field([], description="The files that the lines name.")
    encoding: Literal["utf-8", "utf-16", "windows-1252"] = Field(
        "utf-8", description="The manifest's encoding."
    )


class ByFilter(RequestModel):
    filter: dict[str, Any] = Field(description=FILTER, examples=[{"metadata.season": 2023}])
    dry_run: bool = Field(False, description="Only say what would change.")
    videos: bool = Field(False, description="Also take videos, as a listing does with `videos`.")


class DeleteByFilter(ByFilter):
    bin: bool = Field(False, description=TO_BIN)


class PatchByFilter(ByFilter):
    metadata: dict[str, Any] = Field(
        description="A JSON merge patch: null removes a key.", examples=[{"sale": True}]
    )


class Keep(RequestModel):
    others: list[Id] = Field(
        min_length=1, max_length=1000, description="The ids of the copies that go to the bin."
    )


class Export(RequestModel):
    filter: dict[str, Any] = Field(description=FILTER, examples=[{"metadata.tags": "print"}])


class ModelInfo(BaseModel):
    name: str
    detector: str
    scorer: str
    fingerprints: dict[str, str]
    calibrated: bool = Field(description="Whether hits have a `relevance`.")


class Devices(BaseModel):
    models: str
    reranker: str
    prefilter: str
    index: str = Field(description="`exact`, `compressed` or `milvus`.")
    precision: str = Field(description="The precision in which images are encoded.")
    backend: str | None = Field(None, description="What encodes images: `openvino` or `torch`.")
    text_precision: str | None = None
    text_backend: str | None = None


class Counts(BaseModel):
    images: int = Field(description="The number of images, not counting videos.")
    texts: int


class CacheInfo(BaseModel):
    kind: str
    available: bool


class CallerInfo(BaseModel):
    role: Role = Field(description="It is `admin` if the server needs no key.")
    key_id: str | None = Field(description="Only a key that was issued has an id.")
    collections: int = Field(description="The number of collections that the key has.")
    has_all_collections: bool = Field(description="Whether it also has those that come later.")


class Info(BaseModel):
    version: str
    model: ModelInfo
    devices: Devices
    counts: Counts
    videos: int = Field(0, description="The number of videos.")
    cache: CacheInfo
    indexing: ScanReport | None = Field(
        description="The progress of indexing all the folders. It is null if there are none."
    )
    repair: BackfillReport | None = Field(
        None, description="The progress of encoding again any vectors of unknown precision."
    )
    ocr: BackfillReport | None = Field(
        None, description="The progress of reading the text in pictures, unless OCR is off."
    )
    ocr_scripts: list[str] = Field(
        [], description="The scripts that this server reads in pictures. It is empty without OCR."
    )
    catching_up: BackfillReport | None = Field(
        None, description="The progress of reading any older images' dates, places and hashes."
    )
    duplicates: BackfillReport | None = Field(
        None, description="The progress of comparing the pictures that look alike."
    )
    upgrade: UpgradeReport | None = Field(
        None, description="The progress of moving up to the model's current edition, if one is due."
    )
    collection: str = Field("default", description="The name of the collection.")
    caller: CallerInfo | None = Field(None, description="What the request's key may do.")
    can_write: bool = Field(description="Whether the caller may change data.")
    revision: int = Field(0, description="It changes with every write to the collection.")
    picture_token: str | None = Field(
        None,
        description="Give this as `token` in place of the key, to get an image's file, thumbnail "
        "or preview. It lasts one to two days, and is null if the server needs no key.",
    )


class Health(BaseModel):
    status: str
