"""Commands speak to the REST API: a remote server's, a local one's, or one in their own process."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from crosslens.announcement import INSTANCE_HEADER, read_announcement
from crosslens.cli.output import one_line
from crosslens.cli.shared import data_options, option, options, read_settings
from crosslens.settings import Settings

if TYPE_CHECKING:
    import httpx

_PATIENCE_SECONDS = 600
connection_options = options(
    option("--url", help="Ask the server at this address, and use no local data."),
    option("--api-key", help="That server's key."),
    data_options,
)
filter_option = option(
    "--filter", "where", default="{}", help='JSON, such as {"file.folder": "2024"}.'
)
target_option = option(
    "--target", type=click.Choice(["images", "texts"]), default="images", help="Which items."
)


class Refusal(click.ClickException):
    def __init__(self, answer: "httpx.Response") -> None:
        detail = f"{answer.url} answered {answer.status_code} {answer.reason_phrase}."
        with suppress(ValueError, KeyError, TypeError):
            detail = str(answer.json()["detail"])
        super().__init__(one_line(detail))
        self.status = answer.status_code


class Connection:
    def __init__(
        self, settings: Settings, url: str | None, key: str | None, writes: bool, opened: ExitStack
    ) -> None:
        self._settings, self._writes, self._opened = settings, writes, opened
        self._url, self._key = url, key

    @cached_property
    def _remote(self) -> "httpx.Client":
        import httpx

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        timeout = httpx.Timeout(_PATIENCE_SECONDS, connect=10)
        client = httpx.Client(base_url=self._url or "", headers=headers, timeout=timeout)
        return self._opened.enter_context(client)

    @cached_property
    def _beside(self) -> "httpx.Client | None":
        """A server on the same data saves loading the model."""
        import httpx

        own = self._settings
        chosen = own.model, own.detector_weights, own.device, own.precision
        if chosen != (None, None, "auto", "auto") or not (server := read_announcement(own)):
            return None
        # It is plain HTTP, and loading certificates would take a tenth of the command's time.
        client = httpx.Client(base_url=server.url, timeout=60, trust_env=False, verify=False)
        greeting = self._opened.enter_context(client).get("/healthz", timeout=2)
        if greeting.headers.get(INSTANCE_HEADER) != server.instance:
            return None
        client.headers["Authorization"] = f"Bearer {server.key}"
        return client

    @cached_property
    def _here(self) -> "httpx.AsyncClient":
        import httpx

        from crosslens.api.app import create_command_app
        from crosslens.api.context import Context
        from crosslens.collection.live import Live
        from crosslens.collection.storage import Storage
        from crosslens.inference.engine import Engine
        from crosslens.metrics import Metrics

        Storage(self._settings, must_exist=True).close()
        enter, settings = self._opened.enter_context, self._settings
        live = enter(Live(settings, engine := enter(Engine(settings)), not self._writes))
        app = create_command_app(Context(settings, Metrics(), engine, live))
        return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

    def _send(self, method: str, path: str, request: dict[str, Any]) -> "httpx.Response":
        import httpx

        if self._url:
            try:
                return self._remote.request(method, path, **request)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise click.ClickException(f"No answer from {self._url}: {error}") from error
        with suppress(httpx.HTTPError):
            answer = self._beside and self._beside.request(method, path, **request)
            # Its key only reads, and its limits may differ, so other refusals aren't final.
            if answer and (answer.is_success or answer.status_code == 404):
                return answer
        return asyncio.run(self._here.request(method, path, **request))

    def call(self, method: str, path: str, body: Any = None, **request: Any) -> Any:
        if body is not None:
            request |= {
                "content": json.dumps(body),
                "headers": {"Content-Type": "application/json"},
            }
        try:
            answer = self._send(method, path, request)
            if answer.is_success:
                return answer.json() if answer.content else None
        except UnicodeEncodeError:
            raise click.ClickException("An argument holds bytes that aren't text.") from None
        except json.JSONDecodeError:
            raise click.ClickException(f"{self._url} isn't a Crosslens server.") from None
        raise Refusal(answer)

    def items(self, kind: str, where: str) -> Iterator[dict[str, Any]]:
        query = {"filter": where, "limit": 500, "videos": "true"}
        while True:
            yield from (page := self.call("GET", f"/v1/{kind}", params=query))["items"]
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]


@contextmanager
def connect(given: dict[str, Any], writes: bool = False) -> Iterator[Connection]:
    """`given` has the values of `connection_options`."""
    url, key = given.pop("url"), given.pop("api_key")
    with ExitStack() as opened:
        yield Connection(read_settings(given), url, key, writes, opened)
