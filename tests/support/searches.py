"""Made-up collections of many items, and short forms of `/v1/search`."""

import hashlib
from dataclasses import replace

import numpy as np

from crosslens.collection.encodings import as_representation, read_image_encoding
from crosslens_index.catalogue.records import ImageItem, View
from tests.support.api import ok


def ask(http, **body):
    return ok(http.post("/v1/search", json=body))


def pages(http, **body):
    """Yield the hits of each page, by following the cursor."""
    cursor = None
    while True:
        answer = ask(http, **body, cursor=cursor)
        yield answer["results"]
        if (cursor := answer["next_cursor"]) is None:
            return


def writing(http):
    return http.context.reloader.current().write()


class Lookalikes:
    """Stores a photo's encoding under other ids, which is far faster than uploading."""

    def __init__(self, http, image_id="cat"):
        with http.context.reloader.current().read() as reader:
            self.encoding = read_image_encoding(reader, reader.require(ImageItem, image_id))

    def put(self, writer, item_id, picture, metadata, distance=None):
        """Items with one number as their `picture` are duplicates. It also picks the vector."""
        rng, vector = np.random.default_rng(picture), self.encoding.vector.astype(float)
        noise = rng.normal(size=vector.shape)
        noise -= noise @ vector * vector
        distance = rng.uniform(0, 1.5) if distance is None else distance
        vector = vector + distance * noise / np.linalg.norm(noise)
        encoding = replace(self.encoding, vector=(vector / np.linalg.norm(vector)).astype("f2"))
        sha256 = hashlib.sha256(b"%d" % picture).hexdigest()
        item = writer.get(ImageItem, id=item_id) or ImageItem(id=item_id, sha256="", name="")
        item = replace(item, sha256=sha256, metadata=metadata)
        return writer.put(item, {View(sha256): as_representation(encoding)})
