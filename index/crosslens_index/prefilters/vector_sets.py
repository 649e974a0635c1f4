"""The sets of vectors that are indexed: images' and texts' global vectors, and region vectors."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.records import REGION_VECTORS_KEY
from crosslens_index.catalogue.representations import changed_arrays
from crosslens_index.catalogue.schema import Kind
from crosslens_index.prefilters.protocol import Changes

IndexName = Literal["images", "texts", "regions"]
# A view has at most this many region vectors. A region's key is `view_key * REGION_SLOTS + slot`.
REGION_SLOTS = 16


class VectorSet(NamedTuple):
    kind: Kind
    slots: int = 1

    def changes(self, reader: Reader, after: int) -> Iterator[Changes]:
        """Yield chunks of the vectors that were written or deleted after this sequence number."""
        for chunk in changed_arrays(reader, self.kind, after):
            if self.slots == 1:
                yield [(key, arrays.get("vector")) for key, arrays in chunk]
            else:
                yield [
                    (key * self.slots + slot, vectors[slot] if slot < len(vectors) else None)
                    for key, arrays in chunk
                    for vectors in [arrays.get(REGION_VECTORS_KEY, ())]
                    # An index that starts empty has no unused slots to clear.
                    for slot in range(self.slots if after else len(vectors))
                ]


VECTOR_SETS: dict[IndexName, VectorSet] = {
    "images": VectorSet("images"),
    "texts": VectorSet("texts"),
    "regions": VectorSet("images", REGION_SLOTS),
}
