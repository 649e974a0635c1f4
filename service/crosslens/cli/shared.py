"""Options that the commands have in common."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import ValidationError

from crosslens.cli.output import one_line
from crosslens.settings import Settings
from crosslens_errors import CrosslensError

Command = TypeVar("Command", bound=Callable[..., Any])

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
        for package in ("crosslens", "crosslens_index", "crosslens_models"):
            logging.getLogger(package).setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except CrosslensError as error:
            raise click.ClickException(one_line(str(error))) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from error


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """Every option is also an environment variable."""
    variable = "CROSSLENS_" + re.split("/", flag)[0].removeprefix("--").replace("-", "_").upper()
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
tsv_option = option("--tsv", "as_tsv", is_flag=True, help="Print a header and rows, with tabs.")
captions_option = option(
    "--captions", type=FILE, help="A caption file. A captions.tsv in the folder needs no flag."
)
ocr_option = option("--ocr/--no-ocr", default=True, help="Read the text in pictures, for keywords.")
runtime_options = options(
    option("--device", default="auto", help="auto, cpu, cuda or cuda:N."),
    option(
        "--precision",
        default="auto",
        help="auto, float32, bfloat16, float16 or int8. auto is the fastest that is exact.",
    ),
    option(
        "--detector-weights",
        help="A path or hub id, for a model whose detector isn't in its bundle.",
    ),
)
storage_options = options(
    option(
        "--data-dir",
        type=NEW_FOLDER,
        default=Settings.model_fields["data_dir"].default,
        help="Where the index is kept.",
    ),
    option(
        "--database-url", help="postgresql://...: keep the catalogue there, for several machines."
    ),
    option("--files-url", help="s3://BUCKET/PREFIX or a shared folder: keep the uploads there."),
    option("--milvus-uri", help="http://HOST:19530: prefilter there, for more than memory holds."),
)
data_options = options(
    storage_options,
    option(
        "--model",
        help="default, fine, open, scan, mmca, a folder or a hub id. Left out: the data's own.",
    ),
    option("--redis-url", help="Cache region features here, and not in this process."),
    runtime_options,
)


def read_settings(given: dict[str, Any]) -> Settings:
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        causes = (f"CROSSLENS_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        raise click.ClickException(" ".join(causes)) from None


exclude_option = option(
    "--exclude",
    "excludes",
    multiple=True,
    help="Leave out what matches this pattern, in gitignore's syntax. The source remembers it.",
)


def check_folders(folders: Sequence[Path], excludes: Sequence[str], **for_one: object) -> None:
    """`for_one` has the options that can't be for several folders."""
    if len(folders) > 1 and (name := next((n for n, own in for_one.items() if own), None)):
        raise click.UsageError(f"--{name} goes with one folder. Index each by itself.")
    if excludes and not folders:
        raise click.UsageError("--exclude needs the folder that it is for.")
    if excludes:
        from crosslens.folders.exclusion import patterns_of

        patterns_of(excludes)
