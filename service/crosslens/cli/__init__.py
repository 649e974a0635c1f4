"""The `crosslens` command. Each command imports torch only when it runs, so help is instant."""

import click

from crosslens import __version__
from crosslens.cli import (
    bin,
    collections,
    curation,
    evaluate,
    features,
    fields,
    index,
    items,
    keys,
    mcp,
    operations,
    search,
    serve,
    sheets,
    sources,
    training,
    tune,
)
from crosslens.cli.shared import Commands


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def main() -> None:
    """Search images by text, and texts or images by an image."""


for command in (
    serve.serve,
    index.index,
    sheets.import_sheet,
    search.search,
    search.match,
    mcp.mcp,
    items.info,
    fields.fields,
    items.list_items,
    items.delete,
    bin.bin_group,
    items.export,
    curation.tag,
    curation.audit,
    items.duplicates,
    sources.sources,
    collections.collections,
    keys.keys,
    operations.backup,
    operations.restore,
    operations.check,
    operations.reindex,
    operations.worker,
    features.extract,
    features.import_scan,
    tune.tune,
    training.train,
    training.calibrate,
    evaluate.evaluate,
):
    main.add_command(command)
