"""This backfill runs OCR on the pictures whose text hasn't been read in every script."""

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
from crosslens_models.ocr_scripts import BUILT_IN, extra_scripts, has_script


def scripts_read(settings: Settings) -> list[str]:
    return [*BUILT_IN, *extra_scripts(settings.ocr_scripts)] if settings.ocr else []


class OcrBackfill(Backfill[int]):
    field, title = "ocr", "Reading the text in pictures"

    def __init__(self, settings: Settings) -> None:
        self._settings, self._one_at_a_time = settings, threading.Lock()

    @cached_property
    def _scripts(self) -> list[str]:
        return extra_scripts(self._settings.ocr_scripts)

    @cached_property
    def _ocr(self) -> OcrReader:
        return OcrReader(self._scripts)

    def due(self, collection: Collection, cursor: int = 0) -> Due[int]:
        with collection.read() as reader:
            sequence = reader.state.sequence
            was_read = ocr_text.images_to_read(reader, cursor, self._scripts)
        # New pictures come first. Replicas that run at once share the work, as their orders differ.
        pks = sorted(was_read, key=lambda pk: (was_read[pk], random.random()))
        return Due(len(pks), ([pk] for pk in pks), sequence)

    def do(self, collection: Collection, batch: list[int]) -> int:
        (pk,) = batch
        with collection.read() as reader:
            if (image := reader.get(ImageItem, pk=pk)) is None:
                return 1
            tried = ocr_text.scripts_tried(reader, image.sha256)
            stored = ocr_text.read(reader, [image.sha256]).get(image.sha256, [])
        if tried is not None and (ocr_text.EVERY_SCRIPT in tried or tried >= set(self._scripts)):
            return 1
        with self._one_at_a_time, open_unchanged_original(collection, image) as content:

            def decode(side: int) -> Image.Image:
                limits = self._settings.max_pixels, self._settings.max_side
                return content.decode(side, *limits).image

            reading = self._ocr.read(decode)
        lines = [OcrLine(printable(text), box) for text, box in reading.lines]
        # What was found earlier stays, if it is in a script that wasn't read this time.
        earlier = (tried or set()) - set(reading.scripts)
        lines += [line for line in stored if has_script(line.text, earlier) and line not in lines]
        scripts = {*earlier, *reading.scripts} if reading.has_doubts else {ocr_text.EVERY_SCRIPT}
        with collection.write() as writer:
            if copies := writer.find(ImageItem, sha256=image.sha256):
                ocr_text.put(writer, image.sha256, self._ocr.name, lines, scripts)
            for copy in copies:
                index_keywords(writer, copy)
        return int(not reading.has_doubts or reading.scripts == self._scripts)
