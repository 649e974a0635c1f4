"""Defines a fuzz target for each parser, which must give a sound result or one of our errors.

A target takes a scratch folder, and returns a function of any bytes, and good inputs to start from.
"""

import base64
import hashlib
import io
import json
import shutil
import struct
from contextlib import suppress

import numpy as np

from crosslens.collection.backup_folder import read_backup_info
from crosslens.collection.storage import Storage
from crosslens.folders.caption_matching import match_captions
from crosslens.ingest.caption_files import read_caption_file
from crosslens.ingest.feature_files import read_tsv
from crosslens.ingest.manifest_lines import manifest_lines, parse_operation
from crosslens.maintenance.backup import back_up
from crosslens.maintenance.restore import restore
from crosslens.problems import problem_of
from crosslens.settings import Settings
from crosslens.validation import check_metadata, check_text, parse_json
from crosslens_errors import DamagedError, InputError, StorageError
from crosslens_index.catalogue import Catalogue, locations
from crosslens_index.catalogue.filters import compile_filter, matching_views, passing_views
from crosslens_index.catalogue.records import ImageItem, Location, TextItem
from crosslens_models.text_files import decode_text
from tests.support.catalogues import put

WORDS = [
    *b'" , ; | \t \n \r { } [ ] {} [] :'.split(b" "),
    *b"null true 1e999 NaN -1 \\ud800 \\u0000 \xff \0 .jpg #1 //".split(),
    *(b'"%b":' % name for name in b"$and $or $not $in $lt $prefix $exists date text op".split()),
    b"9" * 40,
]
SETTINGS = Settings.model_construct()
METADATA = [{}, {"a": 1, "b": "xy"}, {"a": [1, "x", None], "b": {"c": 2.5}}, {"a": True, "b": None}]


def _as_json(*values):
    return [json.dumps(value).encode() for value in values]


def _fill(writer):
    writer.set_bundle("none", {"config.json": b""}, {"images": "i", "texts": "t"})
    for number, metadata in enumerate(METADATA):
        sha256 = hashlib.sha256(name := b"%d" % number).hexdigest()
        fields = {"id": name.decode(), "sha256": sha256, "metadata": metadata}
        image = put(writer, ImageItem(**fields, name="a", file={"size": number}), [1.0])
        put(writer, TextItem(**fields, text=name.decode(), image_pk=image.pk), [1.0])
        locations.put(writer, Location(image.pk))


def filters(folder):
    catalogue, keys = Catalogue(folder / "catalogue.sqlite"), [1, 2, 3, 4]
    with catalogue.write() as writer:
        _fill(writer)

    def run(data):
        with suppress(InputError):
            query = parse_json(data.decode(errors="replace"), "filter")
            where = compile_filter(query, "texts" if len(data) % 2 else "images")
            with catalogue.read() as reader:
                matches = sorted(matching_views(reader, where))
                assert matches == sorted(passing_views(reader, where, keys))

    return run, _as_json(
        {"metadata.a": {"$gte": 1, "$lt": 2.5e3}, "id": {"$in": ["1", 2, None, True]}},
        {"$or": [{"metadata.b": {"$prefix": "x"}}, {"$not": {"file.size": {"$exists": True}}}]},
        {"$and": [{}, {"image_id": "\ud7ff"}, {"metadata.b.c": {"$not": {"$eq": 2.5}}}]},
    )


def captions(folder):
    def run(data):
        (path := folder / "captions.txt").write_bytes(data)
        with suppress(InputError):
            file = read_caption_file(path, lambda text: check_text(text, SETTINGS))
            assert all(fault.startswith("line ") for fault in file.faults)
            assert all(caption.text.strip() and caption.text.encode() for caption in file.captions)
            grouped, rest = match_captions(file.captions, ["a.jpg", "trip/a.jpg", "b.png"])
            assert sum(map(len, grouped.values())) + len(rest) == len(file.captions)

    return run, [
        b'Title\nimage,caption,split\na.jpg,"A ""red"" bus,\nat night",test\n',
        b"a.jpg#0\tA bus .\r\nb.png#1\tA cat\r\n",
        "\ufefffile_name; text\ntrip\\a.jpg; Caf\u00e9\n".encode(),
        b'{"image": "a.jpg", "caption": ["One", "Two"]}\n{"image": "b.png", "text": "x"}\n',
        *_as_json(
            {
                "images": [{"id": 1, "file_name": "a.jpg"}],
                "annotations": [{"image_id": 1, "caption": "x"}],
            },
            {"images": [{"filepath": "trip", "filename": "a.jpg", "sentences": [{"raw": "x"}]}]},
        ),
    ]


def manifests(_folder):
    def run(data):
        with suppress(InputError):
            lines = manifest_lines(decode_text(data, "The manifest"))
            numbers = [number for number, _ in lines]
            assert numbers == sorted(set(numbers))
            for _, line in lines:
                try:
                    operation = parse_operation(line)
                    check_metadata(operation.metadata or {}, SETTINGS)
                    assert operation.type and not (operation.text and operation.file)
                except InputError as error:
                    assert problem_of(error).model_dump_json()

    lines = [
        {"id": 1, "file": "a.jpg", "captions": ["x"], "metadata": {"a": [1.5, {"b": None}]}},
        {"op": "patch", "type": "text", "id": "a", "metadata": {}, "if_match": "*"},
        {"text": "Caf\u00e9", "image_id": "a"},
        {"op": "delete", "id": "a"},
    ]
    return run, [
        b"\n".join(_as_json(*lines)),
        *_as_json(lines),
        json.dumps(lines, indent=1).encode(),
    ]


def features(folder):
    def run(data):
        (path := folder / "features.tsv").write_bytes(data)
        with suppress(InputError):
            for regions in read_tsv(path).detections:
                assert regions.features.size and np.isfinite(regions.features).all()
                assert regions.boxes.shape == (len(regions.features), 4)
                assert regions.boxes.min() >= 0 and regions.boxes.max() <= 1

    def cell(dtype, *shape):
        return base64.b64encode(np.ones(shape, dtype).tobytes())

    rest = [b"2", cell("<f4", 2, 4), cell("<f4", 2, 3)]
    labels = [cell("<i8", 2), cell("<f4", 2)] * 2
    rows = [[b"7", b"64", b"48", *rest], [b"COCO_val_8", b"48", b"64", *labels, *rest]]
    return run, [b"\t".join(row) + b"\n" for row in rows]


def backups(folder):
    """An input is a label, or else edits to the catalogue, under a label that vouches for them."""
    backup, edit = folder / "backup", struct.Struct("<HB")
    with Storage(Settings(data_dir=folder / "empty")):
        pass
    with Storage(Settings(data_dir=folder / "data")) as storage:
        with storage.write() as writer:
            _fill(writer)
        for name in (b"%d" % number for number in range(len(METADATA))):
            storage.keep_original(hashlib.sha256(name).hexdigest(), io.BytesIO(name))
        label = back_up(storage, backup).model_dump()
    whole = (backup / "catalogue.sqlite").read_bytes()
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))

    def run(data):
        catalogue = bytearray(whole)
        if not data.startswith(b"{"):
            for place, value in edit.iter_unpack(data[: min(len(data) // 3, 4) * 3]):
                catalogue[used[place % len(used)]] = value
            (data,) = _as_json(label | {"catalogue_sha256": hashlib.sha256(catalogue).hexdigest()})
        (backup / "catalogue.sqlite").write_bytes(catalogue)
        (backup / "backup.json").write_bytes(data)
        with suppress(InputError):
            parsed = read_backup_info(backup)
            shutil.rmtree(target := folder / "restored", ignore_errors=True)
            with Storage(Settings(data_dir=shutil.copytree(folder / "empty", target))) as storage:
                try:
                    restore(backup, parsed, storage, target)
                    expected = parsed.images
                except (InputError, DamagedError, StorageError):
                    expected = 0
                with storage.read() as reader:
                    assert reader.count("images") == expected

    return run, [*_as_json(label), b"\x00\x10\x01", bytes(range(1, 13))]


TARGETS = {target.__name__: target for target in (filters, captions, manifests, features, backups)}
