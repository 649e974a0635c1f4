"""Send a server ten times the load that it can serve, and input past each of its limits."""

import asyncio
import io
import itertools
import tempfile
from collections import Counter
from typing import Any

import click
import numpy as np
from PIL import Image

from benchmarks.shared import Server, hardware, median_milliseconds, per_second, started
from crosslens.cli.output import print_json

_queries = (f"a photo of {number} things" for number in itertools.count())


def _png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


async def _ask(port: int) -> str:
    """Search over a bare socket, since an HTTP client would take the server's cores."""
    body = f'{{"query": "{next(_queries)}"}}'
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"POST /v1/search/text HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        status = (await reader.readline())[9:12].decode()
        writer.close()
    except OSError as error:
        return repr(error)
    return status


async def _flood(server: Server, rate: float, seconds: int) -> dict[str, Any]:
    loop, sent, memory = asyncio.get_running_loop(), list[asyncio.Task[str]](), []
    start = loop.time()
    for second in range(1, seconds + 1):
        while len(sent) < second * rate:
            await asyncio.sleep(start + len(sent) / rate - loop.time())
            sent.append(asyncio.create_task(_ask(server.http.base_url.port or 0)))
        memory.append(server.memory_megabytes()["anonymous"])
    statuses = Counter(await asyncio.gather(*sent))
    return {
        "sent_per_second": round(rate),
        "statuses": statuses,
        "memory_megabytes_every_5_s": memory[4::5],
    }


def _refusals(server: Server) -> dict[str, list[int]]:
    small, refusals = _png(np.zeros((8, 8), np.uint8)), {}
    metadata = f'{{"a": "{"x" * 70_000}"}}'
    requests: dict[str, tuple[str, dict[str, Any]]] = {
        "upload": ("images", {"files": {"file": bytes(66 * 2**20)}}),
        "pixels": ("images", {"files": {"file": _png(np.zeros((16_000, 16_000), bool))}}),
        "metadata": ("images", {"files": {"file": small}, "data": {"metadata": metadata}}),
        "text": ("search/text", {"json": {"query": "a" * 10_001}}),
        "results": ("search/text", {"json": {"query": "a", "k": 10_001}}),
        "candidates": ("search/text", {"json": {"query": "a", "candidates": 2001}}),
        "match": ("match", {"files": {"file": small}, "data": {"text": ["a"] * 1001}}),
    }
    for name, (route, options) in requests.items():
        response = server.http.post(f"/v1/{route}", **options)
        refusals[name] = [response.status_code, round(1000 * response.elapsed.total_seconds())]
    return refusals


@click.command(help=__doc__)
@click.option("--seconds", default=30, show_default=True)
def main(seconds: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        started("crosslens", "serve", "--data-dir", folder) as server,
    ):
        for number in range(100):
            file = {"file": _png(np.eye(8, dtype=bool))}
            server.http.post("/v1/images", files=file, data={"id": str(number)}).raise_for_status()

        def median() -> float:
            return round(median_milliseconds(lambda: server.search(next(_queries))))

        before = median()
        capacity = per_second(server.search, list(itertools.islice(_queries, 96)), 16)
        report = asyncio.run(_flood(server, 10 * capacity, seconds))
        report["median_ms"] = {"before": before, "after": median()}
        print_json({"hardware": hardware(), **report, "refusal_status_and_ms": _refusals(server)})


if __name__ == "__main__":
    main()
