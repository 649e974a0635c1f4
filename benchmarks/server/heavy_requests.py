"""Time plain searches beside one client that keeps sending one of the heaviest allowed requests.

The searches come at random moments. The command exits with 1 if a median is over three times that
of the searches on the same server alone.
"""

import base64
import http.client
import io
import itertools
import json
import os
import random
import re
import secrets
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import Any

import click
import httpx
from PIL import Image

from benchmarks.shared import Server, hardware, milliseconds, started, work_option
from benchmarks.synthetic import collection_of, noise_images
from crosslens.cli.output import print_table

Request = tuple[str, Callable[[], dict[str, Any]]]  # The callable makes httpx's arguments.

_IMAGES, _MAX_RATIO = 12_000, 3
_PATIENCE = 3  # A search that takes more seconds counts as taking so many.
_NOUNS = "cat dog cup bus hat bed car box kite vase lamp sofa".split()
_COLOURS = "red blue green wooden striped".split()
_numbers = itertools.count()


def _sentence() -> str:
    return f"a person standing beside door number {next(_numbers)}"


def _long_text() -> str:
    """Return a list of things that fills the tower, each of which needs passes of its own."""
    nouns = random.sample(_NOUNS, len(_NOUNS))
    return ", ".join(f"a {random.choice(_COLOURS)} {secrets.token_hex(1)} {noun}" for noun in nouns)


def _two_passages() -> str:
    return " ".join(f"{', '.join(_long_text().split(', ')[:7])}." for _ in range(2))


@cache
def _png(side: int) -> bytes:
    Image.new("RGB", (side, side), "teal").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _files(field: str, count: int, side: int) -> list[tuple[str, tuple[str, bytes]]]:
    """The bytes after each picture's end keep the server from reusing vectors."""
    return [(field, (str(n), _png(side) + secrets.token_bytes())) for n in range(count)]


def _base64_images(count: int, side: int) -> list[dict[str, str]]:
    return [{"image": base64.b64encode(data).decode()} for _, (_, data) in _files("", count, side)]


def _rerank(query: Any, documents: Callable[[], list[Any]]) -> Request:
    return "rerank", lambda: {"json": {"query": query, "documents": documents()}}


def _texts(text: Callable[[], str], **fields: Any) -> dict[str, Any]:
    return {"data": {"text": [text() for _ in range(1000)], **fields}}


def _search(**options: Any) -> Request:
    return "search/text", lambda: {"json": {"query": _long_text(), "candidates": 2000, **options}}


def _batch(line: Callable[[int], dict[str, Any]], count: int, files: int = 0) -> Request:
    def arguments() -> dict[str, Any]:
        manifest = "\n".join(json.dumps(line(number)) for number in range(count))
        return {"files": [("manifest", ("m", manifest)), *_files("files", files, 640)]}

    return "batch", arguments


_REPEATED, _EVERY_IMAGE = _long_text(), {"id": {"$exists": True}}
_FACETS = [{"field": "metadata.price", "name": str(n), "limit": 1000} for n in range(20)]
_READS: dict[str, Request] = {
    "Embed 1,000 texts": ("embed", lambda: _texts(_sentence)),
    "Embed 1,000 long texts": ("embed", lambda: _texts(_long_text)),
    "Embed 32 pictures": ("embed", lambda: {"files": _files("file", 32, 640)}),
    "Embed 32 pictures of 85 megapixels": ("embed", lambda: {"files": _files("file", 32, 9200)}),
    "Embed 1,000 stored images": (
        "embed",
        lambda: {"data": {"image_id": [f"{n:020}" for n in range(1000)]}},
    ),
    "Match 1,000 texts": ("match", lambda: _texts(_sentence) | {"files": _files("file", 1, 640)}),
    "Match and explain 1,000 known texts": (
        "match",
        lambda: _texts(lambda: _REPEATED, image_id=f"{0:020}", explain=True),
    ),
    "Search by a file": ("search/image", lambda: {"files": _files("file", 1, 640)}),
    "Search by a file of 64 MB": (
        "search/image",
        lambda: {"files": {"file": (_png(640) + secrets.token_bytes()).ljust(64 * 2**20)}},
    ),
    "Search with a filter of 5,000 values": _search(
        query="a cat", filter={"id": {"$in": [f"{n:020}" for n in range(5000)]}}
    ),
    "Search by 32 terms": (
        "search",
        lambda: {"json": {"terms": [{"text": _long_text()} for _ in range(32)]}},
    ),
    "Search by 32 base64 pictures": (
        "search",
        lambda: {"json": {"terms": _base64_images(32, 4000)}},
    ),
    "Search by 31 base64 boxes and a text": (
        "search",
        lambda: {
            "json": {
                "terms": [term | {"box": [0, 0, 0.5, 0.5]} for term in _base64_images(31, 640)],
                "query": "in blue, with no cat",
                "k": 10_000,
            }
        },
    ),
    "Rerank 32 pictures and 968 texts of two passages": _rerank(
        "a red cat",
        lambda: [*_base64_images(32, 4000), *(_two_passages() for _ in range(968))],
    ),
    "Rerank 1,000 texts of two passages": _rerank(
        {"image_id": f"{0:020}"}, lambda: [_two_passages() for _ in range(1000)]
    ),
    "Rerank 1,000 stored images": _rerank(
        "a red cat and no dog", lambda: [{"image_id": f"{n:020}"} for n in range(1000)]
    ),
    "Search for 10,000 hits": _search(k=10_000, query="a cat and no dog"),
    "Search and explain 200 hits": _search(k=200, explain=True),
    "Search, sort and count 20 facets": (
        "search",
        lambda: {
            "json": {"terms": [{"text": "colour cat"}], "facets": _FACETS, "sort": "date"}
            | {"min_relevance": 0.0001, "candidates": 2000}
        },
    ),
}
_WRITES: dict[str, Request] = {
    "Batch of 100,000 texts": _batch(lambda _: {"text": _sentence()}, 100_000),
    "Batch of 999 pictures": _batch(lambda n: {"file": str(n)}, 999, 999),
    "Batch of 100,000 patches": _batch(
        lambda n: {"op": "patch", "id": f"{n % _IMAGES:020}", "metadata": {"n": n}}, 100_000
    ),
    "Patch every image": (
        "images/patch",
        lambda: {"json": {"filter": _EVERY_IMAGE, "metadata": {"n": next(_numbers)}}},
    ),
}


def _times(server: Server, seconds: float) -> list[float]:
    def search() -> None:
        with suppress(httpx.TimeoutException):
            body = {"query": _sentence()}
            server.http.post("/v1/search/text", json=body, timeout=_PATIENCE).raise_for_status()

    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(random.uniform(0.02, 0.1))
        times.append(milliseconds(search))
    return times


@contextmanager
def _repeating(server: Server, request: Request) -> Iterator[None]:
    """Send the request again and again, and hang up when the block ends."""
    route, arguments = request
    connection = http.client.HTTPConnection("127.0.0.1", server.http.base_url.port)

    def send() -> None:
        built = httpx.Request("POST", "http://localhost", **arguments())
        connection.request("POST", f"/v1/{route}", built.read(), dict(built.headers))

    def repeat() -> None:
        with suppress(ConnectionError, http.client.HTTPException):
            while (response := connection.getresponse()).status == 200:
                response.read()
                send()
            raise RuntimeError(response.read())

    send()
    with closing(connection), ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            connection.sock.shutdown(socket.SHUT_RDWR)
        repeating.result()


@contextmanager
def _warm_server(data: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(data, Path(folder, "data"))
        with started("crosslens", "serve", "--data-dir", copy) as server:
            _times(server, 0.3)
            yield server
            os.kill(server.pid, signal.SIGKILL)  # It would finish its write first.


def _wait_for_rest(server: Server) -> None:
    def cpu_seconds() -> float:
        metrics = server.http.get("/metrics").text
        return float(re.findall(r"\nprocess_cpu_seconds_total (\S+)", metrics)[0])

    before, now = -1.0, cpu_seconds()
    while now - before > 0.05:
        time.sleep(0.15)
        before, now = now, cpu_seconds()


@click.command(help=__doc__)
@work_option
@click.option("--seconds", default=10.0, show_default=True, help="How long each request is sent.")
@click.option("--only", default="", help="Send only the requests whose names match this pattern.")
def main(work_dir: Path, seconds: float, only: str) -> None:
    data, _ = collection_of(_IMAGES, noise_images(), work_dir)
    alone, beside, server = list[float](), dict[str, list[float]](), None
    with ExitStack() as running:
        for name, request in (_READS | _WRITES).items():
            if re.search(only, name):
                server = server or running.enter_context(_warm_server(data))
                _wait_for_rest(server)
                alone += _times(server, seconds / 10)
                with _repeating(server, request):
                    beside[name] = _times(server, seconds)
                if name in _WRITES:  # A write goes on when its client has left.
                    server = None
                    running.close()
    usual, rows = median(alone), [["beside", "searches", "median", "mean", "slowest"]]
    for name, times in {"Nothing": alone, **beside}.items():
        ratios = (f"{of(times) / usual:.1f}" for of in (median, mean, max))
        rows.append([name, str(len(times)), *ratios])
    click.echo(f"Multiples of a search's median alone, {usual:.0f} ms, on {hardware()}:")
    print_table(rows)
    raise SystemExit(int(max(map(median, beside.values())) > _MAX_RATIO * usual))


if __name__ == "__main__":
    main()
