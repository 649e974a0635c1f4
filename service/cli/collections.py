"""Commands that work on a data folder: serve, index and search."""

import signal
import socket
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

from models.errors import InputError
from service.api.access import is_loopback
from service.cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    captions_option,
    data_options,
    json_option,
    one_line,
    option,
    print_json,
    print_table,
    read_settings,
)
from service.settings import Settings

if TYPE_CHECKING:
    from service.collection import Collection

_DRAIN_SECONDS = 50


def _bind(settings: Settings) -> socket.socket:
    """Before the model loads, so that a port in use is told at once."""
    if not (is_loopback(settings.host) or settings.needs_key or settings.allow_no_key):
        raise click.ClickException(
            f"On {settings.host}, anyone on the network could read and delete your images. "
            "Set CROSSLENS_API_KEYS, or add --allow-no-key."
        )
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise click.ClickException(
            f"Can't listen on {settings.host}:{settings.port}: {error.strerror}. Choose another "
            "--host or --port."
        ) from error
    return listener


@click.command()
@click.argument("folder", required=False, type=FOLDER, envvar="CROSSLENS_FOLDER")
@captions_option
@option("--host", default="127.0.0.1", help="Beyond loopback needs a key, or --allow-no-key.")
@option("--port", default=8000, help="0 takes any free one.")
@option("--allow-no-key", is_flag=True, help="Listen beyond loopback with no API key.")
@option("--watch-seconds", default=10.0, help="Between looks at FOLDER for changes. 0 looks once.")
@data_options
def serve(folder: Path | None, captions: Path | None, **given: Any) -> None:
    """Serve the API and the web page. FOLDER is indexed in the background."""
    settings = read_settings(given)
    with _bind(settings) as listener:
        import uvicorn

        from service.api.app import create_app
        from service.collection import Collection
        from service.live import Live, warm_up

        click.echo("Loading the model. The first time, it is downloaded.", err=True)
        # uvicorn drains, and then raises the signal again. By default that would skip the closing.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        live = Live(Collection(settings))
        try:
            warm_up(live.collection, needs_detector=folder is not None)
            app = create_app(live, folder, captions)
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            listener.listen(2048)
            click.echo(f"Crosslens is at http://{host}:{listener.getsockname()[1]}", err=True)
            config = uvicorn.Config(
                app, log_config=None, access_log=False, timeout_graceful_shutdown=_DRAIN_SECONDS
            )
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            live.collection.close()


def _index_folder(collection: "Collection", folder: Path, as_json: bool, **choices: Any) -> None:
    from service.folders import FolderScan, ScanReport

    with tqdm(desc="Indexing", unit=" files", mininterval=1) as progress:

        def show(report: ScanReport) -> None:
            progress.total = report.total
            progress.update(report.done - progress.n)

        report = FolderScan(collection, folder, on_progress=show, **choices).run()
    if as_json:
        return print_json(asdict(report))
    for failure in report.failures:
        click.echo(one_line(f"Skipped {failure.path}: {failure.error}"), err=True)
    counts = ("added", "updated", "renamed", "unchanged", "removed", "failed")
    click.echo(", ".join(f"{getattr(report, name)} {name}" for name in counts))
    if report.captions_without_photo:
        click.echo(
            f"{report.captions_without_photo} captions name a photo that isn't in the folder."
        )
    if report.not_seen:
        click.echo(
            f"{report.not_seen} images were kept, since their folder is unreadable or empty, and "
            "may just be unmounted. --prune-empty removes those of empty folders."
        )


def _index_manifest(collection: "Collection", manifest: Path, folder: Path, as_json: bool) -> int:
    from models.captions import read_text
    from service.batch import manifest_lines, run_manifest, summarise

    def read_file(name: str) -> bytes:
        try:
            with (folder / name).open("rb") as file:
                return file.read(collection.settings.max_upload_bytes + 1)
        except (OSError, ValueError) as error:
            raise InputError(f"Can't read {name!r} in {folder}: {error}.") from error

    text = read_text(manifest)
    lines = len(manifest_lines(text))
    report = summarise(
        list(tqdm(run_manifest(collection, text, read_file), "Applying", lines, mininterval=1))
    )
    if as_json:
        print_json(report.model_dump())
    else:
        for result in report.results:
            if result.error:
                click.echo(one_line(f"Line {result.line}: {result.error.detail}"), err=True)
        click.echo(f"{report.succeeded} succeeded, {report.failed} failed")
    return int(report.failed > 0)


@click.command()
@click.argument("folder", required=False, type=EXISTING)
@captions_option
@option(
    "--manifest",
    type=FILE,
    help="JSON Lines of upserts, patches and deletes. Its files are in FOLDER, or beside it.",
)
@option("--source", help="The folder's name in the index. A known name moves that source here.")
@option(
    "--prune-empty", is_flag=True, help="Take an empty folder as emptied, and not as unmounted."
)
@option("--split", help="Which split of a *_precomp folder.")
@data_options
@json_option
def index(
    folder: Path | None,
    captions: Path | None,
    manifest: Path | None,
    source: str | None,
    prune_empty: bool,
    split: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Index a folder of photos, incrementally. Also takes a manifest, or precomputed features."""
    if folder is None and manifest is None:
        raise click.UsageError("Give a FOLDER, or a --manifest.")
    from models.precomputed import is_precomputed
    from service.collection import Collection
    from service.precomputed import index_precomputed

    with Collection(read_settings(given)) as collection:
        status = 0
        if manifest is not None:
            status = _index_manifest(collection, manifest, folder or manifest.parent, as_json)
        elif folder is not None and is_precomputed(folder):
            counts = index_precomputed(collection, folder, captions, split)
            if as_json:
                print_json(counts)
            else:
                click.echo(", ".join(f"{count} {name}" for name, count in counts.items()))
        elif folder is not None:
            _index_folder(
                collection,
                folder,
                as_json,
                caption_file=captions,
                source_name=source,
                prune_empty=prune_empty,
            )
    raise click.exceptions.Exit(status)


@click.command()
@click.argument("text", required=False)
@option("--image", type=FILE, help="Search by this image, in place of TEXT.")
@option("--box", help="Search by this part of the image: x1,y1,x2,y2 from 0 to 1.")
@option("--target", type=click.Choice(["images", "texts"]), default="images", help="What to find.")
@option("--k", "-k", type=click.IntRange(1), default=10, help="How many hits.")
@option("--offset", type=click.IntRange(0), default=0, help="How many hits to skip.")
@option("--candidates", type=click.IntRange(1), default=100, help="The reranked depth.")
@option("--rerank/--no-rerank", default=True, help="Without it, the plain global cosine decides.")
@option("--explain", is_flag=True, help="Show each word's best region.")
@option("--filter", "where", default="{}", help='JSON, such as {"file.folder": "2024"}.')
@option("--min-relevance", type=click.FloatRange(0, 1), help="Leave out less relevant hits.")
@option("--sort", help="date, -date or a field.")
@option("--group-by", help="Keep one hit for each value of this field.")
@data_options
@json_option
def search(
    text: str | None, image: Path | None, box: str | None, where: str, as_json: bool, **given: Any
) -> None:
    """Search by TEXT or by an image."""
    if (text is None) == (image is None) or (box and image is None):
        raise click.UsageError("Give either TEXT, or --image with an optional --box.")
    from service import search as searching
    from service.collection import Collection
    from service.queries import ImageQuery, TextQuery, parse_box
    from service.search_schemas import SearchOptions
    from service.validation import parse_json

    choices = SearchOptions(**{name: given.pop(name) for name in SearchOptions.model_fields})
    settings = read_settings(given)
    query = (
        ImageQuery(image.read_bytes(), box=parse_box(box) if box else None)
        if image
        else TextQuery(text or "")
    )
    with Collection(settings, must_exist=True) as collection:
        found = searching.search(collection, query, choices, parse_json(where, "filter"))
    if as_json:
        return print_json(found.model_dump())
    rows: list[list[object]] = [["score", "relevance", "id", choices.target[:-1]]]
    for hit in found.results:
        rows.append(
            [
                f"{hit.score:.4f}",
                "" if hit.relevance is None else f"{hit.relevance:.2f}",
                hit.id,
                hit.name or hit.text,
            ]
        )
        for word in hit.alignments or []:
            best = word.regions[0]
            rows.append(
                [
                    "",
                    "",
                    "",
                    f"  {word.text}: {best.label or 'region'} {best.box or best.index}, "
                    f"{best.weight:.0%}",
                ]
            )
    print_table(rows if found.results else [["Nothing matches."]])
    if found.truncated:
        click.echo("The text was cut to the model's length.", err=True)


COMMANDS = (serve, index, search)
