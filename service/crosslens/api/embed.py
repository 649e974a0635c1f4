"""The route that gives vectors."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from crosslens.api.context import CollectionDep, EngineDep, SettingsDep
from crosslens.api.large_answers import in_pieces
from crosslens.api.schemas import File, Id
from crosslens.api.shared import ALWAYS, WITH_BODY, FormRoute, errors
from crosslens.search.encoding import encode_image, encode_stored_text, encode_texts
from crosslens.search.queries import ImageQuery
from crosslens.validation import printable
from crosslens_errors import InputError
from crosslens_models.encodings import Encoding

router = APIRouter(
    prefix="/v1", tags=["search"], route_class=FormRoute, responses=errors(*ALWAYS, *WITH_BODY)
)
_MAX_FILES = 32


class EmbedRequest(BaseModel, extra="forbid"):
    text: list[str] = Field([], examples=[["a red bus"]])
    file: list[File] = []
    image_id: list[Id] = Field([], description="Stored images.")
    text_id: list[Id] = Field([], description="Stored texts.")


class Embedding(BaseModel):
    kind: str = Field(description="`text`, `file`, `image_id` or `text_id`.")
    input: str = Field(description="The text, the file's name or the id.")
    vector: list[float] = Field(description="The global vector, of unit length.")


class Embeddings(BaseModel):
    model: str
    fingerprint: str = Field(description="Vectors can be compared only if this is the same.")
    results: list[Embedding] = Field(description="By kind, and in the order asked.")


@router.post("/embed", response_model=Embeddings, responses=errors(404))
def embed(
    request: Annotated[EmbedRequest, Form(media_type="multipart/form-data")],
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
) -> Response:
    """The global vectors of texts and images. Stores nothing."""
    if not (count := sum(len(inputs) for _, inputs in request)):
        raise InputError("Give at least one `text`, `file`, `image_id` or `text_id`.")
    if count > (limit := settings.max_match_texts) or len(request.file) > _MAX_FILES:
        raise InputError(
            f"A request takes {limit:,} inputs, of which {_MAX_FILES} may be files. Split it."
        )
    bundle, results = collection.bundle, []

    def add(kind: str, name: str, encoding: Encoding) -> None:
        results.append(Embedding(kind=kind, input=name, vector=encoding.vector.tolist()))

    texts = encode_texts(request.text, collection, engine, settings)
    for text, encoding in zip(request.text, texts, strict=True):
        add("text", text, encoding)
    for upload in request.file:
        image = encode_image(ImageQuery(upload.file), collection, engine, settings)
        add("file", printable(upload.filename or ""), image)
    for image_id in request.image_id:
        image = encode_image(ImageQuery(image_id=image_id), collection, engine, settings)
        add("image_id", image_id, image)
    for text_id in request.text_id:
        add("text_id", text_id, encode_stored_text(text_id, collection, engine))
    fingerprint = f"{bundle.fingerprints['image']}-{bundle.fingerprints['text']}"
    return in_pieces(Embeddings(model=bundle.name, fingerprint=fingerprint, results=results))
