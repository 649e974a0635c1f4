"""`crosslens serve`."""

import ctypes
import gc
import logging
import os
import platform
import signal
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from crosslens.cli.shared import (
    captions_option,
    check_folders,
    data_options,
    decimal_option,
    encoding_option,
    exclude_option,
    ocr_option,
    option,
    read_settings,
)
from crosslens.server_file import ServerFile, data_id, server_file_written
from crosslens.settings import MEGABYTE, Settings

if TYPE_CHECKING:
    from crosslens.api.starting import Starting

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 50
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # These are from glibc's malloc.h.


class _FolderPath(click.Path):
    def split_envvar_value(self, rv: str) -> Sequence[str]:
        """Don't split the name of one folder that has the separator in it."""
        return [rv] if os.path.isdir(rv) else super().split_envvar_value(rv)


def _url(host: str, port: int | str) -> str:
    """Return the URL by which this machine reaches a server that listens at an address."""
    host = _LOOPBACK_OF.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _address_to_open(settings: Settings, bound_port: int) -> str:
    """
    >>> _address_to_open(Settings(host="0.0.0.0", published_at="127.0.0.1:80", base_path="a"), 8000)
    'http://127.0.0.1:80/a/'
    >>> _address_to_open(Settings(published_at="[::]:80"), 8000)
    "http://[::1]:80 (and at this machine's other addresses)"
    """
    host, _, port = (settings.published_at or f"{settings.host}:{bound_port}").rpartition(":")
    host, path = host.strip("[]"), settings.base_path and f"{settings.base_path}/"
    others = " (and at this machine's other addresses)" if host in _LOOPBACK_OF else ""
    return _url(host, port) + path + others


def _allow_many_open_files() -> None:
    """Raise the usual limit of 1,024, since each client and each file of a batch takes one."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**20)), hard))


def _give_freed_memory_back() -> None:
    """Fix the thresholds that glibc would raise, until each thread kept a whole decoded photo."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, size in ((_M_MMAP_THRESHOLD, 4), (_M_TRIM_THRESHOLD, 8)):
            ctypes.CDLL(None).mallopt(parameter, size * MEGABYTE)


@contextmanager
def _bind(settings: Settings) -> Iterator[socket.socket]:
    from crosslens.keys.exposure import would_be_exposed

    if would_be_exposed(settings):
        raise click.ClickException(
            f"On {settings.host}, anyone on the network could read and delete your images. "
            "Run `crosslens keys create`, set CROSSLENS_API_KEYS, or add --allow-no-key."
        )
    with ExitStack() as opened:
        try:
            family, kind, protocol, _, address = socket.getaddrinfo(
                settings.host, settings.port, type=socket.SOCK_STREAM
            )[0]
            listener = opened.enter_context(socket.socket(family, kind, protocol))
            if sys.platform != "win32":  # There it would let two servers have one port.
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            listener.listen(2048)
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "That is no host name"
            raise click.ClickException(
                f"Can't listen on {settings.host}:{settings.port}: {cause}. Choose another --host "
                "or --port."
            ) from error
        yield listener


def _require_permissions(settings: Settings, folders: Sequence[Path], starting: "Starting") -> None:
    """Under Compose, wait for them, since it would restart a failing server without end."""
    from crosslens.cli.permissions import lacking_permission

    logged = None
    while fault := lacking_permission(settings, folders):
        if not settings.compose_service:
            raise click.ClickException(fault)
        if fault != logged:
            log.error("%s", logged := fault)
        starting.obstacle = (
            "Crosslens can't start, because it lacks the permission for a folder. "
            f"`docker compose logs {settings.compose_service}` says what to do."
        )
        time.sleep(1)
    starting.obstacle = None


@click.command()
@click.argument(
    "folders",
    nargs=-1,
    type=_FolderPath(exists=True, file_okay=False, readable=False, path_type=Path),
    envvar="CROSSLENS_FOLDER",
)
@captions_option
@encoding_option
@decimal_option
@exclude_option
@option("--host", default="127.0.0.1", help="Beyond loopback needs a key, or --allow-no-key.")
@option("--port", default=8000, help="0 takes any free one.")
@option("--base-path", help="The path under which a proxy offers Crosslens, such as /photos.")
@option("--allow-no-key", is_flag=True, help="Listen beyond loopback with no API key.")
@option(
    "--watch-seconds",
    type=float,
    help="Between full scans, which find changes that a disk doesn't announce. 0 scans once. "
    "Left out, it follows from how long a scan takes.",
)
@ocr_option
@data_options
def serve(
    folders: Sequence[Path], captions: Path | None, excludes: Sequence[str], **flags: Any
) -> None:
    """Serve the API and the web page. FOLDERS and all other sources are kept indexed.

    Every collection is served. --collection says which one FOLDERS and --model are for.
    """
    check_folders(folders, excludes, captions=captions)
    source = click.get_current_context().get_parameter_source("collection")
    if source is ParameterSource.COMMANDLINE and not (folders or flags["model"]):
        raise click.UsageError(
            "A server has every collection, so --collection goes with FOLDERS or --model."
        )
    settings = read_settings(flags)
    _allow_many_open_files()
    _give_freed_memory_back()
    # Beside a busy thread, a request waits this long for the interpreter at each of its steps.
    sys.setswitchinterval(0.001)
    with _bind(settings) as listener, ExitStack() as until_ready:
        from crosslens.api.starting import answering

        starting = until_ready.enter_context(answering(listener, settings.base_path))
        host, port = listener.getsockname()[:2]
        address = _address_to_open(settings, port)
        click.echo(f"Crosslens is starting at {address}", err=True)
        # uvicorn drains, and then raises the signal again. By default that would skip the closing.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        _require_permissions(settings, folders, starting)
        gc.disable()  # The imports would set off several long garbage collections.
        import uvicorn

        from crosslens.api.app import create_app
        from crosslens.api.connections import LimitedProtocol
        from crosslens.api.context import Context
        from crosslens.collection.collections import Collections
        from crosslens.collection.lifecycle import create_if_absent
        from crosslens.collection.reloader import warm_up
        from crosslens.inference.engine import Engine
        from crosslens.maintenance import workers
        from crosslens.metrics import Metrics
        from crosslens.search.warm_up import warm_up_search

        gc.freeze()
        gc.enable()
        click.echo("Loading the model. The first time, it is downloaded.", err=True)
        create_if_absent(settings)
        with (
            Engine(settings, metrics := Metrics()) as engine,
            Collections(settings, engine) as collections,
        ):
            served = collections.reloader_of(collections.find(settings.collection))
            for reloader in dict.fromkeys([collections.default, served]):
                needs_detector = bool(folders) and reloader is served
                warm_up(reloader.current(), engine, needs_detector)
                warm_up_search(reloader.current(), reloader.engine, settings)
            server = ServerFile(url=_url(host, port), data=data_id(settings))
            make_workers = workers.of_a_server(settings, folders, captions, excludes)
            context = Context.of(
                settings, metrics, collections, make_workers, server.instance, server.key
            )
            app = create_app(context)
            gc.freeze()  # Each full collection would otherwise go through the model again.
            until_ready.close()
            click.echo(f"Crosslens is at {address}", err=True)
            config = uvicorn.Config(
                app,
                http=partial(LimitedProtocol, seconds=settings.body_seconds),  # type: ignore[arg-type]
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
            )
            with server_file_written(server, settings), suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
