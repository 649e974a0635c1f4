"""Fetches the images that a sheet names by address. Only `crosslens import` does this."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import anyio
import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from crosslens import __version__
from crosslens.settings import Settings
from crosslens.validation import check_upload_size
from crosslens_errors import InputError
from crosslens_index.catalogue.records import ImageItem

STAMP_KEY = "fetched"  # This key of an item's `file` has the stamp of its last fetch.
SECONDS = 60
_AT_ONCE, _MAX_REDIRECTS = 4, 5
_VERSIONED = re.compile(r"[?&]v=\d+(&|$)")  # Shopify changes this number with the image.
_HEADERS = {"User-Agent": f"Crosslens/{__version__}", "Accept-Encoding": "identity"}


class Stamp(NamedTuple):
    """It tells whether an image has changed. It has no address, since that may hold a secret."""

    address_hash: str
    etag: str = ""
    modified: str = ""


class Fetched(NamedTuple):
    stamp: Stamp
    file: Path | None  # An unchanged image has none.


def is_address(path: str) -> bool:
    return bool(re.match(r"\w+://", path))


def address_hash(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:32]


def stamp_of(image: ImageItem) -> Stamp | None:
    return Stamp(*json.loads(image.file[STAMP_KEY])) if STAMP_KEY in image.file else None


def _refuse_other_schemes(address: str) -> None:
    if not re.match("https?://", address, re.IGNORECASE):
        raise InputError("Only http and https addresses are fetched.")


class Fetcher(NamedTuple):
    portal: BlockingPortal
    client: httpx.AsyncClient
    slots: anyio.Semaphore
    folder: Path
    settings: Settings
    seconds: float

    def start(self, address: str, known: Stamp | None) -> Future[Fetched]:
        return self.portal.start_task_soon(self._fetch, address, known)

    async def _fetch(self, address: str, known: Stamp | None) -> Fetched:
        if known and (_VERSIONED.search(address) or not (known.etag or known.modified)):
            return Fetched(known, None)
        file = self.folder / uuid.uuid4().hex
        try:
            async with self.slots:
                with anyio.fail_after(self.seconds):
                    return await self._get(address, known, file)
        except TimeoutError:
            cause = f"It took over {self.seconds:g} s. Try again, or raise --fetch-seconds."
        except (httpx.HTTPError, httpx.InvalidURL, InputError, OSError, ValueError) as error:
            cause = f"{str(error).rstrip('.') or 'The connection was lost'}."
        file.unlink(missing_ok=True)
        shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", address)  # These parts may hold a secret.
        raise InputError(f"Can't fetch {shown[:200]!r}. {cause}")

    async def _get(self, address: str, known: Stamp | None, file: Path) -> Fetched:
        _refuse_other_schemes(address)
        conditions = (
            {"If-None-Match": known.etag, "If-Modified-Since": known.modified} if known else {}
        )
        headers = {name.encode(): value.encode() for name, value in conditions.items() if value}
        request = self.client.build_request("GET", address, headers=headers)
        # httpx would read the body of each redirect, however large.
        for _ in range(_MAX_REDIRECTS + 1):
            response = await self.client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return await self._save(response, address, known, file)
            finally:
                await response.aclose()
            request = response.next_request
            _refuse_other_schemes(str(request.url))
        raise InputError(f"It is redirected over {_MAX_REDIRECTS} times.")

    async def _save(
        self, response: httpx.Response, address: str, known: Stamp | None, file: Path
    ) -> Fetched:
        headers, status = response.headers, response.status_code
        stamp = Stamp(
            address_hash(address), headers.get("ETag", ""), headers.get("Last-Modified", "")
        )
        if known and (status == 304 or (status == 200 and stamp == known)):
            return Fetched(known, None)
        if status != 200:
            raise InputError(
                f"The server answered {status} {httpx.codes.get_reason_phrase(status)}"
            )
        check_upload_size(int(headers.get("Content-Length", 0)), self.settings)
        with file.open("wb") as stream:
            async for chunk in response.aiter_bytes():
                check_upload_size(stream.tell() + len(chunk), self.settings)
                stream.write(chunk)
        return Fetched(stamp, file)


@contextmanager
def open_fetcher(settings: Settings, seconds: float) -> Iterator[Fetcher]:
    """The fetches run in an event loop, since only there can one be stopped at its time limit."""
    with (
        TemporaryDirectory(prefix="crosslens-") as folder,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(
            httpx.AsyncClient(headers=_HEADERS, timeout=None)
        ) as client,
    ):
        yield Fetcher(
            portal, client, portal.call(anyio.Semaphore, _AT_ONCE), Path(folder), settings, seconds
        )
