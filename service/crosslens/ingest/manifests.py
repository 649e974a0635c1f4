"""Runs a manifest: JSON Lines of upserts, patches and deletes, each with its own result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any

from pydantic import BaseModel, Field

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.ingest import images, items, texts
from crosslens.ingest.manifest_lines import Line, Operation, parse_operation
from crosslens.problems import Problem, problem_of
from crosslens.settings import Settings
from crosslens.validation import check_id, printable
from crosslens_errors import CrosslensError, InputError, NotFoundError
from crosslens_index.catalogue.records import ImageItem, TextItem

# It opens the file that a line names.
OpenFile = Callable[[str], AbstractContextManager[IO[bytes]]]


class LineResult(BaseModel):
    line: int = Field(description="Counted from 1.")
    status: int = Field(description="What the line would have got as a request of its own.")
    id: str | None
    error: Problem | None = None


class BatchResults(BaseModel):
    succeeded: int
    failed: int
    results: list[LineResult]


def summarise(results: list[LineResult]) -> BatchResults:
    failed = sum(result.error is not None for result in results)
    return BatchResults(succeeded=len(results) - failed, failed=failed, results=results)


def find_part(names: list[str], name: str) -> int:
    """Find the uploaded file that a line names. Most clients send only a path's last part."""
    wanted = name if name in names else name.rpartition("/")[2]
    if (count := names.count(wanted)) != 1:
        raise InputError(f"{count} of the parts `files` are named {name!r}. Send exactly one.")
    return names.index(wanted)


def run_manifest(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    lines: Iterable[Line],
    open_file: OpenFile,
    after_line: int = 0,
    to_bin: bool = False,
) -> Iterator[LineResult]:
    """With `to_bin`, a deletion goes to the bin unless its line says otherwise."""
    for number, line in lines:
        if number > after_line:
            item_id = None
            try:
                operation = parse_operation(line)
                operation.bin = to_bin if operation.bin is None else operation.bin
                item_id = operation.id and printable(operation.id[:256])
                status, item_id = _apply(collection, engine, settings, operation, open_file)
                yield LineResult(line=number, status=status, id=item_id)
            except CrosslensError as error:
                problem = problem_of(error)
                yield LineResult(line=number, status=problem.status, id=item_id, error=problem)


def _apply(
    collection: Collection, engine: Engine, settings: Settings, line: Operation, open_file: OpenFile
) -> tuple[int, str]:
    """Run one operation, and return its HTTP status and its item's id."""
    for item_id in (line.id, line.image_id):
        if item_id is not None:
            check_id(item_id)
    context = collection, engine, settings
    options: dict[str, Any] = {"metadata": line.metadata, "if_match": line.if_match}
    if line.file is not None:
        options |= {"image_id": line.id, "captions": line.captions}
        with open_file(line.file) as stream:
            image, is_new = images.put_image(*context, stream, line.file, **options)
        return 201 if is_new else 200, image.id
    if line.type == "text" and line.op == "upsert":
        options |= {"text_id": line.id, "image_id": line.image_id}
        text, is_new = texts.put_text(*context, line.text or "", **options)
        return 201 if is_new else 200, text.id
    if line.id is None:
        raise InputError("The line needs an `id`, or a `file` or `text` to add.")
    if line.op == "delete":
        item_type = ImageItem if line.type == "image" else TextItem
        try:
            items.delete(collection, item_type, line.id, line.if_match, bool(line.bin))
        except NotFoundError:
            return 200, line.id  # This is no error, so that a manifest can be run twice.
        return 204, line.id
    if line.type == "text":
        texts.update_text(*context, line.id, **options)
    else:
        options |= {"captions": line.captions, "merge": line.op == "patch"}
        images.update_image(*context, line.id, **options)
    return 200, line.id
