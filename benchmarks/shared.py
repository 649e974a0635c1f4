"""Options, timers and a server process that the benchmarks share."""

import os
import platform
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
import numpy as np
import psutil

from crosslens.cli.shared import NEW_FOLDER, option
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_models.data.feature_cache import FeatureCache

T = TypeVar("T")
_IDLE_SHARE, _LONGEST_WAIT_SECONDS = 0.1, 600

cache_option = option(
    "--cache-dir",
    "cache",
    type=NEW_FOLDER,
    default="~/.cache/crosslens",
    callback=lambda _context, _parameter, path: FeatureCache(path.expanduser()),
    help="Where features are kept between runs.",
)
work_option = option(
    "--work-dir", type=NEW_FOLDER, required=True, help="Where the collections are made and kept."
)


def plain_engine() -> Engine:
    """Return an engine that ignores the user's CROSSLENS_* variables."""
    return Engine(Settings.model_construct())


def drop_from_memory(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def hardware() -> str:
    name = platform.processor()
    with suppress(OSError, IndexError):
        name = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{os.cpu_count()} cores of {name}"


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def median_milliseconds(work: Callable[[], object], repeats: int = 15) -> float:
    work()
    return round(float(np.median([milliseconds(work) for _ in range(repeats)])), 2)


def per_second(work: Callable[[T], object], items: Sequence[T], clients: int) -> float:
    with ThreadPoolExecutor(clients) as pool:
        return 1000 * len(items) / milliseconds(lambda: list(pool.map(work, items)))


@dataclass
class Server:
    http: httpx.Client
    pid: int
    start_seconds: float

    def search(self, query: str, **options: Any) -> Any:
        response = self.http.post("/v1/search/text", json={"query": query, **options})
        return response.raise_for_status().json()

    def wait_until_idle(self, seconds: float = 3) -> None:
        """Wait until the server has rested for this long. Its background work polls more often."""
        process, deadline = psutil.Process(self.pid), time.monotonic() + _LONGEST_WAIT_SECONDS
        while process.cpu_percent(seconds) > 100 * _IDLE_SHARE:
            if time.monotonic() > deadline:
                raise RuntimeError("The server's background work doesn't end. See its /v1/info.")

    def memory_megabytes(self) -> dict[str, int]:
        """Return the anonymous memory, and the mapped files' pages, which Linux can reclaim."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return {
            name: int(re.findall(rf"{field}:\s*(\d+)", status)[0]) // 1000
            for name, field in (("anonymous", "RssAnon"), ("mapped_files", "RssFile"))
        }


@contextmanager
def started(*arguments: object, **settings: str) -> Iterator[Server]:
    """Run `python -m ARGUMENTS --port N`, with these settings and none of the user's."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("CROSSLENS_")}
    environment["CROSSLENS_OCR"] = "false"  # OCR in the background would disturb the timings.
    environment |= {f"CROSSLENS_{name.upper()}": value for name, value in settings.items()}
    environment["ORT_DISABLE_TELEMETRY"] = "1"
    # uvicorn closes a connection after five idle seconds, which a request could run into.
    start, limits = time.perf_counter(), httpx.Limits(max_connections=None, keepalive_expiry=2)
    with (
        subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, limits=limits) as http,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if http.get("/readyz").status_code != 503:
                        break
                time.sleep(0.05)
            else:
                raise RuntimeError(f"The server stopped. Run it to see why: {' '.join(command)}")
            yield Server(http, process.pid, round(time.perf_counter() - start, 1))
        finally:
            process.terminate()
