"""Gives chosen folders device numbers of their own, since only root may mount a disk."""

import os

from crosslens.folders.listing import Folder


class Disks:
    """A disk is a folder. Renaming it away unmounts it, and renaming it back mounts it."""

    def __init__(self, monkeypatch):
        self._real = Folder.at
        monkeypatch.setattr(Folder, "at", self._folder_at)

    def make(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".disk").touch()

    def _folder_at(self, path):
        folder, above = self._real(path), os.path.realpath(os.fsdecode(path))
        while above != os.path.dirname(above):
            if os.path.exists(f"{above}/.disk"):
                return folder._replace(device=-os.stat(above).st_ino)
            above = os.path.dirname(above)
        return folder
