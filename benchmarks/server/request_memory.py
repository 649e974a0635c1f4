"""Measure how much memory each of the costliest requests adds to a new server. This needs Linux."""

import io
import json
import re
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from PIL import Image

from benchmarks.shared import Server, started, work_option
from benchmarks.synthetic import collection_of, noise_images
from crosslens.cli.output import print_table
from crosslens.collection.storage import Storage
from crosslens.settings import MEGABYTE, Settings
from crosslens_index.catalogue.records import ImageItem

Request = tuple[str, Callable[[], dict[str, Any]]]  # The callable makes httpx's arguments.

_HEAVY = {"list": [{}] * 1990, "text": "\U0001f600" + "x" * 59_000}
_LONG_TEXT = " ".join(f"a red {noun}" for noun in ("cat dog cup bus hat bed car box " * 3).split())
# Each image is about the largest of its kind that the default limits allow.
_IMAGES: list[tuple[str, str, tuple[int, int], dict[str, Any]]] = [
    ("PNG", "RGBA", (9200, 9200), {}),
    ("PNG", "RGB", (100_000, 700), {}),
    ("PNG", "1", (15_800, 15_800), {}),
    ("PNG", "I;16", (12_900, 12_900), {}),
    ("GIF", "P", (13_500, 13_500), {}),
    ("JPEG", "RGB", (15_800, 15_800), {}),
    ("JPEG", "RGB", (10_900, 10_900), {"progressive": True}),
    ("JPEG", "CMYK", (6700, 6700), {"progressive": True}),
    ("TIFF", "RGB", (6700, 6700), {"compression": "tiff_adobe_deflate", "strip_size": 2**30}),
    ("TIFF", "F", (9200, 9200), {"compression": "tiff_adobe_deflate"}),
    ("WEBP", "RGB", (4750, 4750), {"lossless": True, "method": 0}),
    ("AVIF", "RGBA", (4900, 4900), {"speed": 10, "subsampling": "4:4:4"}),
    ("HEIF", "RGB", (8064, 6048), {"enc_params": {"preset": "ultrafast"}, "tile_size": 512}),
]


def _image(kind: str, mode: str, size: tuple[int, int], options: dict[str, Any]) -> dict[str, Any]:
    Image.new(mode, size, 1).save(file := io.BytesIO(), kind, **options)
    return {"files": {"file": file.getvalue()}}


def _json(route: str, **body: Any) -> Request:
    content = json.dumps(body, separators=(",", ":"))
    return route, lambda: {"content": content, "headers": {"content-type": "application/json"}}


def _batch(manifest: Callable[[], str], files: int = 0) -> Request:
    parts = [("files", (str(number), data)) for data in [bytes(10**6)] for number in range(files)]
    return "POST batch", lambda: {"files": [("manifest", manifest().encode()), *parts]}


def _requests() -> Iterator[tuple[str, Request]]:
    for kind, mode, (width, height), options in _IMAGES:
        name = f"{kind} {mode} {width} x {height}" + " progressive" * ("progressive" in options)
        yield name, ("POST images", partial(_image, kind, mode, (width, height), options))
    box = {"data": {"box": "[0, 0, 0.01, 0.01]"}}
    yield "A tiny box", ("POST search/image", lambda: _image("PNG", "RGB", (8000, 8000), {}) | box)
    search, light = "POST search/text", {"id": {"$gte": f"{1000:020}"}}
    yield "JSON of empty objects", _json("POST texts", text="a", metadata={"a": [{}] * 1_390_000})
    yield "JSON of unknown keys", _json(search, **{f"{n:x}": 0 for n in range(420_000)})
    yield "JSON of wrong captions", _json(f"PATCH images/{0:020}", captions=[0] * 2_000_000)
    deep = {"k": 10_000, "filter": light}
    yield "10,000 hits", _json(search, query="a cat and no dog", candidates=2000, **deep)
    yield "10,000 sorted", _json(search, query="a cat", sort="metadata.list", min_relevance=0)
    yield "Explanations", _json(search, query=_LONG_TEXT, explain=True, **deep)
    heavy = {"metadata.text": {"$exists": True}}
    yield "Heavy hits", _json(search, query="a cat", k=205, filter=heavy)
    yield "Eight searches of heavy items", _json(search, query="a", filter=heavy, group_by="id")
    yield "A heavy page", ("GET images?limit=1000", dict)
    texts = {"image_id": f"{0:020}", "text": [_LONG_TEXT] * 1000, "explain": True}
    yield "A match", ("POST match", lambda: {"data": texts})
    line = json.dumps({"op": "delete", "id": "x" * 600}) + "\n"
    yield "A long manifest", _batch(lambda: "\U0001f600\n" + line * 99_999)
    wide = json.dumps({"text": "a", "metadata": {"a": [{}] * 1_000_000}}) + "\n"
    yield "A wide manifest", _batch(lambda: wide * 16)
    yield "999 files", _batch(lambda: "", 999)


def _megabytes(server: Server, name: str) -> int:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(rf"{name}:\s*(\d+)", status)[0]) * 1024 // MEGABYTE


def _measure(data: Path, request: Request, at_once: int) -> tuple[int, int]:
    (method, route), arguments = request[0].split(), request[1]()
    with started("crosslens", "serve", "--data-dir", data) as server, ThreadPoolExecutor(8) as pool:
        server.search("a dog")
        server.http.post("/v1/search/image", **_image("PNG", "RGB", (64, 64), {}))
        Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # This resets the peak.
        before = _megabytes(server, "VmRSS")
        answers = pool.map(
            lambda _: server.http.request(method, f"/v1/{route}", **arguments), range(at_once)
        )
        status = max(answer.status_code for answer in answers)
        return status, _megabytes(server, "VmHWM") - before


def _collection(work_dir: Path) -> Path:
    """Make 12,000 images, and give the first 300 the heaviest metadata that is allowed."""
    if not (data := work_dir / "heavy").exists():
        shutil.copytree(collection_of(12_000, noise_images(), work_dir)[0], data)
        with Storage(Settings.model_construct(data_dir=data)) as storage, storage.write() as writer:
            for image in writer.find(ImageItem, limit=300):
                writer.put(replace(image, metadata=_HEAVY))
    return data


@click.command(help=__doc__)
@work_option
@click.option("--only", default="", help="Send only the requests whose names match this pattern.")
def main(work_dir: Path, only: str) -> None:
    data, rows = _collection(work_dir), [["request", "status", "added MB"]]
    for name, request in _requests():
        if re.search(only, name):
            rows.append([name, *map(str, _measure(data, request, 8 if "Eight" in name else 1))])
    print_table(rows)


if __name__ == "__main__":
    main()
