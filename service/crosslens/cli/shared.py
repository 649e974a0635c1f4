"""Defines the options and the error handling that the commands share."""

import logging
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource
from pydantic import ValidationError

from crosslens.cli.output import one_line
from crosslens.cli.unused_options import refuse_options
from crosslens.settings import Settings
from crosslens_errors import CrosslensError
from crosslens_models.text_files import check_encoding
from crosslens_models.threads import limit_threads

Command = TypeVar("Command", bound=Callable[..., Any])

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
# The last of a repeated option wins, but whoever repeats one of these means them all.
_ONLY_ONCE = {
    "--filter": 'Join the filters with {"$and": [...]}.',
    "--image": "Run the command for each image.",
    "--image-id": "Run the command for each image.",
}


class Commands(click.Group):
    """A group that sets up logging, and shows an expected error as one line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = [argument.partition("=")[0] for argument in takewhile("--".__ne__, args)]
        for flag, remedy in _ONLY_ONCE.items():
            if flags.count(flag) > 1:
                raise click.UsageError(f"{flag} may be given only once. {remedy}")
        if {"--json", "--tsv"} <= set(flags):
            raise click.UsageError("Give --json or --tsv, and not both.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
        for package in ("crosslens", "crosslens_index", "crosslens_models"):
            logging.getLogger(package).setLevel(logging.INFO)
        try:
            limit_threads()
            return super().invoke(ctx)
        except CrosslensError as error:
            raise click.ClickException(one_line(str(error))) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from error


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """Declare an option that can also be set as a `CROSSLENS_*` environment variable."""
    variable = "CROSSLENS_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(
        flag, *names, envvar=variable, show_envvar=True, show_default=True, **settings
    )


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


json_option = option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
tsv_option = option("--tsv", "as_tsv", is_flag=True, help="Print tab-separated rows.")
captions_option = option(
    "--captions", type=FILE, help="Read this caption file, and not the folder's captions.tsv."
)
encoding_option = option(
    "--encoding",
    type=check_encoding,
    metavar="NAME",
    default="utf-8",
    help="Read text files in this encoding, such as windows-1252 or utf-16.",
)
decimal_option = option(
    "--decimal",
    type=click.Choice(["point", "comma"]),
    help="Take this as a table's decimal mark, where a number such as 1.299 leaves it open.",
)
exclude_option = option(
    "--exclude",
    "excludes",
    multiple=True,
    help="Leave out what matches this pattern, in gitignore's syntax. The source remembers it.",
)
filter_option = option(
    "--filter",
    "where",
    default="{}",
    help='Filter the items by JSON, as in {"file.folder": "2024"}.',
)
target_option = option(
    "--target", type=click.Choice(["images", "texts"]), default="images", help="Use these items."
)
ocr_option = option("--ocr/--no-ocr", default=True, help="Read the text in pictures, for keywords.")
runtime_options = options(
    option("--device", default="auto", help="Run the model on auto, cpu, cuda or cuda:N."),
    option(
        "--precision",
        default="auto",
        help="Compute in float32, bfloat16, float16 or int8. auto takes the fastest accurate one.",
    ),
    option(
        "--detector-weights",
        help="Load the detector from this path or hub id, if the model's bundle lacks it.",
    ),
)
collection_option = option("--collection", help="Use this collection, and not `default`.")
server_storage_options = options(
    option(
        "--data-dir",
        type=NEW_FOLDER,
        default=Settings.model_fields["data_dir"].default,
        help="Keep the index in this folder.",
    ),
    option("--database-url", help="Keep the catalogue at postgresql://..., for several machines."),
    option("--files-url", help="Keep the uploads at s3://BUCKET/PREFIX or in a shared folder."),
    option("--milvus-uri", help="Prefilter at http://HOST:19530, if the vectors outgrow memory."),
)
storage_options = options(server_storage_options, collection_option)
model_options = options(
    option(
        "--model",
        help="Use default, fine, open, scan, mmca, a folder or a hub id. "
        "Without it, the data keeps its model.",
    ),
    option("--redis-url", help="Cache region features here, and not in this process."),
    runtime_options,
)
data_options = options(storage_options, model_options)


def with_group_flags(context: click.Context, flags: dict[str, Any]) -> dict[str, Any]:
    """Let an option stand before the subcommand or after it."""
    before = context.parent.params if context.parent else {}
    return {
        name: value
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        else before[name]
        for name, value in flags.items()
    }


def read_settings(flags: dict[str, Any]) -> Settings:
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        causes = (
            f"CROSSLENS_{str(cause['loc'][0]).upper()}: {cause['msg']}." for cause in error.errors()
        )
        raise click.ClickException(" ".join(causes)) from None


def check_folders(folders: Sequence[Path], excludes: Sequence[str], **one_folder: object) -> None:
    """Refuse options that don't fit the folders. Those in `one_folder` allow only one."""
    for name, value in one_folder.items():
        if value and len(folders) > 1:
            raise click.UsageError(f"--{name} goes with one folder. Index each by itself.")
    if not folders:
        refuse_options("without the folder that it is for", ["--captions"])
    if excludes and not folders:
        raise click.UsageError("--exclude needs the folder that it is for.")
    if excludes:
        from crosslens.folders.exclusion import patterns_of

        patterns_of(excludes)
