"""Time searches while other clients stall in their headers, their bodies or reading the answer."""

import itertools
import socket
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import click

from benchmarks.shared import Server, hardware, milliseconds, started, work_option
from benchmarks.synthetic import collection_of, noise_images
from crosslens.cli.output import print_json

_HEAD = b"POST /v1/%b HTTP/1.1\r\nHost: localhost\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"
_FILE = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
_LONG = b'{"query": "a photo of it", "k": 300, "rerank": false}'
_STALLS = [
    b"POST /v1/search/text HTTP/1.1\r\nHost: loc",
    _HEAD % (b"search/text", b"application/json", 100) + b'{"query": ',
    _HEAD % (b"images", b"multipart/form-data; boundary=b", 10**7) + _FILE + bytes(200_000),
    _HEAD % (b"search/text", b"application/json", len(_LONG)) + _LONG,
]
_queries = (f"a person standing beside door number {number}" for number in itertools.count())


def _times(server: Server) -> list[float]:
    return [milliseconds(lambda: server.search(next(_queries))) for _ in range(20)]


def _compare(alone: float, beside: float) -> dict[str, float]:
    return {"alone_ms": round(alone), "beside_ms": round(beside), "ratio": round(beside / alone, 2)}


@click.command(help=__doc__)
@work_option
@click.option("--clients", default=200, show_default=True)
def main(work_dir: Path, clients: int) -> None:
    data, _ = collection_of(12_000, noise_images(), work_dir)
    alone, beside = list[float](), list[float]()
    with started("crosslens", "serve", "--data-dir", data) as server:
        _times(server)
        for _ in range(3):
            alone += _times(server)
            with ExitStack() as opened:
                for start in itertools.islice(itertools.cycle(_STALLS), clients):
                    address = "127.0.0.1", server.http.base_url.port
                    client = opened.enter_context(socket.create_connection(address))
                    client.sendall(start)
                    if start.endswith(_LONG):
                        client.recv(1)  # The rest of the answer stays unread.
                beside += _times(server)
    report = {"median": _compare(median(alone), median(beside))}
    print_json({"hardware": hardware(), **report, "slowest": _compare(max(alone), max(beside))})


if __name__ == "__main__":
    main()
