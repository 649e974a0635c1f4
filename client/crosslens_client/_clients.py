"""The sync and the async client. Both send the requests that `_calls` describes."""

import asyncio
import inspect
import random
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Sequence
from inspect import Parameter
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack, get_args, get_type_hints

import httpx

from crosslens_client import _batches, _calls
from crosslens_client._calls import Call, Input, Json, SearchOptions
from crosslens_client._errors import TransportError, error_of
from crosslens_client.generated import models

P = ParamSpec("P")
T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
DEFAULT_URL = "http://127.0.0.1:8000"
_LONGEST_PAUSE_SECONDS = 30
_HITS_PER_PAGE = 100


def _http_settings(
    url: str, api_key: str | None, collection: str | None, timeout: float
) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    return {
        "base_url": url,
        "headers": headers,
        "params": {} if collection is None else {"collection": collection},
        "timeout": httpx.Timeout(timeout, connect=min(timeout, 10)),
    }


def _no_answer(url: httpx.URL, error: httpx.RequestError) -> TransportError:
    is_slow = isinstance(error, httpx.ReadTimeout)
    remedy = "Raise `timeout`." if is_slow else "See whether `crosslens serve` runs there."
    return TransportError(f"No answer from {url}: {error!r}. {remedy}")


def _retry_pause(response: httpx.Response, attempt: int, retries: int) -> float | None:
    """Return the seconds until the next attempt, or None if the response is final."""
    if response.status_code not in (429, 503) or attempt >= retries:
        return None
    retry_after = response.headers.get("Retry-After", "")
    seconds = max(int(retry_after) if retry_after.isdecimal() else 0, 0.25 * 2.0**attempt)
    return min(seconds * random.uniform(1, 1.25), _LONGEST_PAUSE_SECONDS)


def _result(call: Call[T], response: httpx.Response) -> T:
    if not response.is_success:
        raise error_of(response)
    return call.read(response)


def _with_signature_of(describe: Callable[..., Call[Any]], method: Method) -> Method:
    """Give `method` the name, docstring and arguments of `describe`, for `help` to show."""
    described = inspect.signature(describe)
    parameters = {"self": Parameter("self", Parameter.POSITIONAL_ONLY), **described.parameters}
    if parameters.pop("options", None):
        for name, kind in get_type_hints(SearchOptions).items():
            default = _calls.OPTION_DEFAULTS.get(name)
            parameters[name] = Parameter(
                name, Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
    (result,) = get_args(described.return_annotation)
    signature = inspect.Signature(list(parameters.values()), return_annotation=result)
    vars(method)["__signature__"] = signature
    method.__name__, method.__doc__ = describe.__name__, describe.__doc__
    return method


def _sync_method(describe: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(describe(*args, **kwargs))

    return _with_signature_of(describe, method)


def _async_method(
    describe: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = await asyncio.to_thread(describe, *args, **kwargs)  # It may read a file.
        return await self._run(call)

    return _with_signature_of(describe, method)


class Client:
    """A client of one Crosslens server.

    Without a `collection`, it uses `default`, or the only one that the key has. `timeout` is in
    seconds. A request that gets 429 or 503 is sent again, up to `retries` times.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        collection: str | None = None,
        timeout: float = 120,
        retries: int = 4,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(
            **_http_settings(url, api_key, collection, timeout), transport=transport
        )
        self._retries = retries

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, call: Call[T]) -> T:
        attempt = 0
        while True:
            try:
                response = self._http.send(call.build(self._http))
            except httpx.RequestError as error:
                raise _no_answer(self._http.base_url, error) from error
            if (seconds := _retry_pause(response, attempt, self._retries)) is None:
                return _result(call, response)
            time.sleep(seconds)
            attempt += 1

    def batch(
        self, operations: Iterable[Json], *, progress: _batches.Progress = None
    ) -> models.BatchResults:
        """Run manifest lines. Each `file` is a local path, and is sent along.

        `progress` is called with the number of lines done and their total. True prints those
        numbers, and None prints them only on a terminal.
        """
        steps, answer = _batches.steps(operations, progress), None
        while isinstance(step := _batches.next_step(steps, answer), Call):
            answer = self._run(step)
        return step

    def iter_hits(
        self,
        terms: Input | Sequence[Input] = (),
        *,
        filter: Json | None = None,
        **options: Unpack[SearchOptions],
    ) -> Iterator[models.Hit]:
        """Yield every hit of `search_terms`, fetching pages of `k` with the cursor.

        With no terms, that is every item that passes the filter. Otherwise, give a `min_relevance`,
        or stop when you have enough.
        """
        objects = _calls.as_terms(terms)  # An open file can be read only once.
        options.setdefault("k", _HITS_PER_PAGE)
        while True:
            hits = self.search_terms(objects, filter=filter, **options)
            yield from hits
            if hits.next_cursor is None:
                return
            options.pop("offset", None)
            options["cursor"] = hits.next_cursor

    def iter_images(
        self, *, filter: Json | None = None, videos: bool | None = None
    ) -> Iterator[models.Image]:
        """Yield every image that passes the filter, fetching page after page."""
        cursor = None
        while True:
            page = self.images(filter=filter, cursor=cursor, videos=videos)
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def iter_texts(self, *, filter: Json | None = None) -> Iterator[models.Text]:
        """Yield every text that passes the filter, fetching page after page."""
        cursor = None
        while True:
            page = self.texts(filter=filter, cursor=cursor)
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    search = _sync_method(_calls.search)
    search_terms = _sync_method(_calls.search_terms)
    browse = _sync_method(_calls.browse)
    embed = _sync_method(_calls.embed)
    search_image = _sync_method(_calls.search_image)
    match = _sync_method(_calls.match)
    add = _sync_method(_calls.add)
    get = _sync_method(_calls.get)
    update = _sync_method(_calls.update)
    delete = _sync_method(_calls.delete)
    images = _sync_method(_calls.images)
    download = _sync_method(_calls.download)
    preview = _sync_method(_calls.preview)
    duplicates = _sync_method(_calls.duplicates)
    keep = _sync_method(_calls.keep)
    bin = _sync_method(_calls.bin)
    restore = _sync_method(_calls.restore)
    empty_bin = _sync_method(_calls.empty_bin)
    export = _sync_method(_calls.export)
    regions = _sync_method(_calls.regions)
    add_text = _sync_method(_calls.add_text)
    get_text = _sync_method(_calls.get_text)
    update_where = _sync_method(_calls.update_where)
    delete_where = _sync_method(_calls.delete_where)
    update_text = _sync_method(_calls.update_text)
    delete_text = _sync_method(_calls.delete_text)
    texts = _sync_method(_calls.texts)
    submit = _sync_method(_calls.submit)
    job = _sync_method(_calls.job)
    sources = _sync_method(_calls.sources)
    failures = _sync_method(_calls.failures)
    forget_source = _sync_method(_calls.forget_source)
    info = _sync_method(_calls.info)
    rerank = _sync_method(_calls.rerank)
    fields = _sync_method(_calls.fields)
    suggest = _sync_method(_calls.suggest)
    collections = _sync_method(_calls.collections)
    put_collection = _sync_method(_calls.put_collection)
    get_collection = _sync_method(_calls.get_collection)
    delete_collection = _sync_method(_calls.delete_collection)
    create_key = _sync_method(_calls.create_key)
    keys = _sync_method(_calls.keys)
    revoke_key = _sync_method(_calls.revoke_key)


class AsyncClient:
    """A client for asyncio, with the same arguments and methods as `Client`."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        collection: str | None = None,
        timeout: float = 120,
        retries: int = 4,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = httpx.AsyncClient(
            **_http_settings(url, api_key, collection, timeout), transport=transport
        )
        self._retries = retries

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, call: Call[T]) -> T:
        attempt = 0
        while True:
            try:
                response = await self._http.send(call.build(self._http))
            except httpx.RequestError as error:
                raise _no_answer(self._http.base_url, error) from error
            if (seconds := _retry_pause(response, attempt, self._retries)) is None:
                return _result(call, response)
            await asyncio.sleep(seconds)
            attempt += 1

    async def batch(
        self, operations: Iterable[Json], *, progress: _batches.Progress = None
    ) -> models.BatchResults:
        """Run manifest lines. Each `file` is a local path, and is sent along.

        `progress` is called with the number of lines done and their total. True prints those
        numbers, and None prints them only on a terminal.
        """
        steps, answer = _batches.steps(operations, progress), None
        while isinstance(step := await asyncio.to_thread(_batches.next_step, steps, answer), Call):
            answer = await self._run(step)
        return step

    async def iter_hits(
        self,
        terms: Input | Sequence[Input] = (),
        *,
        filter: Json | None = None,
        **options: Unpack[SearchOptions],
    ) -> AsyncIterator[models.Hit]:
        """Yield every hit of `search_terms`, fetching pages of `k` with the cursor.

        With no terms, that is every item that passes the filter. Otherwise, give a `min_relevance`,
        or stop when you have enough.
        """
        objects = await asyncio.to_thread(_calls.as_terms, terms)
        options.setdefault("k", _HITS_PER_PAGE)
        while True:
            hits = await self.search_terms(objects, filter=filter, **options)
            for hit in hits:
                yield hit
            if hits.next_cursor is None:
                return
            options.pop("offset", None)
            options["cursor"] = hits.next_cursor

    async def iter_images(
        self, *, filter: Json | None = None, videos: bool | None = None
    ) -> AsyncIterator[models.Image]:
        """Yield every image that passes the filter, fetching page after page."""
        cursor = None
        while True:
            page = await self.images(filter=filter, cursor=cursor, videos=videos)
            for item in page.items:
                yield item
            if (cursor := page.next_cursor) is None:
                return

    async def iter_texts(self, *, filter: Json | None = None) -> AsyncIterator[models.Text]:
        """Yield every text that passes the filter, fetching page after page."""
        cursor = None
        while True:
            page = await self.texts(filter=filter, cursor=cursor)
            for item in page.items:
                yield item
            if (cursor := page.next_cursor) is None:
                return

    search = _async_method(_calls.search)
    search_terms = _async_method(_calls.search_terms)
    browse = _async_method(_calls.browse)
    embed = _async_method(_calls.embed)
    search_image = _async_method(_calls.search_image)
    match = _async_method(_calls.match)
    add = _async_method(_calls.add)
    get = _async_method(_calls.get)
    update = _async_method(_calls.update)
    delete = _async_method(_calls.delete)
    images = _async_method(_calls.images)
    download = _async_method(_calls.download)
    preview = _async_method(_calls.preview)
    duplicates = _async_method(_calls.duplicates)
    keep = _async_method(_calls.keep)
    bin = _async_method(_calls.bin)
    restore = _async_method(_calls.restore)
    empty_bin = _async_method(_calls.empty_bin)
    export = _async_method(_calls.export)
    regions = _async_method(_calls.regions)
    add_text = _async_method(_calls.add_text)
    get_text = _async_method(_calls.get_text)
    update_where = _async_method(_calls.update_where)
    delete_where = _async_method(_calls.delete_where)
    update_text = _async_method(_calls.update_text)
    delete_text = _async_method(_calls.delete_text)
    texts = _async_method(_calls.texts)
    submit = _async_method(_calls.submit)
    job = _async_method(_calls.job)
    sources = _async_method(_calls.sources)
    failures = _async_method(_calls.failures)
    forget_source = _async_method(_calls.forget_source)
    info = _async_method(_calls.info)
    rerank = _async_method(_calls.rerank)
    fields = _async_method(_calls.fields)
    suggest = _async_method(_calls.suggest)
    collections = _async_method(_calls.collections)
    put_collection = _async_method(_calls.put_collection)
    get_collection = _async_method(_calls.get_collection)
    delete_collection = _async_method(_calls.delete_collection)
    create_key = _async_method(_calls.create_key)
    keys = _async_method(_calls.keys)
    revoke_key = _async_method(_calls.revoke_key)
