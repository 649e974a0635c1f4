"""Finds a folder's caption file, and the photo that each caption names."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from crosslens.ingest.caption_files import Caption

_FILE_NAMES = tuple(f"captions.{suffix}" for suffix in ("tsv", "csv", "jsonl", "json", "txt"))


def find_caption_file(folder: Path) -> Path | None:
    return next((folder / name for name in _FILE_NAMES if (folder / name).is_file()), None)


def match_captions(
    captions: Iterable[Caption], paths: Iterable[str]
) -> tuple[dict[str, list[str]], list[Caption]]:
    """Return each photo's texts, and the captions whose photo is missing."""
    grouped, missing = group_captions(captions, paths)
    return {path: [caption.text for caption in group] for path, group in grouped.items()}, missing


def group_captions(
    captions: Iterable[Caption], paths: Iterable[str]
) -> tuple[dict[str, list[Caption]], list[Caption]]:
    """Group captions by relative path, and list those whose photo is missing.

    A name that matches no path exactly may differ in case, Unicode form or folder, if only one
    photo then fits. A photo that is named_exactly exactly takes no caption of another folder.
    """

    def fold(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    exact, captions = set(paths), list(captions)
    named_exactly = exact & {caption.image for caption in captions}
    by_path, by_name = defaultdict(list), defaultdict(list)
    for path in exact:
        by_path[fold(path)].append(path)
        by_name[fold(PurePosixPath(path).name)].append(path)
    grouped: dict[str, list[Caption]] = defaultdict(list)
    missing = []
    for caption in captions:
        name = fold(caption.image)
        # "a/1.jpg" may mean "1.jpg", and the reverse, but never "b/1.jpg".
        nested = (
            path
            for path in by_name.get(PurePosixPath(name).name, [])
            if f"/{name}".endswith(f"/{fold(path)}") or fold(path).endswith(f"/{name}")
        )
        fits = [caption.image] if caption.image in exact else by_path.get(name) or list(nested)
        if len(fits) == 1 and (fits[0] not in named_exactly or fold(fits[0]) == name):
            grouped[fits[0]].append(caption)
        else:
            missing.append(caption)
    return dict(grouped), missing
