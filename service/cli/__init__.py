"""The `crosslens` command. Each command imports torch only when it runs, so help is instant."""

import click

from service import __version__
from service.cli import collections, operations, training
from service.cli.shared import Commands


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def main() -> None:
    """Search images by text, and texts or images by an image."""


for command in (*collections.COMMANDS, *operations.COMMANDS, *training.COMMANDS):
    main.add_command(command)
