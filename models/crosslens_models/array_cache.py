"""An append-only, memory-mapped store of arrays, for work that is too slow to do twice."""

import json
import os
from pathlib import Path

import numpy as np
from filelock import FileLock


class ArrayCache:
    """Holds arrays by key. A run that is killed loses at most the array that it was writing.

    An array's bytes go to ``arrays.bin`` before its line goes to ``keys.jsonl``, so a key never
    names missing bytes. Several processes may fill one cache.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._arrays = folder / "arrays.bin"
        self._keys = folder / "keys.jsonl"
        self._lock = FileLock(folder / "lock")
        self._locations: dict[str, tuple[int, str, list[int]]] = {}
        self._keys_read = 0
        self._mapped = np.empty(0, np.uint8)
        self._keys.touch()
        self.refresh()

    def refresh(self) -> None:
        """Pick up what other processes have added."""
        with self._keys.open("rb") as file:
            file.seek(self._keys_read)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                key, offset, dtype, shape = json.loads(line)
                self._locations[key] = (offset, dtype, shape)
                self._keys_read += len(line)

    def __contains__(self, key: str) -> bool:
        return key in self._locations

    def __len__(self) -> int:
        return len(self._locations)

    def __getitem__(self, key: str) -> np.ndarray:
        offset, dtype, shape = self._locations[key]
        end = offset + np.dtype(dtype).itemsize * int(np.prod(shape))
        if end > len(self._mapped):
            # Copy-on-write, because torch refuses to wrap read-only memory.
            self._mapped = np.asarray(np.memmap(self._arrays, np.uint8, "c"))
        return self._mapped[offset:end].view(dtype).reshape(shape)

    def __setitem__(self, key: str, array: np.ndarray) -> None:
        with self._lock:
            self.refresh()
            os.truncate(self._keys, self._keys_read)  # Drops a killed writer's half line.
            with self._arrays.open("ab") as file:
                file.write(bytes(-file.tell() % 8))
                offset = file.tell()
                file.write(array.tobytes())
            with self._keys.open("a") as file:
                file.write(json.dumps([key, offset, array.dtype.str, array.shape]) + "\n")
            self.refresh()
