"""What a prefilter indexes: the global vectors of one kind of item, or the images' regions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.representations import changed_arrays
from crosslens_index.catalogue.schema import Kind
from crosslens_index.prefilters.protocol import Changes

FeedName = Literal["images", "texts", "regions"]
# The most regions of one view that are indexed. A region's key is its view's, times this.
SLOTS = 16


class Feed(NamedTuple):
    kind: Kind
    slots: int = 1

    def changes(self, reader: Reader, after: int) -> Iterator[Changes]:
        """In chunks, each row written since `after`."""
        for chunk in changed_arrays(reader, self.kind, after):
            if self.slots == 1:
                yield [(key, arrays.get("vector")) for key, arrays in chunk]
            else:
                yield [
                    (
                        key * self.slots + slot,
                        region_vectors[slot] if slot < len(region_vectors) else None,
                    )
                    for key, arrays in chunk
                    for region_vectors in [arrays.get("probes", ())]
                    # An index that starts from nothing has nothing to take out.
                    for slot in range(self.slots if after else len(region_vectors))
                ]


FEEDS: dict[FeedName, Feed] = {
    "images": Feed("images"),
    "texts": Feed("texts"),
    "regions": Feed("images", SLOTS),
}
