"""Reads caption files as people and data sets save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crosslens.ingest.cut_files import LastCell, ends_in_open_cell
from crosslens.ingest.json_records import COMMENT_PREFIXES, json_records, without_comments
from crosslens.ingest.numbers import DecimalMark
from crosslens.ingest.tables import DELIMITERS, IMAGE_SUFFIX, likely_delimiters, typed_rows
from crosslens.media.formats import SUFFIXES
from crosslens_errors import InputError, MissingSplitError
from crosslens_models.text_files import read_text

_IMAGE_NAMES = ("image", "image_name", "file_name", "filename", "file", "image_path", "path",
                "filepath", "photo", "img", "image_id")  # fmt: skip
_CAPTION_NAMES = ("caption", "captions", "text", "comment", "sentence", "description", "raw")
_END_OF_FILE_NAME = re.compile(rf'{IMAGE_SUFFIX}(#\d+)?[" ]*[{DELIMITERS}]', re.IGNORECASE)
# Records below a title count too, or they would pass for the rows of a table.
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])|([^,;|\t\n]*\n){1,5}\{"\w+": ?"')
_FLICKR_NUMBER = re.compile(r"#\d+$")


class Caption(NamedTuple):
    image: str
    text: str
    split: str | None = None
    columns: dict[str, Any] | None = None  # These are the line's other cells or keys.


class CaptionFile(NamedTuple):
    captions: list[Caption]
    faults: list[str]  # Each names its line, which is left out.
    line_count: int
    ends_mid_line: bool  # It is true for a table that no line break ends.
    ambiguities: list[str]  # Each names a column that is left out.
    last_cell: LastCell | None  # The file ends inside this other cell of its last caption.


_Line = tuple[int, Caption | str]  # A line's number comes with its caption or its fault.


class _Parsed(NamedTuple):
    lines: list[_Line]
    ambiguities: list[str]
    last_cell: LastCell | None = None


def read_caption_file(
    path: Path,
    check: Callable[[str], object] = str,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> CaptionFile:
    """Read a table, Flickr's token file, JSON Lines, COCO JSON or Karpathy JSON, by content.

    A caption for which `check` raises an `InputError` is a fault too.
    """
    text, captions, faults = read_text(path, encoding), [], []
    is_json = _JSON_START.match(uncommented := without_comments(text))
    lines = io.StringIO(text, newline=None).readlines()
    try:
        parsed = (
            _Parsed(list(_from_json(uncommented)), []) if is_json else _from_table(lines, decimal)
        )
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    last_cell = None
    for number, caption in parsed.lines:
        try:
            if isinstance(caption, str):
                raise InputError(caption)
            if stripped := caption.text.strip():
                check(stripped)
                image = caption.image.strip().replace("\\", "/").removeprefix("./")
                captions.append(caption._replace(image=image, text=stripped))
                if parsed.last_cell and parsed.last_cell.line == number:
                    last_cell = parsed.last_cell
        except InputError as error:
            faults.append(f"line {number}: {error}")
    ends_mid_line = not is_json and text[-1:] not in "\r\n"
    return CaptionFile(captions, faults, len(lines), ends_mid_line, parsed.ambiguities, last_cell)


def read_captions(path: Path, encoding: str | None = None) -> list[Caption]:
    """Read a data set's captions, which may have no fault."""
    if (file := read_caption_file(path, encoding=encoding)).faults:
        raise InputError(f"{path}, {file.faults[0]}")
    return file.captions


def _find_column(wanted: tuple[str, ...], names: list[str]) -> int | None:
    keys = [re.sub(r"[\s-]+", "_", name.strip().strip('"').lower()) for name in names]
    return next((keys.index(name) for name in wanted if name in keys), None)


def _names_an_image(cell: str) -> bool:
    return Path(_FLICKR_NUMBER.sub("", cell.strip().strip('"'))).suffix.lower() in SUFFIXES


class _Layout(NamedTuple):
    delimiter: str
    first_line: int
    image: int
    caption: int
    width: int
    split: int | None = None
    others: tuple[tuple[int, str], ...] = ()


def _layout_at(number: int, line: str, delimiter: str) -> _Layout | None:
    """Return the layout if the line is a header, or a row of a table that has none."""
    cells = line.rstrip(f"{delimiter} \r\n").split(delimiter)
    header = ["" if "\t" in cell else cell for cell in cells]  # A tab is no part of a name.
    image, caption = _find_column(_IMAGE_NAMES, header), _find_column(_CAPTION_NAMES, header)
    if image is not None and caption is not None and not any(map(_names_an_image, cells)):
        split = _find_column(("split",), cells)
        names = enumerate(cell.strip().strip('"') for cell in cells)
        others = tuple((i, name) for i, name in names if name and i not in (image, caption))
        return _Layout(delimiter, number + 1, image, caption, len(cells), split, others)
    if len(cells) < 2 or not _names_an_image(cells[0]):
        return None
    if len(cells) > 2 and cells[1].strip().isdigit():
        raise InputError(
            f"line {number + 1}: which column is the caption? "
            "Add a header that names an 'image' and a 'caption' column."
        )
    return _Layout(delimiter, number, 0, 1, 2)


def _find_layout(lines: list[str]) -> _Layout:
    """The first line that is a header or a row decides. Lines above it are a title."""
    for number, line in enumerate(lines):
        # In a row only what follows the file's name counts, since a caption's commas would mislead.
        name_end = _END_OF_FILE_NAME.search(line)
        for delimiter in likely_delimiters(name_end[0] if name_end else line):
            if layout := _layout_at(number, line, delimiter):
                return layout
    raise InputError(
        "line 1: found no header with 'image' and 'caption' columns, and no line that starts "
        "with an image's file name. Separate the two with a tab, comma, semicolon or bar."
    )


def _split_rows(lines: list[str], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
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


def _from_table(lines: list[str], decimal: DecimalMark | None) -> _Parsed:
    if not any(map(str.strip, lines)):
        return _Parsed([], [])
    layout = _find_layout(lines)
    rows = dict(_split_rows(lines, layout))
    others = {
        number: {name: cells[i] for i, name in layout.others if i < len(cells)}
        for number, cells in rows.items()
    }
    table, last_cell = typed_rows(others, layout.delimiter, decimal=decimal), None
    if rows and ends_in_open_cell(lines[-1]):
        number = max(rows)
        if column := dict(layout.others).get(len(rows[number]) - 1):
            *above, own = (row.get(column, "").strip() for row in others.values())
            last_cell = LastCell(number, column, own, above)
    return _Parsed(list(_from_rows(rows, table.rows, layout)), table.ambiguities, last_cell)


def _from_rows(
    rows: dict[int, list[str]], others: dict[int, dict[str, Any]], layout: _Layout
) -> Iterator[_Line]:
    for number, cells in rows.items():
        filled = [index for index, cell in enumerate(cells) if cell.strip()]
        if not filled or (filled == [0] and cells[0].startswith(COMMENT_PREFIXES)):
            continue
        if len(cells) <= max(layout.image, layout.caption) or layout.image not in filled:
            start = layout.delimiter.join(cells)[:80]
            fault = f"expected an image and a caption, separated by {layout.delimiter!r}"
            yield number, f"{fault}, and found {start!r}."
        elif filled[-1] >= layout.width:
            fault = f"{filled[-1] + 1} columns where {layout.width} are expected."
            remedy = f"Put a caption that holds {layout.delimiter!r} in double quotes"
            yield number, f"{fault} {remedy}, or add a header."
        else:
            has_split = layout.split is not None and layout.split in filled
            split = cells[layout.split or 0].strip() if has_split else None
            image = _FLICKR_NUMBER.sub("", cells[layout.image].strip())
            yield number, Caption(image, cells[layout.caption], split, others[number] or None)


def _from_json(text: str) -> Iterator[_Line]:
    for line, record, fault in json_records(text):
        try:
            for caption in [fault] if fault else _from_record(record):
                yield line, caption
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
        rows = [(names[row["image_id"]], row.get("caption"), None) for row in record["annotations"]]
    elif "images" in record:
        rows = []
        for entry in record["images"]:
            for sentence in entry["sentences"]:
                path = Path(entry.get("filepath", ""), entry["filename"]).as_posix()
                rows.append((path, sentence.get("raw"), entry.get("split")))
    else:
        keys, values = list(record), list(record.values())
        image, caption = _find_column(_IMAGE_NAMES, keys), _find_column(_CAPTION_NAMES, keys)
        if image is None or caption is None:
            raise KeyError("image" if image is None else "caption")
        texts = values[caption] if isinstance(values[caption], list) else [values[caption]]
        others = {key: record[key] for i, key in enumerate(keys) if i not in (image, caption)}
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
