"""Prints the commands' reports as JSON, TSV or tables."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import click
from tabulate import tabulate


def one_line(text: str) -> str:
    """Replace control characters with spaces, so that stored text can't control the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)


def interval(change: dict[str, Any] | None) -> str:
    """Format a measured gain with its confidence interval."""
    if change is None:
        return ""
    against = f" over {change['against']}" if "against" in change else ""
    return f"{change['gain']:+.1f} ({change['low']:+.1f} to {change['high']:+.1f}){against}"


def print_json(report: Any) -> None:
    click.echo(json.dumps(report, indent=1))


def print_tsv(rows: Iterable[Sequence[object]]) -> None:
    for row in rows:
        click.echo("\t".join(one_line(str(cell)) for cell in row))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    click.echo(tabulate(cells, tablefmt="plain", disable_numparse=True, preserve_whitespace=True))
