"""Gives chosen folders device numbers of their own, since only root may mount a disk."""

import os
from pathlib import Path

from crosslens.folders import listing


class Disks:
    """A disk is a folder. Renaming it away unmounts it, and renaming it back mounts it."""

    def __init__(self, monkeypatch):
        monkeypatch.setattr(listing, "device_of", self._device_of, raising=False)

    def make(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".disk").touch()

    def _device_of(self, folder, status):
        path = os.fsdecode(folder)
        while path != "/":
            if os.path.exists(f"{path}/.disk"):
                return -Path(path).stat().st_ino
            path = os.path.dirname(path)
        return status.st_dev
