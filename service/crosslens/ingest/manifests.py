"""Runs a manifest: JSON Lines of upserts, patches and deletes, each with a result of its own."""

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

# Gives the stream of the file that a line names.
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
    """Which of a request's own files a line names. Most clients send a path's last part alone."""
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
) -> Iterator[LineResult]:
    for number, line in lines:
        if number > after_line:
            item_id = None
            try:
                operation = parse_operation(line)
                item_id = operation.id and printable(operation.id[:256])
                status, item_id = _apply(collection, engine, settings, operation, open_file)
                yield LineResult(line=number, status=status, id=item_id)
            except CrosslensError as error:
                problem = problem_of(error)
                yield LineResult(line=number, status=problem.status, id=item_id, error=problem)


def _apply(
    collection: Collection, engine: Engine, settings: Settings, line: Operation, open_file: OpenFile
) -> tuple[int, str]:
    for given in (line.id, line.image_id):
        if given is not None:
            check_id(given)
    shared: dict[str, Any] = {"metadata": line.metadata, "if_match": line.if_match}
    if line.file is not None:
        shared |= {"image_id": line.id, "captions": line.captions}
        with open_file(line.file) as stream:
            image, new = images.put_image(collection, engine, settings, stream, line.file, **shared)
        return 201 if new else 200, image.id
    if line.type == "text" and line.op == "upsert":
        text, new = texts.put_text(
            collection,
            engine,
            settings,
            line.text or "",
            text_id=line.id,
            image_id=line.image_id,
            **shared,
        )
        return 201 if new else 200, text.id
    if line.id is None:
        raise InputError("The line needs an `id`, or a `file` or `text` to add.")
    if line.op == "delete":
        try:
            items.delete(
                collection, ImageItem if line.type == "image" else TextItem, line.id, line.if_match
            )
        except NotFoundError:
            return 200, line.id  # Already gone, so that a manifest can be run twice.
        return 204, line.id
    if line.type == "text":
        texts.update_text(collection, engine, settings, line.id, **shared)
    else:
        images.update_image(
            collection,
            engine,
            settings,
            line.id,
            captions=line.captions,
            merge=line.op == "patch",
            **shared,
        )
    return 200, line.id
