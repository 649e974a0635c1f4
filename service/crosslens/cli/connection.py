"""Commands call the REST API of a remote server, of a local one, or of one in their own process.

They pass its JSON on as it is, so they don't use the typed client.
"""

import asyncio
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from crosslens.cli.output import one_line
from crosslens.cli.shared import data_options, option, options, read_settings
from crosslens.server_file import INSTANCE_HEADER, read_server_file
from crosslens.settings import Settings

if TYPE_CHECKING:
    import httpx

connection_options = options(
    option("--url", help="Ask the server at this address, and use no local data."),
    option("--api-key", help="Send this key to that server."),
    data_options,
)


class ApiError(click.ClickException):
    """The API refused a request."""


class Connection:
    def __init__(
        self,
        settings: Settings,
        url: str | None,
        key: str | None,
        writes: bool,
        stack: ExitStack,
        creates: bool = False,
    ) -> None:
        self._settings, self._writes, self._enter = settings, writes, stack.enter_context
        self._url, self._key, self._creates = url, key, creates

    @cached_property
    def _remote_server(self) -> "httpx.Client":
        import httpx

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        timeout = httpx.Timeout(600, connect=10)
        return self._enter(httpx.Client(base_url=self._url or "", headers=headers, timeout=timeout))

    @cached_property
    def _local_server(self) -> "httpx.Client | None":
        """Find a running server on the same data, which saves loading the model."""
        import httpx

        settings = self._settings
        runtime = settings.model, settings.detector_weights, settings.device, settings.precision
        if runtime != (None, None, "auto", "auto") or not (server := read_server_file(settings)):
            return None
        # It is plain HTTP, and loading certificates would take a tenth of the command's time.
        client = httpx.Client(base_url=server.url, timeout=60, trust_env=False, verify=False)
        health = self._enter(client).get("/healthz", timeout=2)
        if health.headers.get(INSTANCE_HEADER) != server.instance:
            return None
        client.headers["Authorization"] = f"Bearer {server.key}"
        return client

    @cached_property
    def _in_process(self) -> "httpx.AsyncClient":
        import httpx

        from crosslens.api.app import create_command_app
        from crosslens.api.context import Context
        from crosslens.collection.collections import Collections
        from crosslens.collection.storage import Storage
        from crosslens.inference.engine import Engine
        from crosslens.metrics import Metrics

        Storage(self._settings, must_exist=not self._creates).close()
        engine = self._enter(Engine(self._settings))
        collections = self._enter(Collections(self._settings, engine, not self._writes))
        app = create_command_app(Context.of(self._settings, Metrics(), collections))
        return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

    def _send(self, method: str, path: str, request: dict[str, Any]) -> "httpx.Response":
        import httpx

        if (name := self._settings.collection) is not None:
            path, _, query = path.partition("?")
            params = httpx.QueryParams(query).merge(request.get("params"))
            request = request | {"params": params.set("collection", name)}
        if self._url:
            try:
                return self._remote_server.request(method, path, **request)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise click.ClickException(f"No answer from {self._url}: {error}") from error
        with suppress(httpx.HTTPError):
            if self._local_server:
                response = self._local_server.request(method, path, **request)
                # Its key only reads, and its limits may differ, so other refusals aren't final.
                if response.is_success or response.status_code == 404:
                    return response
        return asyncio.run(self._in_process.request(method, path, **request))

    def call(self, method: str, path: str, body: Any = None, **request: Any) -> Any:
        """Send a request, with `body` as its JSON, and return the answer's JSON."""
        if body is not None:  # httpx can't encode NaN or stray bytes, which the API should refuse.
            request.update(content=json.dumps(body), headers={"Content-Type": "application/json"})
        response = self._answer(method, path, request)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise click.ClickException(f"{self._url} isn't a Crosslens server.") from None

    def download(self, path: str, **request: Any) -> bytes:
        return self._answer("GET", path, request).content

    def _answer(self, method: str, path: str, request: dict[str, Any]) -> "httpx.Response":
        try:
            if (response := self._send(method, path, request)).is_success:
                return response
        except UnicodeEncodeError:
            raise click.ClickException("An argument holds bytes that aren't text.") from None
        detail = f"{response.url} answered {response.status_code} {response.reason_phrase}."
        with suppress(ValueError, KeyError, TypeError):
            detail = str(response.json()["detail"])
        raise ApiError(one_line(detail))

    def iterate(self, path: str, **params: Any) -> Iterator[dict[str, Any]]:
        """Yield the items of every page of a listing."""
        while True:
            page = self.call("GET", path, params=params)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            params["cursor"] = page["next_cursor"]


@contextmanager
def connect(
    flags: dict[str, Any], writes: bool = False, creates: bool = False
) -> Iterator[Connection]:
    """Open a connection from the values of `connection_options`. It `creates` absent data."""
    url, key = flags.pop("url"), flags.pop("api_key")
    with ExitStack() as stack:
        yield Connection(read_settings(flags), url, key, writes, stack, creates)
