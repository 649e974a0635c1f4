"""Each function here describes one request, which `Client` or `AsyncClient` then sends."""

import base64
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, Generic, Literal, NamedTuple, TypedDict, TypeVar, Unpack, cast
from urllib.parse import quote

import httpx

from crosslens_client.generated import models
from crosslens_client.generated.types import UNSET, Unset

T = TypeVar("T")
FileSource = str | os.PathLike[str] | bytes | BinaryIO
Json = Mapping[str, Any]
Input = str | os.PathLike[str] | bytes | BinaryIO | Json  # This is a term or a document.
Facets = Sequence[str | Json]
Target = Literal["images", "texts"]
Form = list[tuple[str, tuple[str | None, bytes]]]  # A part has a name, a file name and content.


class SearchOptions(TypedDict, total=False):
    target: Target
    k: int
    offset: int
    candidates: int
    rerank: bool
    interpret: bool
    keywords: bool
    keyword_fields: Sequence[str] | None
    videos: bool
    collapse_duplicates: bool
    exclude_examples: bool
    explain: bool
    min_relevance: float | None
    sort: str | Sequence[str] | None
    group_by: str | None
    boost: Sequence[Json] | None
    fields: Sequence[str] | None
    cursor: str | None
    allow_unused_fields: bool


# These are the server's defaults, which only `help` shows. That of `videos` depends on the route.
OPTION_DEFAULTS: SearchOptions = {
    "target": "images",
    "k": 10,
    "offset": 0,
    "candidates": 100,
    "rerank": True,
    "interpret": True,
    "keywords": True,
    "collapse_duplicates": False,
    "exclude_examples": False,
    "explain": False,
    "allow_unused_fields": False,
}


class Hits(list[models.Hit]):
    """A list of hits. Its attributes hold the rest of the search's answer."""

    def __init__(self, answer: models.SearchResults) -> None:
        super().__init__(answer.results)
        self.next_cursor = _none_if_unset(answer.next_cursor)
        self.notes = answer.notes or []
        self.truncated = answer.truncated
        self.interpretation = answer.interpretation or []
        self.min_relevance = _none_if_unset(answer.min_relevance)
        self.total = _none_if_unset(answer.total)
        self.counted_all = _none_if_unset(answer.counted_all)
        self.facets = answer.facets.additional_properties if answer.facets else {}


def _none_if_unset(value: T | Unset) -> T | None:
    return None if isinstance(value, Unset) else value


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request, with the function that reads its answer."""

    method: str
    path: str
    read: Callable[[httpx.Response], T]
    params: Json | None = None
    json: Json | None = None
    form: Form | None = None
    headers: Json | None = None

    def build(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        return http.build_request(
            self.method,
            self.path,
            params=self.params,
            json=self.json,
            files=self.form,
            headers=self.headers,
        )


class _File(NamedTuple):
    name: str
    data: bytes


def _parsed(from_dict: Callable[[Json], T]) -> Callable[[httpx.Response], T]:
    return lambda response: from_dict(response.json())


def _content(response: httpx.Response) -> bytes:
    return response.content


def _nothing(response: httpx.Response) -> None:
    return None


_hits = _parsed(lambda answer: Hits(models.SearchResults.from_dict(answer)))


def _path(kind: str, id: str) -> str:
    return f"/v1/{kind}/{quote(str(id), safe='')}"


def _fields(**values: Any) -> dict[str, Any]:
    """Return the values that aren't None, with each mapping as a dict that JSON can encode."""
    return {
        name: dict(value) if isinstance(value, Mapping) else value
        for name, value in values.items()
        if value is not None
    }


def _flags(**flags: bool) -> dict[str, bool]:
    return {name: True for name, is_set in flags.items() if is_set}


def _form(**values: Any) -> Form:
    """Return the parts of a multipart form. A list gives one part for each of its elements."""
    return [
        (name, part if isinstance(part, _File) else (None, str(part).encode()))
        for name, value in _fields(**values).items()
        for part in (value if isinstance(value, list) else [value])
    ]


def _if_match(etag: str | None) -> Json | None:
    return None if etag is None else {"If-Match": etag}


def _as_json(value: Json | Iterable[float] | None) -> str | None:
    if value is None:
        return None
    return json.dumps(dict(value) if isinstance(value, Mapping) else list(map(float, value)))


def _as_list(texts: str | Sequence[str] | None) -> list[str] | None:
    if texts is None:
        return None
    return [texts] if isinstance(texts, str) else list(texts)


def _as_objects(entries: Sequence[str | Json], key: str) -> list[dict[str, Any]]:
    """Return the entries as dicts. A plain string becomes the value of `key`."""
    entries = [entries] if isinstance(entries, str) else entries
    return [{key: entry} if isinstance(entry, str) else dict(entry) for entry in entries]


def _file(source: FileSource | None, name: str | None = None) -> _File | None:
    """Read the whole file, so that a retry can send it again."""
    if source is None:
        return None
    if isinstance(source, str | os.PathLike):
        return _File(name or Path(source).name, Path(source).read_bytes())
    data = source if isinstance(source, bytes) else source.read()
    return _File(name or Path(str(getattr(source, "name", "image"))).name, data)


def _as_input(entry: Input) -> dict[str, Any]:
    """Return a term or a document as JSON.

    A string is never taken for a path, so one that came from a user can't have a file read.
    """
    if isinstance(entry, str):
        return {"text": entry}
    parts: dict[str, Any] = dict(entry) if isinstance(entry, Mapping) else {"image": entry}
    if not isinstance(image := parts.get("image"), str) and (file := _file(image)):
        parts["image"] = base64.b64encode(file.data).decode()
    return parts


def as_terms(terms: Input | Sequence[Input]) -> list[dict[str, Any]]:
    is_one = isinstance(terms, str | bytes) or not isinstance(terms, Sequence)
    objects = list(map(_as_input, cast(Sequence[Input], [terms] if is_one else terms)))
    for term in objects:
        for name in ("vector", "box"):
            if term.get(name) is not None:
                term[name] = list(map(float, term[name]))  # JSON can't encode NumPy's floats.
    return objects


def _search_fields(
    filter: Json | None, facets: Facets | None, options: SearchOptions
) -> dict[str, Any]:
    if unknown := options.keys() - SearchOptions.__optional_keys__:
        raise TypeError(f"A search got an unexpected keyword argument {min(unknown)!r}")
    facet_objects = None if facets is None else _as_objects(facets, "field")
    return _fields(filter=filter, facets=facet_objects, **options)


def search(
    query: str,
    *,
    filter: Json | None = None,
    facets: Facets | None = None,
    **options: Unpack[SearchOptions],
) -> Call[Hits]:
    """Find images, or texts, by a sentence."""
    body = {"query": query, **_search_fields(filter, facets, options)}
    return Call("POST", "/v1/search/text", _hits, json=body)


def search_terms(
    terms: Input | Sequence[Input],
    *,
    filter: Json | None = None,
    facets: Facets | None = None,
    **options: Unpack[SearchOptions],
) -> Call[Hits]:
    """Search by several terms at once.

    A string is a text. A `Path`, bytes or an open file is an image. A dict has `text`, `image`,
    `image_id` or `vector`, and perhaps a `weight` and an image's `box`.
    """
    body = {"terms": as_terms(terms), **_search_fields(filter, facets, options)}
    return Call("POST", "/v1/search", _hits, json=body)


def browse(
    *, filter: Json | None = None, facets: Facets | None = (), **options: Unpack[SearchOptions]
) -> Call[Hits]:
    """Return the items that pass the filter, in the order of `sort`, with their `total`."""
    return search_terms([], filter=filter, facets=facets, **options)


def search_image(
    file: FileSource | None = None,
    *,
    image_id: str | None = None,
    box: Sequence[float] | None = None,
    query: str | None = None,
    terms: Sequence[Input] = (),
    filter: Json | None = None,
    facets: Facets | None = None,
    **options: Unpack[SearchOptions],
) -> Call[Hits]:
    """Find images, or texts, by a file or a stored image, or by the part of it in `box`.

    A `query`, such as "in blue", and further `terms` join the image.
    """
    rest = _search_fields(filter, facets, options) | _fields(terms=as_terms(terms) or None)
    form = _form(
        file=_file(file),
        image_id=image_id,
        box=_as_json(box),
        query=query,
        **{name: v if isinstance(v, str) else json.dumps(v) for name, v in rest.items()},
    )
    return Call("POST", "/v1/search/image", _hits, form=form)


def rerank(
    query: Input,
    documents: Sequence[Input],
    *,
    top_n: int | None = None,
    rank_fields: Sequence[str] | None = None,
) -> Call[list[models.RerankResult]]:
    """Rank your own documents against the query, best first. Nothing is stored.

    A string is a text. A `Path`, bytes or an open file is an image. A dict has `text`, `image` or
    `image_id`, or else the texts that `rank_fields` names.
    """
    if isinstance(documents, str | bytes):
        raise TypeError("`documents` is a list, even if there is only one.")
    body = _fields(
        query=_as_input(query),
        documents=list(map(_as_input, documents)),
        top_n=top_n,
        rank_fields=_as_list(rank_fields),
    )
    read = _parsed(lambda answer: models.RerankResults.from_dict(answer).results)
    return Call("POST", "/v1/rerank", read, json=body)


def match(
    texts: str | Sequence[str],
    file: FileSource | None = None,
    *,
    image_id: str | None = None,
    explain: bool = False,
    interpret: bool | None = None,
) -> Call[list[models.Match]]:
    """Score one image against each of the texts, in their order. Nothing is stored."""
    form = _form(
        text=_as_list(texts),
        file=_file(file),
        image_id=image_id,
        explain=explain,
        interpret=interpret,
    )
    read = _parsed(lambda answer: models.MatchResults.from_dict(answer).results)
    return Call("POST", "/v1/match", read, form=form)


def embed(
    texts: str | Sequence[str] = (),
    *,
    files: Sequence[FileSource] = (),
    image_ids: str | Sequence[str] = (),
    text_ids: str | Sequence[str] = (),
) -> Call[models.Embeddings]:
    """Return global vectors, in the order of the arguments. Nothing is stored."""
    form = _form(
        text=_as_list(texts),
        file=list(map(_file, files)),
        image_id=_as_list(image_ids),
        text_id=_as_list(text_ids),
    )
    return Call("POST", "/v1/embed", _parsed(models.Embeddings.from_dict), form=form)


def add(
    file: FileSource,
    *,
    id: str | None = None,
    captions: str | Sequence[str] | None = None,
    metadata: Json | None = None,
    name: str | None = None,
    if_match: str | None = None,
) -> Call[models.Image]:
    """Upload an image from a path, bytes or an open file. An `id` creates or replaces that item."""
    form = _form(
        file=_file(file, name), id=id, caption=_as_list(captions), metadata=_as_json(metadata)
    )
    read = _parsed(models.Image.from_dict)
    return Call("POST", "/v1/images", read, form=form, headers=_if_match(if_match))


def get(id: str) -> Call[models.Image]:
    """Return an image's captions, metadata and file facts."""
    return Call("GET", _path("images", id), _parsed(models.Image.from_dict))


def update(
    id: str,
    *,
    metadata: Json | None = None,
    captions: str | Sequence[str] | None = None,
    caption_edits: Sequence[Json] | None = None,
    if_match: str | None = None,
    bin: bool = False,
) -> Call[models.Image]:
    """Merge `metadata` into an image's, where None removes a key, and replace or edit its captions.

    With `bin`, a caption that this deletes can be restored.
    """
    edits = [dict(edit) for edit in caption_edits] if caption_edits else None
    body = _fields(metadata=metadata, captions=_as_list(captions), caption_edits=edits)
    path, read = _path("images", id), _parsed(models.Image.from_dict)
    return Call("PATCH", path, read, _flags(bin=bin), json=body, headers=_if_match(if_match))


def delete(id: str, *, if_match: str | None = None, bin: bool = False) -> Call[None]:
    """Delete an image and its captions for good, or with `bin`, so that they can be restored."""
    return Call(
        "DELETE", _path("images", id), _nothing, _flags(bin=bin), headers=_if_match(if_match)
    )


def update_where(
    filter: Json,
    *,
    metadata: Json,
    target: Target = "images",
    dry_run: bool = False,
    videos: bool = False,
) -> Call[models.Outcome]:
    """Merge `metadata` into every item that passes the filter."""
    body = {
        "filter": dict(filter),
        "metadata": dict(metadata),
        **_flags(dry_run=dry_run, videos=videos),
    }
    return Call("POST", f"/v1/{target}/patch", _parsed(models.Outcome.from_dict), json=body)


def delete_where(
    filter: Json,
    *,
    target: Target = "images",
    dry_run: bool = False,
    videos: bool = False,
    bin: bool = False,
) -> Call[models.Outcome]:
    """Delete every item that passes the filter for good, or with `bin`, so it can be restored."""
    body = {"filter": dict(filter), **_flags(dry_run=dry_run, videos=videos, bin=bin)}
    return Call("POST", f"/v1/{target}/delete", _parsed(models.Outcome.from_dict), json=body)


def images(
    *,
    filter: Json | None = None,
    limit: int = 100,
    cursor: str | None = None,
    videos: bool | None = None,
) -> Call[models.ImagePage]:
    """Return one page of images. Pass its `next_cursor` to get the next."""
    params = _fields(filter=_as_json(filter), limit=limit, cursor=cursor, videos=videos)
    return Call("GET", "/v1/images", _parsed(models.ImagePage.from_dict), params)


def duplicates(
    *, filter: Json | None = None, limit: int = 100, cursor: str | None = None
) -> Call[models.DuplicatePage]:
    """Return one page of groups of duplicates. Pass its `next_cursor` to get the next."""
    params = _fields(filter=_as_json(filter), limit=limit, cursor=cursor)
    return Call("GET", "/v1/duplicates", _parsed(models.DuplicatePage.from_dict), params)


def keep(id: str, *, others: str | Sequence[str]) -> Call[models.Kept]:
    """Give an image its copies' captions and metadata, and move those `others` to the bin."""
    path, read = f"{_path('duplicates', id)}/keep", _parsed(models.Kept.from_dict)
    return Call("POST", path, read, json={"others": _as_list(others)})


def bin(*, limit: int = 100, cursor: str | None = None) -> Call[models.BinPage]:
    """Return one page of the bin, with the last deleted first."""
    params = _fields(limit=limit, cursor=cursor)
    return Call("GET", "/v1/bin", _parsed(models.BinPage.from_dict), params)


def restore(id: str, *, entry: int | None = None, new_ids: bool = False) -> Call[models.Restored]:
    """Bring an item back from the bin. With `new_ids`, it gets a new id if its own is taken."""
    params, read = _fields(entry=entry, new_ids=new_ids), _parsed(models.Restored.from_dict)
    return Call("POST", f"{_path('bin', id)}/restore", read, params)


def empty_bin(*, up_to: int | None = None) -> Call[int]:
    """Delete all of the bin for good, or all `up_to` an entry. Return the number of items."""
    read = _parsed(lambda answer: models.Emptied.from_dict(answer).deleted)
    return Call("DELETE", "/v1/bin", read, _fields(up_to=up_to))


def preview(
    id: str, *, size: int = 2048, at: float | None = None, box: Sequence[float] | None = None
) -> Call[bytes]:
    """Return a JPEG of a photo, of a video's frame `at` a second, or of the part in `box`."""
    params = _fields(size=size, at=at, box=_as_json(box))
    return Call("GET", f"{_path('images', id)}/preview", _content, params)


def download(id: str, *, thumbnail: bool = False) -> Call[bytes]:
    """Return an image's original file, or its thumbnail."""
    return Call("GET", f"{_path('images', id)}/{'thumbnail' if thumbnail else 'file'}", _content)


def export(filter: Json) -> Call[bytes]:
    """Return a ZIP archive of the originals that pass the filter, with a table of them."""
    return Call("POST", "/v1/export", _content, json={"filter": dict(filter)})


def regions(id: str) -> Call[list[models.Region]]:
    """Return the regions that the model found in an image."""
    read = _parsed(lambda answer: models.RegionList.from_dict(answer).regions)
    return Call("GET", f"{_path('images', id)}/regions", read)


def add_text(
    text: str,
    *,
    id: str | None = None,
    image_id: str | None = None,
    metadata: Json | None = None,
    if_match: str | None = None,
) -> Call[models.Text]:
    """Store a text. With an `image_id`, it is a caption of that image."""
    body = _fields(text=text, id=id, image_id=image_id, metadata=metadata)
    read = _parsed(models.Text.from_dict)
    return Call("POST", "/v1/texts", read, json=body, headers=_if_match(if_match))


def get_text(id: str) -> Call[models.Text]:
    """Return a text with its metadata."""
    return Call("GET", _path("texts", id), _parsed(models.Text.from_dict))


def update_text(
    id: str, *, text: str | None = None, metadata: Json | None = None, if_match: str | None = None
) -> Call[models.Text]:
    """Replace a text's words, and merge `metadata` into its own, where None removes a key."""
    body = _fields(text=text, metadata=metadata)
    read = _parsed(models.Text.from_dict)
    return Call("PATCH", _path("texts", id), read, json=body, headers=_if_match(if_match))


def delete_text(id: str, *, if_match: str | None = None, bin: bool = False) -> Call[None]:
    """Delete a text for good, or with `bin`, so that it can be restored."""
    return Call(
        "DELETE", _path("texts", id), _nothing, _flags(bin=bin), headers=_if_match(if_match)
    )


def texts(
    *, filter: Json | None = None, limit: int = 100, cursor: str | None = None
) -> Call[models.TextPage]:
    """Return one page of texts. Pass its `next_cursor` to get the next."""
    params = _fields(filter=_as_json(filter), limit=limit, cursor=cursor)
    return Call("GET", "/v1/texts", _parsed(models.TextPage.from_dict), params)


def _batch_form(operations: Iterable[Json]) -> Form:
    """Return a form with the manifest, and with each local file that its lines name."""
    lines, upload_names = [dict(line) for line in operations], dict[Path, str]()
    for line in lines:
        if "file" in line:
            path = Path(line["file"])
            # Two folders may hold the same name, so it gets a number, which the server drops.
            numbered = f"{len(upload_names)}/{path.name}".replace('"', "'")
            line["file"] = upload_names.setdefault(path, numbered)
    manifest = _File("manifest.jsonl", "\n".join(map(json.dumps, lines)).encode())
    files = [_file(path, name) for path, name in upload_names.items()]
    return _form(manifest=manifest, files=files)


def run_batch(operations: Iterable[Json]) -> Call[models.BatchResults]:
    read = _parsed(models.BatchResults.from_dict)
    return Call("POST", "/v1/batch", read, form=_batch_form(operations))


def submit(operations: Iterable[Json]) -> Call[models.Job | models.BatchResults]:
    """Queue manifest lines as a job. A server without PostgreSQL runs them at once instead."""

    def read(response: httpx.Response) -> models.Job | models.BatchResults:
        is_queued = response.status_code == 202
        return (models.Job if is_queued else models.BatchResults).from_dict(response.json())

    form = _batch_form(operations)
    return Call("POST", "/v1/batch", read, form=form, headers={"Prefer": "respond-async"})


def job(id: str) -> Call[models.Job]:
    """Return a job's state and its results so far."""
    return Call("GET", _path("jobs", id), _parsed(models.Job.from_dict))


def sources() -> Call[list[models.SourceInfo]]:
    """Return the indexed folders, with their state and counts."""
    read = _parsed(lambda answer: models.SourceList.from_dict(answer).items)
    return Call("GET", "/v1/sources", read)


def failures(
    source: str, *, limit: int = 100, cursor: str | None = None, skipped: bool = False
) -> Call[models.FailurePage]:
    """Return one page of the files that a source's latest scan couldn't read, or has `skipped`."""
    params = _fields(limit=limit, cursor=cursor, skipped=skipped)
    read = _parsed(models.FailurePage.from_dict)
    return Call("GET", f"{_path('sources', source)}/failures", read, params)


def forget_source(name: str) -> Call[None]:
    """Stop indexing a folder. Its files aren't touched."""
    return Call("DELETE", _path("sources", name), _nothing)


def info() -> Call[models.Info]:
    """Return the server's version, model and counts."""
    return Call("GET", "/v1/info", _parsed(models.Info.from_dict))


def fields(*, limit: int = 200, cursor: str | None = None) -> Call[models.FieldPage]:
    """Return the fields that the `images` and the `texts` have, with their types and counts."""
    params = _fields(limit=limit, cursor=cursor)
    return Call("GET", "/v1/fields", _parsed(models.FieldPage.from_dict), params)


def suggest(query: str, *, limit: int = 8) -> Call[list[models.Suggestion]]:
    """Return the collection's people, places and tags that complete a query's last words."""
    parse = _parsed(lambda answer: models.Suggestions.from_dict(answer).items)
    return Call("GET", "/v1/suggestions", parse, _fields(query=query, limit=limit))


def collections(*, limit: int = 100, cursor: str | None = None) -> Call[models.CollectionPage]:
    """Return one page of the collections that the key may see."""
    params = _fields(limit=limit, cursor=cursor)
    return Call("GET", "/v1/collections", _parsed(models.CollectionPage.from_dict), params)


def put_collection(
    name: str, *, keyword_fields: Sequence[str] | Unset | None = UNSET
) -> Call[models.CollectionInfo]:
    """Create a collection, or change its settings. A setting that is left out stays as it is.

    Keywords match only the `keyword_fields`. None stands for all fields.
    """
    body = {} if isinstance(keyword_fields, Unset) else {"keyword_fields": _as_list(keyword_fields)}
    read = _parsed(models.CollectionInfo.from_dict)
    return Call("PUT", _path("collections", name), read, json=body)


def get_collection(name: str) -> Call[models.CollectionInfo]:
    """Return a collection's settings and counts."""
    return Call("GET", _path("collections", name), _parsed(models.CollectionInfo.from_dict))


def delete_collection(name: str) -> Call[None]:
    """Delete a collection with everything in it, for good."""
    return Call("DELETE", _path("collections", name), _nothing)


def create_key(
    name: str,
    *,
    role: Literal["read", "write", "admin"] = "read",
    collections: str | Sequence[str] | None = None,
    expires: datetime | str | None = None,
) -> Call[models.IssuedKey]:
    """Issue a key. Only this answer has its `secret`.

    Without `collections` or `expires`, it gets those of the key that issues it. A time with no zone
    is in UTC.
    """
    until = expires.isoformat() if isinstance(expires, datetime) else expires
    body = _fields(name=name, role=role, collections=_as_list(collections), expires=until)
    return Call("POST", "/v1/keys", _parsed(models.IssuedKey.from_dict), json=body)


def keys(*, ended: bool = False) -> Call[list[models.KeyInfo]]:
    """Return the issued keys, and with `ended` also the revoked and expired ones."""
    read = _parsed(lambda answer: models.KeyList.from_dict(answer).items)
    return Call("GET", "/v1/keys", read, _flags(ended=ended))


def revoke_key(id: str, *, cascade: bool = False) -> Call[None]:
    """End a key at once, and with `cascade` also the keys that it issued."""
    return Call("DELETE", _path("keys", id), _nothing, _flags(cascade=cascade))
