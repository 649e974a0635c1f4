"""Puts a scan's new files in order, the newest photo first, without reading them all beforehand."""

import heapq
import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from more_itertools import map_reduce

from crosslens.folders.diff import size_of
from crosslens.folders.reconcile import Arrival, SeenFile
from crosslens.media.dates import date_from_name
from crosslens_index.catalogue.records import Source

_HEAD_BYTES, _TAIL_BYTES = 65536, 4096
# JPEG, HEIC and RAW files all have their EXIF near the start, with its dates written out like this.
_EXIF_DATE = re.compile(rb":(?<=(?:19|20)\d\d:)[01]\d:[0-3]\d \d\d:\d\d:\d\d")
_EXIF_FORMAT = "%Y:%m:%d %H:%M:%S"
_MAX_READS_PER_PHOTO = 500


def _modified(file: SeenFile) -> str:
    seconds = min(max(int(file.stamp.partition(":")[2]) // 10**9, 0), 2**32)
    return time.strftime(_EXIF_FORMAT, time.gmtime(seconds))


def _peek(source: Source, file: SeenFile) -> tuple[int, str]:
    """Return a checksum that copies share, and about when the photo was taken."""
    head = tail = b""
    with suppress(OSError), source.file(file.path).open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
        stream.seek(max(size_of(file.stamp) - _TAIL_BYTES, 0))
        tail = stream.read(_TAIL_BYTES)
    dates = [head[found.start() - 4 : found.end()].decode() for found in _EXIF_DATE.finditer(head)]
    if not dates and (named := date_from_name(os.fsdecode(file.path.rpartition(b"/")[2]))):
        dates = [named.strftime(_EXIF_FORMAT)]
    return zlib.crc32(head + tail), min(dates, default=_modified(file))


def _rank(date: str) -> int:
    return -int(re.sub(r"\D", "", date))


def newest_first(source: Source, arrivals: Iterable[Arrival]) -> Iterator[list[Arrival]]:
    """Yield each photo's copies. They keep their order, since the first is the one to be kept.

    A photo is no newer than its file, so a file is read only once its time is the latest left.
    Where copying has made all files new, the first photos are the newest of those read so far.
    """
    by_size = map_reduce(arrivals, lambda arrival: size_of(arrival.file.stamp)).values()
    unread = sorted((max(_modified(arrival.file) for arrival in each), each) for each in by_size)
    ready: list[tuple[int, list[Arrival]]] = []
    while unread or ready:
        reads = 0
        while unread and reads < _MAX_READS_PER_PHOTO:
            if ready and ready[0][0] < _rank(unread[-1][0]):
                break
            peeked = [(*_peek(source, arrival.file), arrival) for arrival in unread.pop()[1]]
            reads += len(peeked)
            for copies in map_reduce(peeked, lambda each: each[0]).values():
                _, dates, group = zip(*copies, strict=True)
                heapq.heappush(ready, (_rank(min(dates)), list(group)))
        yield heapq.heappop(ready)[1]
