"""A snapshot is an index at one sequence number, in a file that is mapped and not loaded.

It holds the vectors, their keys, a FAISS index if the collection is large, a JSON footer, the
footer's length, and a CRC-32 of all that.
"""

import json
import mmap
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import faiss
import numpy as np
import numpy.typing as npt

from crosslens_index.atomic_files import atomic_write
from crosslens_index.prefilters import compressed
from crosslens_index.prefilters.protocol import Changes, in_chunks

_FORMAT = 1
_CAN_MAP = sys.platform != "win32"  # Windows can neither rename nor replace a mapped file.


class Snapshot:
    def __init__(self, file: BinaryIO) -> None:
        """Map the file. Raise ValueError if the file is damaged."""
        file.seek(0)
        data = memoryview(
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if _CAN_MAP else file.read()
        )
        if len(data) < 8 or struct.pack("<I", zlib.crc32(data[:-4])) != data[-4:]:
            raise ValueError("it is damaged")
        end = len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]
        footer = json.loads(bytes(data[end:-8]))
        if footer["format"] != _FORMAT:
            raise ValueError("it is in another format")
        self.space: str = footer["owner"]  # This is `State.vector_space`.
        self.sequence: int = footer["sequence"]
        size, width = footer["shape"]
        self.vectors = np.frombuffer(data, footer["dtype"], size * width).reshape(size, width)
        self.pks = np.frombuffer(data, "<i8", size, self.vectors.nbytes)
        self._index = np.frombuffer(data[self.vectors.nbytes + self.pks.nbytes : end], np.uint8)

    @property
    def has_index(self) -> bool:
        return bool(len(self._index))

    def read_index(self) -> faiss.Index:
        position = 0

        def read(size: int) -> bytes:
            nonlocal position
            position += size
            return self._index[position - size : position].tobytes()

        return faiss.read_index(faiss.PyCallbackIOReader(read))

    def rows(self, without: npt.ArrayLike = ()) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the keys and their vectors in chunks, leaving out the keys in `without`."""
        for chunk in in_chunks(np.flatnonzero(~np.isin(self.pks, without))):
            yield self.pks[chunk], self.vectors[chunk]


class _Output:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.checksum = file, 0
        self._keys, self.width, self.dtype = [np.empty(0, np.int64)], 0, np.dtype("<f2")

    def write(self, data: bytes) -> int:
        self.checksum = zlib.crc32(data, self.checksum)
        return self._file.write(data)

    def add(self, pks: np.ndarray, vectors: np.ndarray) -> None:
        self._keys.append(pks)
        self.width, self.dtype = vectors.shape[1], vectors.dtype
        self.write(vectors.tobytes())

    def keys(self) -> np.ndarray:
        return np.concatenate(self._keys)

    def vectors(self) -> np.ndarray:
        self._file.flush()
        return np.memmap(self._file.name, self.dtype, "r", shape=(len(self.keys()), self.width))


def write_snapshot(
    path: Path,
    old: Snapshot | None,
    changes: Iterable[Changes],
    *,
    space: str,
    sequence: int,
    exact_limit: int,
) -> Snapshot:
    """Write the old snapshot with the changes applied. Neither needs to fit in memory."""
    with atomic_write(path) as file:
        output, touched = _Output(file), [np.empty(0, np.int64)]
        for chunk in changes:
            touched.append(np.array([pk for pk, _ in chunk], np.int64))
            if added := {pk: vector for pk, vector in chunk if vector is not None}:
                output.add(np.array(list(added), np.int64), np.stack(list(added.values())))
        changed, new = np.concatenate(touched), len(output.keys())
        for pks, vectors in old.rows(without=changed) if old else ():
            output.add(pks, vectors)
        pks = output.keys()
        output.write(pks.astype("<i8").tobytes())
        if len(pks) > exact_limit:
            index = old.read_index() if old and old.has_index else None
            if index is None or compressed.needs_training(index, len(pks), new):
                index, new = compressed.train(output.vectors()), len(pks)
            compressed.add(index, pks[:new], output.vectors()[:new])
            faiss.write_index(index, faiss.PyCallbackIOWriter(output.write))
        shape = {"shape": [len(pks), output.width], "dtype": output.dtype.str}
        footer = json.dumps({"format": _FORMAT, "owner": space, "sequence": sequence, **shape})
        output.write(footer.encode() + struct.pack("<I", len(footer)))
        file.write(struct.pack("<I", output.checksum))
        file.flush()
        return Snapshot(file)  # Another process may replace the path, so it isn't opened again.
