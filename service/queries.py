"""Turns what a user searches by into the model's arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from index.records import ImageItem
from index.schema import Kind
from models.batches import Arrays
from models.errors import InputError
from service.collection import Collection, read_original, require
from service.encoder import Box
from service.model_queue import Priority
from service.validation import check_text, check_upload_size


@dataclass(frozen=True)
class TextQuery:
    text: str

    @property
    def kind(self) -> Kind:
        return "texts"

    def encode(self, collection: Collection) -> Arrays:
        return encode_texts(collection, [self.text])[0]


def encode_texts(collection: Collection, texts: Sequence[str]) -> list[Arrays]:
    for text in texts:
        check_text(text, collection.settings)
    return collection.encoder.texts(texts, Priority.SEARCH)


@dataclass(frozen=True)
class ImageQuery:
    data: bytes | None = None
    image_id: str | None = None
    box: Box | None = None

    @property
    def kind(self) -> Kind:
        return "images"

    def encode(self, collection: Collection) -> Arrays:
        if (self.data is None) == (self.image_id is None):
            raise InputError("Give either a `file` or an `image_id`, and not both.")
        if self.data is None:
            with collection.read() as reader:
                image = require(reader, ImageItem, self.image_id or "")
                if self.box is None:
                    return reader.encoding(image)
            data = read_original(collection.storage, image)
        else:
            data = self.data
            check_upload_size(len(data), collection.settings)
        if self.box is None:
            return collection.encoder.image(data, Priority.SEARCH)
        return collection.encoder.part_of_image(data, self.box)


def parse_box(text: Any) -> Box:
    """
    >>> parse_box("[0, 0.25, 0.5, 1]") == parse_box("0,.25,.5,1") == (0, 0.25, 0.5, 1)
    True
    """
    try:
        x1, y1, x2, y2 = map(float, str(text).strip("[] ").split(","))
    except ValueError:
        x1 = y1 = x2 = y2 = math.nan
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise InputError("A box is [x1, y1, x2, y2], from 0 to 1, with x1 < x2 and y1 < y2.")
    return x1, y1, x2, y2
