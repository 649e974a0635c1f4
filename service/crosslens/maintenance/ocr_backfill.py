"""This backfill runs OCR on the pictures whose text hasn't been read."""

import random
import threading
from functools import cached_property

from PIL import Image

from crosslens.collection.collection import Collection
from crosslens.collection.originals import open_unchanged_original
from crosslens.maintenance.backfill import Backfill, Due
from crosslens.settings import Settings
from crosslens.validation import printable
from crosslens_index.catalogue import ocr_text
from crosslens_index.catalogue.field_index import index_keywords
from crosslens_index.catalogue.records import ImageItem, OcrLine
from crosslens_models.ocr import OcrReader


class OcrBackfill(Backfill[int]):
    field, title = "ocr", "Reading the text in pictures"

    def __init__(self, settings: Settings) -> None:
        self._settings, self._one_at_a_time = settings, threading.Lock()

    @cached_property
    def _ocr(self) -> OcrReader:
        return OcrReader()

    def due(self, collection: Collection, cursor: int = 0) -> Due[int]:
        with collection.read() as reader:
            sequence, pks = reader.state.sequence, ocr_text.images_without_text(reader, cursor)
        random.shuffle(pks)  # Replicas that run at once then share the work.
        return Due(len(pks), ([pk] for pk in pks), sequence)

    def do(self, collection: Collection, batch: list[int]) -> int:
        (pk,) = batch
        with collection.read() as reader:
            image = reader.get(ImageItem, pk=pk)
            if image is None or ocr_text.read(reader, [image.sha256]):
                return 1
        with self._one_at_a_time, open_unchanged_original(collection, image) as content:

            def decode(side: int) -> Image.Image:
                limits = self._settings.max_pixels, self._settings.max_side
                return content.decode(side, *limits).image

            lines = [OcrLine(printable(text), box) for text, box in self._ocr.read(decode)]
        with collection.write() as writer:
            if copies := writer.find(ImageItem, sha256=image.sha256):
                ocr_text.put(writer, image.sha256, self._ocr.name, lines)
            for copy in copies:
                index_keywords(writer, copy)
        return 1
