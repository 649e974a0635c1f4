"""Compares a picture's file with those of its lookalikes, and groups it with its copies.

A picture joins a group only if it matches the members, so a blurred copy can't link two documents.
"""

import io
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product

from PIL import Image

from crosslens.collection.originals import open_unchanged_original
from crosslens.collection.storage import Storage
from crosslens.media.difference import compared_size, difference, in_grey
from crosslens.media.images import decode
from crosslens.media.perceptual_hash import PerceptualHash
from crosslens.settings import Settings
from crosslens_errors import InputError, NotFoundError
from crosslens_index.catalogue import Writer, duplicates
from crosslens_index.catalogue.records import ImageItem

# These bound the work for one picture, however many look like it.
_MAX_THUMBNAILS, _MAX_FILES, _MAX_MEMBERS, _KEPT_PICTURES = 100, 6, 6, 12
_MAX_THUMBNAIL_DIFFERENCE = 2  # A thumbnail has errors of its own, so it only rules out.
_CLEARLY_NEARER = 1.2


class _Comparison:
    """It finds one picture's group without holding up any write, and then stores that."""

    def __init__(self, storage: Storage, settings: Settings, sha256: str) -> None:
        self._storage, self._settings, self._sha256 = storage, settings, sha256
        self._images, self._members = cache(self._read_images), cache(self._read_members)
        self._picture = lru_cache(_KEPT_PICTURES)(self._read_picture)
        self._differences: dict[frozenset[str], float] = {}
        self._groups_read: dict[str, set[str]] = {}
        self._absent = set[str]()  # These are missing or deleted, and may come back.
        self._ambiguous = set[str]()
        self.has_read_all = True

    def _read_images(self, sha256: str) -> list[ImageItem]:
        with self._storage.read() as reader:
            images = reader.find(ImageItem, sha256=sha256, limit=_MAX_MEMBERS)
        if not images:
            self._absent.add(sha256)
        return images

    def _read_members(self, sha256: str) -> set[str]:
        with self._storage.read() as reader:
            self._groups_read[sha256] = duplicates.members(reader, sha256)
        return set(filter(self._images, self._groups_read[sha256]))

    def _size(self, sha256: str) -> tuple[int, int]:
        file = self._images(sha256)[0].file
        return file.get("width", 1), file.get("height", 1)

    def _read_picture(self, sha256: str) -> Image.Image | None:
        limits = self._settings.max_pixels, self._settings.max_side
        for image in self._images(sha256):
            with (
                suppress(InputError, NotFoundError),
                open_unchanged_original(self._storage, image) as content,
            ):
                side = min(compared_size(*self._size(sha256)))
                return in_grey(content.decode(side, *limits).image)
        self.has_read_all = False
        return None

    def _thumbnail(self, sha256: str) -> Image.Image | None:
        with suppress(InputError):
            return in_grey(decode(io.BytesIO(self._storage.read_thumbnail(sha256) or b"")).image)
        return None

    def _difference(self, first: str, second: str) -> float:
        if (pair := frozenset((first, second))) not in self._differences:
            one, other = self._picture(first), self._picture(second)
            self._differences[pair] = difference(one, other) if one and other else math.inf
        return self._differences[pair]

    def _largest(self, group: Iterable[str]) -> list[str]:
        return sorted(group, key=lambda each: (self._size(each), each))[-_MAX_MEMBERS:]

    def _all_match(self, first: set[str], second: set[str]) -> bool:
        pairs = product(self._largest(first), self._largest(second))
        return all(self._difference(*pair) <= 1 for pair in pairs)

    def _nearest_lookalikes(self, perceptual_hash: PerceptualHash) -> list[str]:
        with self._storage.read() as reader:
            hashes = dict(duplicates.lookalikes(reader, perceptual_hash))
        others = hashes.keys() - self._members(self._sha256)
        nearest = sorted(others, key=lambda other: (perceptual_hash.distance(hashes[other]), other))
        thumbnail, differences = self._thumbnail(self._sha256), {}
        for other in filter(self._images, nearest[:_MAX_THUMBNAILS]):
            theirs = self._thumbnail(other)
            differences[other] = difference(thumbnail, theirs) if thumbnail and theirs else 1
        kept = [other for other in differences if differences[other] <= _MAX_THUMBNAIL_DIFFERENCE]
        return sorted(kept, key=differences.__getitem__)[:_MAX_FILES]

    def _nearest_rival(self, small: str, large: str, others: set[str]) -> float:
        """Return how near `small` is to another picture that it passes for, and `large` doesn't."""
        differences = [
            self._difference(small, other)
            for other in others - {small, large}
            if self._size(other) >= self._size(small) and self._difference(large, other) > 1
        ]
        return min((each for each in differences if each <= 1), default=math.inf)

    def find_group(self, perceptual_hash: PerceptualHash) -> set[str]:
        sha256, group = self._sha256, set(self._members(self._sha256))
        if sha256 not in group or not self._picture(sha256):
            return group
        others = self._nearest_lookalikes(perceptual_hash)
        for other in sorted(others, key=lambda other: self._difference(sha256, other)):
            if other in group or (found := self._difference(sha256, other)) > 1:
                continue
            small, large = self._largest([sha256, other])
            mates = self._largest(self._members(other)) + self._largest(group)
            rival = self._nearest_rival(small, large, {*others, *mates})
            if rival > _CLEARLY_NEARER * found:
                if self._all_match(group, self._members(other) - group):
                    group |= self._members(other)
                elif rival < math.inf and small == other and self._all_match(group, {other}):
                    group.add(other)
            elif found <= _CLEARLY_NEARER * rival:  # Nobody can tell whose copy it is.
                if small == sha256:
                    return {sha256}
                self._ambiguous.add(other)
        return group

    def is_news(self, group: set[str]) -> bool:
        return self.has_read_all or group != self._members(self._sha256)

    def store(self, writer: Writer, group: set[str]) -> bool:
        """Store the group, unless another comparison has changed one of those that it read."""
        if any(duplicates.members(writer, key) != old for key, old in self._groups_read.items()):
            return False
        if group != self._members(self._sha256):
            duplicates.form_group(writer, group)
        for sha256 in self._ambiguous:
            duplicates.form_group(writer, [sha256])
        if self.has_read_all:
            duplicates.set_compared(writer, self._sha256)
        duplicates.set_uncompared(writer, self._absent)
        return True


def group_with_copies(storage: Storage, settings: Settings, sha256: str) -> bool:
    """Compare a picture if it waits for that. Return False if it must still wait for a file."""
    while True:
        with storage.read() as reader:
            if (signature := duplicates.hash_if_uncompared(reader, sha256)) is None:
                return True
        comparison = _Comparison(storage, settings, sha256)
        group = comparison.find_group(PerceptualHash(signature))
        if not comparison.is_news(group):
            return False
        with storage.write() as writer:
            if comparison.store(writer, group):
                return comparison.has_read_all
