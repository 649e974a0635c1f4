"""Reads the text in the pictures that haven't been read. Each is a write of its own."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from PIL import Image

from crosslens.collection.live import Live
from crosslens.collection.originals import open_original
from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from crosslens.validation import printable
from crosslens_errors import InputError, NotFoundError
from crosslens_index.catalogue import ocr_text
from crosslens_index.catalogue.field_index import index_keywords
from crosslens_index.catalogue.records import ImageItem, OcrLine
from crosslens_models.ocr import OcrReader

_RETRY_SECONDS = 3600


@dataclass(frozen=True)
class ReadingReport:
    """Counts of pictures. Those that are `waiting` have no readable file."""

    total: int = 0
    done: int = 0
    waiting: int = 0


class Reading:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _reader(self) -> OcrReader:
        return OcrReader()

    def _lines(self, storage: Storage, image: ImageItem) -> list[OcrLine]:
        with open_original(storage, image) as content:
            if content.sha256 != image.sha256:
                raise InputError("The file has changed since it was indexed.")

            def decode(side: int) -> Image.Image:
                limits = self._settings.max_pixels, self._settings.max_side
                return content.decode(side, *limits).image

            return [OcrLine(printable(text), box) for text, box in self._reader.read(decode)]

    def _read(self, storage: Storage, pk: int) -> None:
        with storage.read() as reader:
            image = reader.get(ImageItem, pk=pk)
            if image is None or ocr_text.read(reader, [image.sha256]):
                return
        lines = self._lines(storage, image)
        with storage.write() as writer:
            if twins := writer.find(ImageItem, sha256=image.sha256):
                ocr_text.put(writer, image.sha256, self._reader.name, lines)
            for twin in twins:
                index_keywords(writer, twin)

    def run(self, storage: Storage, after: int = 0) -> Iterator[ReadingReport]:
        """Of what was written since `after`. It may be left at any report."""
        with storage.read() as reader:
            pks = ocr_text.unread(reader, after)
        yield (report := ReadingReport(len(pks)))
        random.shuffle(pks)  # So that replicas which read at once share the work.
        for pk in pks:
            try:
                self._read(storage, pk)
                report = replace(report, done=report.done + 1)
            except (InputError, NotFoundError):
                report = replace(report, waiting=report.waiting + 1)
            yield report


class BackgroundReading:
    """A server's. It waits while a folder is being indexed, so that vectors come first."""

    def __init__(self, live: Live, settings: Settings, is_indexing: Callable[[], bool]) -> None:
        self._live, self._reading, self._is_indexing = live, Reading(settings), is_indexing
        self.report = ReadingReport()
        self._read_up_to, self._retry_at = 0, math.inf

    def work(self, stop: threading.Event) -> None:
        if self._is_indexing():
            return
        if time.monotonic() > self._retry_at:
            self._read_up_to, self._retry_at, self.report = 0, math.inf, ReadingReport()
        with (collection := self._live.current()).read() as reader:
            sequence = reader.state.sequence
        before = self.report
        for now in self._reading.run(collection, self._read_up_to):
            done, waiting = before.done + now.done, before.waiting + now.waiting
            self.report = ReadingReport(before.done + before.waiting + now.total, done, waiting)
            if stop.is_set() or self._is_indexing():
                self.report = replace(self.report, waiting=before.waiting)
                return
        self._read_up_to = sequence
        if self.report.waiting:
            self._retry_at = min(self._retry_at, time.monotonic() + _RETRY_SECONDS)
