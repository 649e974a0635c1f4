"""Reads caption files as people and data sets save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crosslens.ingest.cells import typed_rows
from crosslens.ingest.json_records import REMARKS, json_records, without_remarks
from crosslens.media.formats import SUFFIXES
from crosslens_errors import InputError, MissingSplitError
from crosslens_models.text_files import read_text

IMAGE_COLUMNS = ("image", "image_name", "file_name", "filename", "file", "image_path", "path",
                 "filepath", "photo", "img", "image_id")  # fmt: skip
CAPTION_COLUMNS = ("caption", "captions", "text", "comment", "sentence", "description", "raw")
_DELIMITERS = "\t;|,"  # The likeliest first, since a column's name may hold a comma.
_CAPTION_COLUMN = re.compile("|".join(CAPTION_COLUMNS), re.IGNORECASE)
_END_OF_FILE_NAME = re.compile(
    rf"""({"|".join(map(re.escape, SUFFIXES))})(#\d+)?[" ]*[{_DELIMITERS}]""", re.IGNORECASE
)
_FLICKR_NUMBER = re.compile(r"#\d+$")


class Caption(NamedTuple):
    image: str
    text: str
    split: str | None = None
    columns: dict[str, Any] | None = None  # The line's other cells or keys.


class CaptionFile(NamedTuple):
    captions: list[Caption]
    faults: list[str]  # Each names its line, which is left out.
    lines: int
    open_line: int | None  # A table's last line, if no line break ends it.


_Line = tuple[int, Caption | str]  # Its number, and its caption or its fault.


def read_caption_file(path: Path, check: Callable[[str], object] = str) -> CaptionFile:
    """Read a table, Flickr's token file, JSON Lines, COCO JSON or Karpathy JSON, by content.

    A caption for which `check` raises an `InputError` is a fault too.
    """
    text, captions, faults = read_text(path), [], []
    # Also below a title, where its records would else pass for rows of a table.
    bare = without_remarks(text)
    is_json = re.match(r'\s*(\{\s*["}]|\[\s*[{\]])|([^,;|\t\n]*\n){1,5}\{"\w+": ?"', bare)
    try:
        lines = list(_from_json(bare) if is_json else _from_table(text))
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    for number, found in lines:
        try:
            if isinstance(found, str):
                raise InputError(found)
            if caption := found.text.strip():
                check(caption)
                image = found.image.strip().replace("\\", "/").removeprefix("./")
                captions.append(found._replace(image=image, text=caption))
        except InputError as error:
            faults.append(f"line {number}: {error}")
    count, is_open = len(io.StringIO(text, newline=None).readlines()), text[-1:] not in "\r\n"
    return CaptionFile(captions, faults, count, count if is_open and not is_json else None)


def read_captions(path: Path) -> list[Caption]:
    """For a data set, which must be whole."""
    if (file := read_caption_file(path)).faults:
        raise InputError(f"{path}, {file.faults[0]}")
    return file.captions


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip('"').lower())


def _first(wanted: tuple[str, ...], present: list[str]) -> int | None:
    keys = [_key(name) for name in present]
    return next((keys.index(name) for name in wanted if name in keys), None)


def _names_an_image(cell: str) -> bool:
    return Path(_FLICKR_NUMBER.sub("", cell.strip().strip('"'))).suffix.lower() in SUFFIXES


class _Layout(NamedTuple):
    delimiter: str
    first_line: int
    image: int
    caption: int
    columns: int
    split: int | None = None
    others: tuple[tuple[int, str], ...] = ()


def _delimiter(line: str) -> str | None:
    """Sniffed from a header or from a file's name, since a caption's commas would mislead."""
    name = _END_OF_FILE_NAME.search(line)
    if not (name or _CAPTION_COLUMN.search(line)):
        return None
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff((name[0] if name else line).replace('"', ""), _DELIMITERS).delimiter
    except csv.Error:
        return None


def _find_layout(lines: list[str]) -> _Layout:
    """The first line that is a header or a row decides. Lines above it are a title."""
    for number, line in enumerate(lines):
        if (delimiter := _delimiter(line)) is None:
            continue
        cells = line.rstrip(f"{delimiter} \r\n").split(delimiter)
        image, caption = _first(IMAGE_COLUMNS, cells), _first(CAPTION_COLUMNS, cells)
        if image is not None and caption is not None and not any(map(_names_an_image, cells)):
            split = _first(("split",), cells)
            names = enumerate(cell.strip().strip('"') for cell in cells)
            others = tuple(own for own in names if own[1] and own[0] not in (image, caption))
            return _Layout(delimiter, number + 1, image, caption, len(cells), split, others)
        if len(cells) > 1 and _names_an_image(cells[0]):
            if len(cells) > 2 and cells[1].strip().isdigit():
                raise InputError(
                    f"line {number + 1}: which column is the caption? "
                    "Add a header that names an 'image' and a 'caption' column."
                )
            return _Layout(delimiter, number, 0, 1, 2)
    raise InputError(
        "line 1: found no header with 'image' and 'caption' columns, and no line that starts "
        "with an image's file name. Separate the two with a tab, comma, semicolon or bar."
    )


def _rows(lines: list[str], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    number = layout.first_line
    while number < len(lines):
        following = (lines[index] for index in range(number, len(lines)))
        reader = csv.reader(
            following, delimiter=layout.delimiter, strict=True, skipinitialspace=True
        )
        try:
            cells, used = next(reader), reader.line_num
            # An opening quote that is never meant to close would swallow the rows below it.
            if any(_is_row(line, layout) for line in lines[number + 1 : number + used]):
                raise csv.Error
        except csv.Error:  # Then the quotes are part of the caption, as in Flickr's files.
            cells, used = lines[number].rstrip("\r\n").split(layout.delimiter), 1
        yield number + 1, cells
        number += used


def _is_row(line: str, layout: _Layout) -> bool:
    cells = line.split(layout.delimiter)
    return len(cells) > max(layout.image, 1) and _names_an_image(cells[layout.image])


def _from_table(text: str) -> Iterator[_Line]:
    lines = io.StringIO(text, newline=None).readlines()
    if not text.strip():
        return
    layout = _find_layout(lines)
    rows = list(_rows(lines, layout))
    others = [
        {name: cells[at] for at, name in layout.others if at < len(cells)} for _, cells in rows
    ]
    for (number, cells), columns in zip(rows, typed_rows(others, layout.delimiter), strict=True):
        filled = [index for index, cell in enumerate(cells) if cell.strip()]
        if not filled or (filled == [0] and cells[0].startswith(REMARKS)):
            continue
        if len(cells) <= max(layout.image, layout.caption) or layout.image not in filled:
            found = layout.delimiter.join(cells)[:80]
            fault = f"expected an image and a caption, separated by {layout.delimiter!r}"
            yield number, f"{fault}, and found {found!r}."
        elif filled[-1] >= layout.columns:
            fault = f"{filled[-1] + 1} columns where {layout.columns} are expected."
            remedy = f"Put a caption that holds {layout.delimiter!r} in double quotes"
            yield number, f"{fault} {remedy}, or add a header."
        else:
            has_split = layout.split is not None and layout.split in filled
            split = cells[layout.split or 0].strip() if has_split else None
            image = _FLICKR_NUMBER.sub("", cells[layout.image].strip())
            yield number, Caption(image, cells[layout.caption], split, columns or None)


def _from_json(text: str) -> Iterator[_Line]:
    for line, record, fault in json_records(text):
        try:
            yield from [(line, fault)] if fault else ((line, own) for own in _from_record(record))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            expected = (
                "'image' and 'caption' strings, COCO's 'images' and 'annotations', or Karpathy's "
                "'images' with 'sentences'"
            )
            lacks = f"{error} is missing: " if isinstance(error, KeyError) else ""
            yield line, f"{lacks}expected {expected}."


def _from_record(record: dict[str, Any]) -> Iterator[Caption | str]:
    others = None
    if "annotations" in record:
        names = {image["id"]: image["file_name"] for image in record["images"]}
        rows = [
            (names[note["image_id"]], note.get("caption"), None) for note in record["annotations"]
        ]
    elif "images" in record:
        rows = [
            (
                Path(image.get("filepath", ""), image["filename"]).as_posix(),
                line.get("raw"),
                image.get("split"),
            )
            for image in record["images"]
            for line in image["sentences"]
        ]
    else:
        values = list(record.values())
        image, caption = _first(IMAGE_COLUMNS, list(record)), _first(CAPTION_COLUMNS, list(record))
        if image is None or caption is None:
            raise KeyError("image" if image is None else "caption")
        texts = values[caption] if isinstance(values[caption], list) else [values[caption]]
        others = {key: record[key] for at, key in enumerate(record) if at not in (image, caption)}
        rows = [(values[image], text, record.get("split")) for text in texts]
    for name, text, split in rows:
        if not isinstance(name, str):
            yield f"an image's name is {json.dumps(name)[:80]}, and not a string."
        elif not isinstance(text, str):
            yield f"a caption of {name!r} is {json.dumps(text)[:80]}, and not a string."
        else:
            yield Caption(name, text, split if isinstance(split, str) else None, others or None)


def choose_split(captions: list[Caption], split: str | None) -> list[Caption]:
    present = sorted({caption.split for caption in captions if caption.split})
    if split is None and len(present) > 1:
        raise InputError(
            f"The captions have the splits {', '.join(present)}. Choose one with --split."
        )
    if split is None or not present:
        return captions
    # Karpathy's "restval" is by custom part of the training set.
    wanted = {"train": {"train", "restval"}, "dev": {"dev", "val"}}.get(split, {split})
    if not wanted & set(present):
        raise MissingSplitError(
            f"There is no split {split!r}. The captions have {', '.join(present)}."
        )
    return [caption for caption in captions if caption.split in wanted]
