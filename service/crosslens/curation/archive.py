"""Streams images' originals as a ZIP archive, with a table of their fields."""

import io
import re
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZipFile, ZipInfo

from crosslens.collection.collection import Collection
from crosslens.collection.originals import changed_error, open_unchanged_original
from crosslens.curation.tables import Row, write_csv
from crosslens.media.formats import with_suffix_for
from crosslens.problems import problem_of
from crosslens_errors import CrosslensError
from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.records import ImageItem

_CHUNK_BYTES, _LONGEST_STEM = 1 << 20, 60
_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]')


class _Pipe(io.RawIOBase):
    """A stream that holds what is written until `drain` takes it."""

    def __init__(self) -> None:
        self._written = list[bytes]()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data


def _unique_name(image: ImageItem, taken: set[str]) -> str:
    """Return an unused name that is valid on every system and can't lead out of the folder."""
    original = with_suffix_for(image.file.get("name") or image.id, image.file.get("type", ""))
    path = PurePosixPath(_UNSAFE_IN_NAME.sub("_", original))
    name, number = path.stem[:_LONGEST_STEM] + path.suffix, 1
    while name.casefold() in taken:
        number = max(number, len(taken)) + 1
        name = f"{path.stem[:_LONGEST_STEM]} ({number}){path.suffix}"
    taken.add(name.casefold())
    return f"photos/{name}"


def _entry(archive: ZipFile, name: str) -> IO[bytes]:
    return archive.open(ZipInfo(name, time.localtime()[:6]), "w", force_zip64=True)


def _row(collection: Collection, image: ImageItem) -> Row:
    with collection.read() as reader:
        captions = [caption.text for caption in reader.captions([image.pk])[image.pk]]
    row = {"id": image.id, "name": image.name, "image": None, "error": None, "captions": captions}
    return row | facts_of(image) | {"metadata": image.metadata}


def zipped(collection: Collection, pks: Iterable[int]) -> Iterator[bytes]:
    """Yield the archive's bytes. An unreadable image has only a row, which says why."""
    pipe, taken = _Pipe(), set[str]()
    outcomes = dict[int, Row]()

    def load(pks: Iterable[int]) -> Iterator[ImageItem]:
        for pk in pks:
            with collection.read() as reader:
                image = reader.get(ImageItem, pk=pk)
            if image:
                yield image

    with ZipFile(pipe, "w") as archive:
        for image in load(pks):
            try:
                with open_unchanged_original(collection, image) as content:
                    content.stream.seek(0)
                    with _entry(archive, name := _unique_name(image, taken)) as entry:
                        for data in iter(partial(content.stream.read, _CHUNK_BYTES), b""):
                            if content.has_changed():
                                break
                            entry.write(data)
                            yield pipe.drain()
                    if content.has_changed():
                        archive.filelist.pop()  # Its start has been sent, but is listed nowhere.
                        raise changed_error(image)
                outcomes[image.pk] = {"image": name}
            except CrosslensError as error:
                outcomes[image.pk] = {"error": problem_of(error).detail}
        with _entry(archive, "photos.csv") as entry:
            rows = (_row(collection, image) | outcomes[image.pk] for image in load(outcomes))
            write_csv(rows, entry)
    yield pipe.drain()
