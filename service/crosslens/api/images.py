"""Routes for images."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from crosslens.api.context import CollectionDep, EngineDep, SettingsDep
from crosslens.api.schemas import (
    Image,
    ImagePage,
    ImagePageQuery,
    ImagePatch,
    ImageUpload,
    RegionList,
    Text,
)
from crosslens.api.shared import (
    ALWAYS,
    WITH_BODY,
    WRITES,
    FormRoute,
    IfMatch,
    ItemId,
    ToBin,
    errors,
    find_image,
    read_page,
)
from crosslens.collection.collection import Collection
from crosslens.collection.encodings import read_image_encoding
from crosslens.ingest.images import put_image, update_image
from crosslens.ingest.items import delete, etag
from crosslens.search.explain import describe_regions
from crosslens.validation import check_metadata, parse_json
from crosslens_index.catalogue import Reader, companions
from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.records import ImageItem

router = APIRouter(
    prefix="/v1/images", tags=["images"], route_class=FormRoute, responses=errors(*ALWAYS)
)


def _describe(reader: Reader, items: Sequence[ImageItem]) -> list[Image]:
    captions = reader.captions([item.pk for item in items])
    companion_ids = companions.ids_by_main(reader, [item.pk for item in items])
    return [
        Image(
            **vars(item),
            captions=list(map(Text.of, captions[item.pk])),
            **facts_of(item),
            companions=companion_ids.get(item.pk, []),
            etag=etag(item),
        )
        for item in items
    ]


def _answer(collection: Collection, item: ImageItem, response: Response) -> Image:
    response.headers["ETag"] = etag(item)
    with collection.read() as reader:
        return _describe(reader, [item])[0]


@router.post(
    "",
    status_code=201,
    responses={
        200: {"model": Image, "description": "It existed."},
        **errors(*WITH_BODY, *WRITES),
    },
)
def add_image(
    upload: Annotated[ImageUpload, Form(media_type="multipart/form-data")],
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    response: Response,
    if_match: IfMatch = None,
) -> Image:
    """Add or replace an image. With no `id`, a file that is already stored gives its item."""
    file, metadata = upload.file, None
    if upload.metadata:
        check_metadata(metadata := parse_json(upload.metadata, "metadata"), settings)
    item, is_new = put_image(
        collection,
        engine,
        settings,
        file.file,
        file.filename or "",
        image_id=upload.id,
        captions=upload.caption or None,
        metadata=metadata,
        if_match=if_match,
    )
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = collection.address(f"{router.prefix}/{item.id}")
    return _answer(collection, item, response)


@router.get("")
def list_images(collection: CollectionDep, query: Annotated[ImagePageQuery, Query()]) -> ImagePage:
    """List images in the order that they were added."""
    with collection.read() as reader:
        items, cursor, notes = read_page(reader, ImageItem, query, query.videos)
        return ImagePage(items=_describe(reader, items), next_cursor=cursor, notes=notes)


@router.get("/{id}", responses=errors(404))
def get_image(image_id: ItemId, collection: CollectionDep, response: Response) -> Image:
    """Get an image's fields, metadata and captions."""
    return _answer(collection, find_image(collection, image_id), response)


@router.patch("/{id}", responses=errors(404, *WITH_BODY, *WRITES))
def patch_image(
    image_id: ItemId,
    patch: ImagePatch,
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    response: Response,
    if_match: IfMatch = None,
    to_bin: ToBin = False,
) -> Image:
    """Change an image's metadata and captions. Either all of it is done, or nothing."""
    removed = {name for name in patch.model_fields_set if getattr(patch, name) is None}
    item = update_image(
        collection,
        engine,
        settings,
        image_id,
        captions=[] if "captions" in removed else patch.captions,
        metadata={} if "metadata" in removed else patch.metadata,
        merge="metadata" not in removed,
        if_match=if_match,
        bin_captions=to_bin,
        caption_edits=patch.caption_edits,
    )
    return _answer(collection, item, response)


@router.delete("/{id}", status_code=204, responses=errors(404, *WRITES))
def delete_image(
    image_id: ItemId, collection: CollectionDep, if_match: IfMatch = None, to_bin: ToBin = False
) -> None:
    """Delete an image and its captions. A file in an indexed folder isn't touched."""
    delete(collection, ImageItem, image_id, if_match, to_bin)


@router.get("/{id}/regions", responses=errors(404))
def get_image_regions(image_id: ItemId, collection: CollectionDep) -> RegionList:
    """List the regions that the model sees in an image."""
    with collection.read() as reader:
        encoding = read_image_encoding(reader, reader.require(ImageItem, image_id))
    return RegionList(regions=describe_regions(collection.bundle, encoding))
